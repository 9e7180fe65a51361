//! Reads the answer to a labelled question.

use itertools::Itertools;

use super::grades::{Grade, fenced};
use super::request::excerpt;

/// The grade, or what is wrong with the reply.
pub(super) fn read(
    reply: &str,
    labels: &[String],
    pass: &str,
    is_retry: bool,
) -> Result<Grade, String> {
    let answer = match fenced(reply) {
        Some((inside, ["", ""])) => inside.trim(),
        _ => reply,
    };
    let grade = |passed: bool| {
        let wanted = if passed { String::new() } else { format!("; only {pass} passes") };
        let message = format!("the judge answered {}{wanted}", excerpt(answer));
        Ok(Grade { passed, evidence: answer.to_owned(), message })
    };
    match leading_label(answer, labels) {
        Some((label, _)) if label != pass => grade(false),
        Some((_, detail)) if names_another(detail, labels, pass) => {
            Err("it gives more than one label".into())
        }
        Some(_) => grade(true),
        // If the judge still makes up its own label, that is a fail, since it is not the passing
        // one.
        None if is_retry && looks_like_a_label(answer) => grade(false),
        None => Err(format!("it is not LABEL or LABEL:detail, with one of {}", labels.join(", "))),
    }
}

/// The label that is the whole text or all that comes before a colon, and what follows the colon.
fn leading_label<'a>(text: &'a str, labels: &'a [String]) -> Option<(&'a str, &'a str)> {
    // The longest first, since a label may itself hold a colon.
    let colons = text.match_indices(':').take(8).map(|(at, _)| (&text[..at], &text[at + 1..]));
    let splits: Vec<_> = colons.chain([(text, "")]).collect();
    splits.into_iter().rev().find_map(|(head, detail)| {
        let bare = head.trim_matches(|mark: char| mark.is_whitespace() || "*`\"'.".contains(mark));
        let exact = labels.iter().find(|label| *label == head.trim() || *label == bare);
        let loose = labels.iter().filter(|label| label.eq_ignore_ascii_case(bare));
        let label = exact.or_else(|| loose.exactly_one().ok())?;
        Some((label.as_str(), detail))
    })
}

/// The detail is free text, so another label counts only if it starts a line as an answer would.
fn names_another(detail: &str, labels: &[String], pass: &str) -> bool {
    detail.lines().any(|line| leading_label(line, labels).is_some_and(|(label, _)| label != pass))
}

fn looks_like_a_label(answer: &str) -> bool {
    let head = answer.split(':').next().unwrap_or_default();
    let is_error = head.to_lowercase().contains("error");
    head.starts_with(char::is_alphanumeric) && head.split_whitespace().count() <= 2 && !is_error
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(reply: &str, is_retry: bool) -> Option<bool> {
        let labels = ["PRESERVED", "LOST", "PRESERVED_PARTLY"].map(String::from);
        read(reply, &labels, "PRESERVED", is_retry).ok().map(|grade| grade.passed)
    }

    #[test]
    fn only_the_pass_label_passes() {
        for (reply, first, last) in [
            ("PRESERVED", Some(true), Some(true)),
            ("**Preserved.**", Some(true), Some(true)),
            ("```\nPRESERVED\n```", Some(true), Some(true)),
            ("PRESERVED: nothing was lost", Some(true), Some(true)),
            ("LOST:not", Some(false), Some(false)),
            ("LOST: the rest is PRESERVED", Some(false), Some(false)),
            ("PRESERVED_PARTLY", Some(false), Some(false)),
            ("PRESERVEDISH", None, Some(false)),
            ("NOT PRESERVED", None, Some(false)),
            ("PRESERVED?", None, Some(false)),
            ("PRESERVED\nLOST", None, Some(false)),
            ("PRESERVED | LOST", None, None),
            ("PRESERVED: nothing LOST", Some(true), Some(true)),
            ("Error: overloaded", None, None),
            ("PRESERVED: two\nlost: one", None, None),
            ("Looks fine to me", None, None),
            ("", None, None),
        ] {
            let found = (passes(reply, false), passes(reply, true));
            assert_eq!(found, (first, last), "{reply:?}");
        }
    }
}
