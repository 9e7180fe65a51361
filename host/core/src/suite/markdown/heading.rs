//! Classifies the headings of a Markdown scenario.

use crate::diagnostic::nearest;
use crate::suite::citation::DASHES;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Section {
    /// Given, or another heading that is plainly for the reader.
    #[default]
    Prose,
    /// A heading that says nothing about what is under it.
    Unknown,
    When,
    Deterministic,
    Judged,
}

pub const HEADINGS: &str = "`## When`, `## Then — deterministic` or `## Then — judged`";

/// The heading's words in lower case, without numbering, punctuation or a remark in parentheses.
fn words(heading: &str) -> Vec<String> {
    let [mut words, remark] = name_and_remark(heading);
    if words == ["then"] && is_for_the_judge(&remark) {
        words.push("judged".into());
    }
    words
}

fn name_and_remark(heading: &str) -> [Vec<String>; 2] {
    let heading = heading.to_lowercase();
    let (name, remark) = heading.split_once('(').unwrap_or((&heading, ""));
    [name, remark].map(|text| {
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        words.map(Into::into).collect()
    })
}

/// Whether this is a bare `Then` with a remark, which may have been meant to give its kind.
pub fn is_remarked_then(heading: &str) -> bool {
    let [name, remark] = name_and_remark(heading);
    name == ["then"] && !remark.is_empty()
}

/// Whether the heading addresses the judge, as `Then (judge only)` and `For the judge` do. A
/// heading that says that the judge is not involved does not.
pub fn names_the_judge(heading: &str) -> bool {
    let [name, remark] = name_and_remark(heading);
    let is_a_label =
        name.len() <= 3 && !is_for_the_reader(heading) && !name.contains(&"deterministic".into());
    let words = [name, remark].concat();
    let Some(at) = words.iter().position(|word| word.starts_with("judg")) else { return false };
    let is_denied = words[..at]
        .iter()
        .any(|word| ["no", "not", "without", "before", "deterministic"].contains(&&**word));
    is_a_label
        && !is_denied
        && !words.iter().any(|word| word.starts_with("skip") || word == "these")
}

/// True for `(judged)` and `(for the judge)`, but not for `(judge skipped if these fail)`.
fn is_for_the_judge(remark: &[String]) -> bool {
    let has = |words: &str| remark.iter().any(|word| words.split(' ').any(|one| one == word));
    let is_about_order = has(
        "skip skips skipped fail fails pass before after first only if unless no not without deterministic",
    );
    remark.first().is_some_and(|word| word == "judged")
        || (remark.iter().any(|word| word.starts_with("judg")) && !is_about_order)
}

/// None for a heading that is not exactly one of ours. `## Then` may hold `### Judged`.
pub fn section(heading: &str, within: Section) -> Option<Section> {
    let under_then = matches!(within, Section::Deterministic | Section::Judged);
    // True for `When — both turns`, but not for `When it began`.
    let has_remark = heading.split_whitespace().nth(1).is_some_and(|it| it.starts_with(DASHES));
    match words(heading).iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["when"] => Some(Section::When),
        ["when", ..] if has_remark => Some(Section::When),
        ["then"] | ["then", "deterministic"] | ["then", "deterministic", "checks"] => {
            Some(Section::Deterministic)
        }
        ["then", "judged"] | ["then", "judged", "criteria"] => Some(Section::Judged),
        ["deterministic"] if under_then => Some(Section::Deterministic),
        ["judged"] if under_then => Some(Section::Judged),
        _ => None,
    }
}

pub fn is_for_the_reader(heading: &str) -> bool {
    let known =
        ["given", "note", "notes", "background", "context", "history", "why", "source", "see"];
    words(heading).first().is_some_and(|word| known.contains(&&**word))
}

pub fn is_notes(heading: &str) -> bool {
    matches!(&words(heading)[..], [word] if word == "note" || word == "notes")
}

/// Whether a subheading only groups what is under it, however much it looks like a section.
pub fn only_groups(heading: &str, within: Section) -> bool {
    let words = words(heading);
    match within {
        Section::Prose => words.len() != 2 || words[0] != "then",
        Section::When => words == ["turn"],
        _ => false,
    }
}

pub fn negates(heading: &str) -> bool {
    words(heading)
        .iter()
        .any(|word| ["not", "never", "trap", "traps", "forbidden"].contains(&&**word))
}

/// Whether its author probably meant a section that is run.
pub fn is_near_miss(heading: &str) -> bool {
    let words = words(heading);
    let Some(first) = words.first() else { return false };
    let others =
        ["and", "turn", "turns", "checks", "requires", "expected", "criteria", "traps", "judge"];
    let innocent = ["the", "they", "them", "ten", "thin"];
    let is_a_sentence =
        first == "when" && words.get(1).is_some_and(|word| ["this", "it", "to"].contains(&&**word));
    let is_typo = nearest(first, ["when", "then", "judged", "deterministic"]).is_some()
        && !is_a_sentence
        && !innocent.contains(&&**first);
    let names_a_kind = words.len() == 2 && ["judged", "deterministic"].contains(&&*words[1]);
    is_typo || names_a_kind || (words.len() == 1 && others.contains(&&**first))
}

/// A line that was meant as a heading but is not one in Markdown, such as `##When` or `**Then**`.
pub fn is_malformed_heading(line: &str) -> bool {
    let line = line.trim();
    let marked =
        line.starts_with(['#', '*', '_']) || line.ends_with(':') || line.starts_with("Then ");
    marked && line.len() < 120 && !line.starts_with("* ") && section(line, Section::Prose).is_some()
}

/// Whether a Markdown file has the headings of a scenario, outside code fences.
pub fn looks_like_scenario(text: &str) -> bool {
    sections(text).next().is_some()
}

/// A stricter test, for folders where other Markdown files are expected.
pub fn has_when_and_then(text: &str) -> bool {
    sections(text).any(|it| it == Section::When) && sections(text).any(|it| it != Section::When)
}

fn sections(text: &str) -> impl Iterator<Item = Section> {
    let outside_fences = text.split("```").step_by(2).flat_map(str::lines);
    outside_fences
        .filter(|line| line.starts_with('#'))
        .filter_map(|line| section(line, Section::Prose))
}
