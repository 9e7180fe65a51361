//! Failures that a script's exit code hides, and the notes on stderr that report them.

use regex::bytes::regex;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

/// The `printf` format of a note, which is one line.
pub(super) const NOTE_FORMAT: &str = r"\036redfirst:%s\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IgnoredFailure {
    pub kind: IgnoredFailureKind,
    pub line: u32,
    /// The command, or the name that was not found.
    pub text: String,
}

/// Ordered from most to least serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum IgnoredFailureKind {
    /// A program is not on `PATH`, so the script proves nothing, whatever its exit code.
    NotInstalled,
    /// A test failed, and nothing read its status.
    LostFailure,
    /// A path or a wrapper led to no program. The agent may have been meant to create that program,
    /// so this invalidates a pass but not a failure.
    NotRun,
}

/// What a guarded script reports.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Note {
    Missing,
    #[strum(serialize = "unrun")]
    NotRun,
    Failed,
    /// A test failed in a loop that ends the script. That is hidden only if a later round passed.
    #[strum(serialize = "round")]
    FailedRound,
    /// The script reached its end without calling `exit`.
    End,
}

impl Note {
    /// Encodes the note as a shell word that needs no quotes.
    pub(super) fn encode(self, script: &str, line: usize, text: &str) -> String {
        const BYTES: usize = 120;
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (start, rest) = text.split_at(text.floor_char_boundary(BYTES));
        let text = format!("{start}{}", if rest.is_empty() { "" } else { "…" });
        let text: String = form_urlencoded::byte_serialize(text.as_bytes()).collect();
        format!("{self}:{script}:{line}:{}", text.replace('*', "%2A"))
    }
}

impl IgnoredFailure {
    /// Removes the notes from a guarded script's stderr, and returns the most serious failure.
    pub fn extract_from(stderr: &mut Vec<u8>, has_succeeded: bool) -> Option<Self> {
        let pattern = regex!(r"\x1eredfirst:([a-z]+):([0-9a-f]+):([0-9]+):([0-9A-Za-z_%+.-]*)\n");
        let notes = pattern.captures_iter(stderr).filter_map(|found| {
            let [name, script, line, text] = found.extract().1;
            let note: Note = str::from_utf8(name).ok()?.parse().ok()?;
            Some((note, script, str::from_utf8(line).ok()?.parse().ok()?, text))
        });
        let notes: Vec<_> = notes.collect();
        let ended: Vec<_> = notes.iter().filter(|it| it.0 == Note::End).map(|it| it.1).collect();
        let slips = notes.into_iter().filter_map(|(note, script, line, text)| {
            let kind = match note {
                Note::Missing => IgnoredFailureKind::NotInstalled,
                Note::NotRun => IgnoredFailureKind::NotRun,
                Note::FailedRound if !has_succeeded => return None,
                Note::Failed | Note::FailedRound if ended.contains(&script) => {
                    IgnoredFailureKind::LostFailure
                }
                Note::Failed | Note::FailedRound | Note::End => return None,
            };
            let text = form_urlencoded::parse(text).map(|(text, _)| text).collect();
            Some(Self { kind, line, text })
        });
        let slip = slips.min_by_key(|slip| slip.kind);
        *stderr = pattern.replace_all(stderr, b"").into_owned();
        slip
    }

    pub fn message(&self) -> String {
        let what = match self.kind {
            IgnoredFailureKind::NotInstalled => {
                "was not found, so it tested nothing; install it, or give its check `needs`. If it \
                 may be absent, ask `command -v` first or follow it with `|| true`"
            }
            IgnoredFailureKind::NotRun => {
                "found no program to run, so it tested nothing; if that is meant, follow it with \
                 `|| true`"
            }
            IgnoredFailureKind::LostFailure => {
                "failed, and the script went on without reading its status; if it may fail, \
                 follow it with `|| true`"
            }
        };
        format!("`{}`, on line {} of the script, {what}", self.text, self.line)
    }
}
