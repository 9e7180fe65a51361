//! `census`.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use redfirst_oracle::select::wording::{list, plural, quote};
use redfirst_oracle::select::{
    Ban, Case, Excerpt, Files, Glob, Globs, Moment, Pattern, Reading, Selection, Visible, decode,
};
use redfirst_oracle::{
    Damage, Edit, Entry, Evidence, FileKind, Finding, Oracle, Plan, Result, Trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contains::insertions;

#[derive(Deserialize, JsonSchema)]
pub struct Census {
    /// The token, such as `10 days`. It must stand alone: `15%` and `2.5%` do not state `5%`.
    text: String,
    /// Paths, folders or globs; each file must state it. With `[]`, no file may.
    files: Vec<String>,
    /// Paths, folders or globs where no other file may state it. The default is everywhere.
    within: Option<Vec<String>>,
    /// Paths, folders or globs to leave out, but for a path that `files` names outright.
    #[serde(default)]
    except: Vec<String>,
    /// `ignore` makes upper and lower case the same.
    #[serde(default)]
    case: Case,
    #[serde(flatten)]
    moment: Moment,
}

/// The words of a token, which any run of whitespace may part.
struct Token(Vec<Pattern>);

impl Token {
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let complete = |first: Range<usize>| {
            let mut end = first.end;
            for word in &self.0[1..] {
                let rest = after_gap(&text[end..])?;
                let near = &rest[..rest.ceil_char_boundary(word.written().len() * 3)];
                let found = word.matches(near).next().filter(|found| found.start == 0)?;
                end = text.len() - rest.len() + found.end;
            }
            let token = &text[first.start..end];
            let (before, after) = (&text[..first.start], &text[end..]);
            let is_name = self.0.len() == 1 && !token.starts_with(char::is_numeric);
            let runs_on = continues(token.chars().next_back(), after.chars(), is_name)
                || continues(token.chars().next(), before.chars().rev(), is_name)
                || token.starts_with(char::is_numeric) && ends_in_decimal_point(before);
            (!runs_on).then_some(first.start..end)
        };
        self.0[0].matches(text).filter_map(complete).collect()
    }
}

/// The text after some whitespace, and after the mark that starts a wrapped quote or comment.
fn after_gap(text: &str) -> Option<&str> {
    let rest = text.trim_start();
    let gap = &text[..text.len() - rest.len()];
    let marks: &[char] = if gap.contains('\n') { &['>', '#', '/', ' ', '\t'] } else { &[] };
    (!gap.is_empty()).then(|| rest.trim_start_matches(marks))
}

/// Whether what lies beyond a token's edge is more of the same word, name or number.
fn continues(edge: Option<char>, mut beyond: impl Iterator<Item = char>, is_name: bool) -> bool {
    // Chinese and Japanese, from this character on, put no space between words.
    let is_word = |it: char| it.is_alphanumeric() && it < '\u{2E80}';
    match (edge, beyond.next()) {
        (Some(edge), Some('.' | ',')) if edge.is_numeric() => {
            beyond.next().is_some_and(char::is_numeric)
        }
        // With no word on their far side, underscores are emphasis.
        (Some(edge), Some('_')) if is_word(edge) => {
            beyond.find(|&it| it != '_').is_some_and(is_word)
        }
        (Some(edge), Some('-')) if is_name && is_word(edge) => beyond.next().is_some_and(is_word),
        (Some('-'), Some(next)) if is_name => next == '-' || is_word(next),
        (Some(edge), Some(next)) => is_word(edge) && is_word(next),
        _ => false,
    }
}

/// As before the digit of `.5`, but not at the end of a sentence or an ellipsis.
fn ends_in_decimal_point(text: &str) -> bool {
    text.strip_suffix('.')
        .is_some_and(|rest| !rest.ends_with(|it: char| it.is_alphabetic() || it == '.'))
}

impl Census {
    fn token(&self) -> Result<Token, String> {
        let words = self.text.split_whitespace().map(|it| Pattern::literal("text", it, self.case));
        match words.collect::<Result<Vec<_>, _>>()? {
            words if words.is_empty() => Err("`text`: the token is empty".into()),
            words => Ok(Token(words)),
        }
    }

    fn scope(&self) -> Result<Globs, String> {
        match self.within.as_deref() {
            Some([]) => Err("`within`: the list is empty".into()),
            within => Globs::new("within", within.unwrap_or(&[".".to_owned()]), &self.except),
        }
    }

