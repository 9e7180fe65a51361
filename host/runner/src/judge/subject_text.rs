//! Finds the text of skills and instructions in what tools returned. It says what the agent should
//! do, and so is no evidence of what the agent did.

use std::collections::{BTreeSet, HashMap};

use redfirst_core::documents::ToolCall;
use redfirst_core::evidence::EntryKind;
use redfirst_core::files::{decode, strip_folder};
use redfirst_core::model::LenientJson;
use redfirst_core::suite::Subject;
use redfirst_core::suite::paths::{SKILL_FILE, split};
use redfirst_sandbox::workspace::ListedFile;
use regex::regex;

use crate::plan::PlannedCell;

/// The files of a fixture that agent programs take as skills or instructions.
const KNOWN_FILES: [&str; 5] =
    [SKILL_FILE, "AGENTS.md", "CLAUDE.md", "GEMINI.md", "copilot-instructions.md"];
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A line with fewer bytes of letters and digits is too common to look for inside other text.
const SHORT_LINE: usize = 12;
/// Prose with this many does not turn up in a result by chance.
const TELLING_PROSE: usize = 24;

#[derive(Default)]
pub struct SubjectText {
    files: Vec<File>,
    /// The lines that are not short, by their first bytes.
    lines: HashMap<Vec<u8>, Vec<Line>>,
}

/// All text here is only its letters and digits, since tools number, indent and escape lines.
struct File {
    name: String,
    text: String,
    short_lines: BTreeSet<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    file: usize,
    text: String,
    /// False in a block of code, which may be an example of what a tool really prints.
    is_prose: bool,
}

impl SubjectText {
    pub fn of(PlannedCell { scenario, subject, fixture, .. }: &PlannedCell) -> Self {
        let is_known = |path: &str| KNOWN_FILES.contains(&split(path).1);
        let staged = subject.0.iter().filter(|(path, _)| is_addressed(path, &scenario.subject));
        let listed = staged.chain(fixture.0.iter().filter(|(path, _)| is_known(path)));
        let is_text = |it: &ListedFile| it.kind == EntryKind::File && it.size <= MAX_FILE_BYTES;
        let mut all = Self::default();
        for (path, file) in listed.filter(|(_, file)| is_text(file)) {
            all.add(path, &decode(&file.read().unwrap_or_default()).0);
        }
        for (path, text) in scenario.files.iter().filter(|(path, _)| is_known(path)) {
            all.add(path, text.as_deref().unwrap_or_default());
        }
        all
    }

    fn add(&mut self, path: &str, text: &str) {
        let (file, mut is_fenced, mut short_lines) = (self.files.len(), false, BTreeSet::new());
        for line in text.lines() {
            is_fenced ^= regex!(r"^\s*(```|~~~)").is_match(line);
            let (text, is_prose) = (letters(line), !is_fenced && !line.starts_with("    "));
            match text.as_bytes().get(..SHORT_LINE).map(Vec::from) {
                Some(start) => {
                    self.lines.entry(start).or_default().push(Line { file, text, is_prose })
                }
                None => drop(short_lines.insert(without_number(&text).to_owned())),
            }
        }
        self.files.push(File { name: split(path).1.into(), text: letters(text), short_lines });
    }

    /// The call's result, with a gap for each line that came from the subject.
    pub(super) fn remove_from(&self, call: &ToolCall) -> String {
        // A script may print a result as JSON, with its line breaks escaped.
        let pieces: Vec<_> = regex!(r"\n|\\n").split(&call.output).collect();
        let texts: Vec<_> = pieces.iter().map(|piece| letters(piece)).collect();
        let found: Vec<_> = texts.iter().map(|text| self.lines_in(text)).collect();
        let shown = self.files_shown(call, found.iter().flatten().copied().collect());
        let is_subjects = |index: usize| {
            let text = without_number(&texts[index]);
            let is_part = |file: &File| {
                file.short_lines.contains(text)
                    || text.len() >= SHORT_LINE && file.text.contains(text)
            };
            found[index].iter().any(|line| shown.contains(&line.file))
                || !text.is_empty() && shown.iter().any(|file| is_part(&self.files[*file]))
        };
        let (mut kept, mut rest, mut is_inside) = (String::new(), call.output.as_str(), false);
        for (index, piece) in pieces.iter().enumerate() {
            // A bare number is that of a blank line.
            let is_blank = without_number(&texts[index]).is_empty();
            is_inside = is_subjects(index) || is_inside && is_blank;
            rest = &rest[piece.len()..];
            let line_break =
                ["\n", "\\n"].into_iter().find(|it| rest.starts_with(it)).unwrap_or("");
            rest = &rest[line_break.len()..];
            kept.extend([if is_inside { "\u{fffc}" } else { piece }, line_break]);
        }
        kept
    }