    fn stating(&self, evidence: &dyn Evidence, at: &str) -> Result<Vec<Excerpt>> {
        let mut excerpts = BTreeMap::new();
        for written in &self.files {
            let (named, mut except) = (Glob::new("files", written)?, self.except.clone());
            // A path that is named outright must state it, whatever is left out around it.
            let covers =
                |it: &String| Glob::new("except", it).is_ok_and(|it| it.matches(named.name()));
            except.retain(|it| !(named.is_literal() && covers(it)));
            let files = Files { file: Some(vec![written.clone()]), except, ..Files::default() };
            let found =
                Selection { files, ..Selection::default() }.read(evidence, at, Reading::Clean)?;
            excerpts.extend(found.into_iter().map(|it| (it.name().to_owned(), it)));
        }
        Ok(excerpts.into_values().collect())
    }

    fn others(&self, evidence: &dyn Evidence, at: &str) -> Result<Vec<Entry>> {
        let (scope, named) = (self.scope()?, Globs::new("files", &self.files, &[])?);
        let (mut entries, missing) = scope.list(evidence, at);
        if let Some(glob) = missing {
            return Err(glob.not_found(at).into());
        }
        entries.retain(|it| matches!(it.kind, FileKind::File | FileKind::Executable));
        entries.retain(|it| !named.matches(&it.path));
        Ok(entries)
    }

    fn judge(&self, evidence: &dyn Evidence, at: &str) -> Result<Finding> {
        let (token, quoted) = (self.token()?, quote(&self.text));
        let (stating, others) = (self.stating(evidence, at)?, self.others(evidence, at)?);
        let silent = stating.iter().filter(|it| token.find(it.text()).is_empty());
        let mut problems: Vec<_> =
            silent.map(|it| it.fail(&format!("does not state {quoted}"))).collect();
        let bans: Vec<_> = token.0.iter().map(Ban::new).collect();
        let loose = LazyCell::new(|| Token(bans.iter().map(|it| it.loose().clone()).collect()));
        let seen_in = |text: &str| {
            let text = Visible::of(text);
            let found =
                bans.iter().any(|it| it.may_hide_in(&text)).then(|| loose.find(text.text()));
            Some((text.raw_offset(found?.first()?.start), Ban::REMARK))
        };
        for Entry { path, .. } in &others {
            let text = decode(evidence.read_file(at, path).unwrap_or_default(), Reading::Clean);
            let exact = token.find(&text).first().map(|found| (found.start, ""));
            if let Some((start, remark)) = exact.or_else(|| seen_in(&text)) {
                let name = Moment::label(at, path);
                let finding =
                    Finding::fail(format!("{name} states {quoted}{remark} but is not in `files`"));
                let line = text[..start].matches('\n').count() + 1;
                problems.push(finding.path(path).line(line).lasting(true));
            }
        }
        if let Some(first) = problems.first() {
            let message = list(&problems.iter().map(|it| &it.message).collect::<Vec<_>>());
            let has_stray = problems.iter().any(|it| it.details.lasting);
            return Ok(Finding { message, ..first.clone() }.lasting(has_stray));
        }
        let (named, rest) = (plural(stating.len(), "file"), plural(others.len(), "other"));
        let message = format!("{quoted} is in {named}, and in none of {rest}");
        Ok(Finding::new(stating.len() + others.len() > 0, message))
    }

    fn propose(&self, evidence: &dyn Evidence, at: &str) -> Result<Vec<Damage>> {
        let (quoted, mut damage) = (quote(&self.text), Vec::new());
        if let Some(first) = self.stating(evidence, at)?.first() {
            let edits = first.replace(evidence, &self.token()?.find(first.text()), "…");
            damage.push(Damage::new(format!("removed {quoted} from {}", first.name()), edits));
        }
        if let Some(other) = self.others(evidence, at)?.first()
            && let Some(it) =
                Selection::default().read_one(evidence, at, &other.path, Reading::Clean)?
        {
            damage.extend(insertions(evidence, &it, &self.text).into_iter().take(1));
        }
        for path in self.scope()?.vacancies(evidence, at, 1) {
            let edit = Edit::write(at, &path, &self.text);
            damage.push(Damage::new(format!("put {quoted} in {path}"), [edit]));
        }
        Ok(damage)
    }
}

impl Oracle for Census {
    const NAME: &str = "census";
    const SUMMARY: &str =
        "Each of the files states the token, line wraps aside, and no other file does.";
    const SHORTHAND: Option<&str> = Some("text");

    fn prepare(&self) -> Result<Plan, String> {
        self.token()?;
        let paths = [Globs::new("files", &self.files, &[])?.contents(), self.scope()?.contents()];
        let plan = Plan { paths: paths.concat(), ..self.moment.plan()? };
        Ok(if self.files.is_empty() { plan.with(Trait::Absence) } else { plan })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.moment.check_ceiling(evidence, &|at| self.judge(evidence, at))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.moment.damage(evidence, &|at| self.propose(evidence, at))
    }
}