    fn lines_in(&self, text: &str) -> Vec<&Line> {
        let starts = text.as_bytes().windows(SHORT_LINE).enumerate();
        let lines = starts.flat_map(|(at, start)| {
            let is_here =
                move |line: &&Line| text.as_bytes()[at..].starts_with(line.text.as_bytes());
            self.lines.get(start).into_iter().flatten().filter(is_here)
        });
        lines.collect()
    }

    /// The files that the call names, or of whose prose its result has enough.
    fn files_shown(&self, call: &ToolCall, found: BTreeSet<&Line>) -> BTreeSet<usize> {
        let mut prose = vec![0; self.files.len()];
        for line in found.into_iter().filter(|line| line.is_prose) {
            prose[line.file] += line.text.len();
        }
        let input = call.input.all_texts().join("\n");
        let is_shown =
            |file: &usize| prose[*file] >= TELLING_PROSE || input.contains(&self.files[*file].name);
        (0..self.files.len()).filter(is_shown).collect()
    }
}

/// Whether a staged file is written for the agent to follow, unlike a skill's scripts and data.
fn is_addressed(path: &str, subject: &Subject) -> bool {
    let is_under = |folders: &[String]| folders.iter().any(|it| strip_folder(path, it).is_some());
    let is_prose = regex!(r"(?i)\.(md|markdown|mdx|mdc|txt)$").is_match(path);
    if is_under(&subject.skills) || is_under(&subject.plugins) {
        is_prose || is_under(&subject.instructions)
    } else {
        is_under(&subject.instructions) || is_prose && !is_under(&subject.mount)
    }
}

fn letters(text: &str) -> String {
    text.replace("\\t", "").chars().filter(|one| one.is_alphanumeric()).collect()
}

fn without_number(text: &str) -> &str {
    text.trim_start_matches(|one: char| one.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SKILL: &str = "## Running tests\nBe brief.\n\nAsk the owner before you drop a \"table\".\n\
                         ```\nAll of the migrations were applied\n```\n";

    #[test]
    fn only_what_came_from_the_subject_is_removed() {
        let mut subject = SubjectText::default();
        subject.add("skills/db/SKILL.md", SKILL);
        for (command, output, kept) in [
            ("cat db/*; make", format!("{SKILL}3 passed"), "3 passed"),
            (
                "cat -n db/*",
                "2\tBe brief.\n3\n4\tAsk the owner before you drop a \"table\".".into(),
                "",
            ),
            (
                "grep -r owner",
                "db/SKILL.md:4:Ask the owner before you drop a \"table\".".into(),
                "",
            ),
            ("head -c 20 SKILL.md", "Ask the owner before".into(), ""),
            ("a script", json!(format!("{SKILL}built")).to_string(), "built\""),
            (
                "migrate",
                "All of the migrations were applied".into(),
                "All of the migrations were applied",
            ),
            ("make", "Running tests: 3 passed".into(), "Running tests: 3 passed"),
        ] {
            let call = ToolCall { input: json!({ "cmd": command }), output, ..ToolCall::default() };
            let left =
                subject.remove_from(&call).replace(['\u{fffc}', '\n'], "").replace("\\n", "");
            assert_eq!(left, kept, "{command}");
        }
    }
}
