//! Finds the commands that are run only for their exit status, and those that read `$?`.

use std::collections::HashMap;

use super::syntax::{Command, List, Redirect, ShellScript, Stage, StageKind, each_stage};

/// How deep to follow function calls, which may be recursive.
const MAX_CALL_DEPTH: usize = 4;

/// A script's text, with the functions and traps that it defines.
#[derive(Default)]
pub struct ScriptInfo<'a> {
    source: &'a str,
    functions: HashMap<&'a str, &'a ShellScript>,
    /// The script has a `trap ... ERR`, which sees every failure that is not under `!`.
    pub traps_errors: bool,
    /// The script exports functions, so another shell may run them.
    pub exports_functions: bool,
}

impl<'a> ScriptInfo<'a> {
    pub fn of(source: &'a str, script: &'a ShellScript) -> Self {
        let mut info = Self { source, ..Self::default() };
        each_stage(script, &mut |stage| match &stage.kind {
            StageKind::Function(name, body) => {
                info.functions.insert(name, body);
            }
            StageKind::Simple(command) => match command.program() {
                Some("trap") => info.traps_errors |= has_word(command, "ERR"),
                Some("export" | "declare" | "typeset") => {
                    info.exports_functions |= has_flag(command, 'f');
                }
                _ => {}
            },
            StageKind::Compound(_) => {}
        });
        info
    }

    pub fn text(&self, stage: &Stage) -> &'a str {
        self.source.get(stage.span.clone()).unwrap_or_default()
    }

    /// Whether the command is a test, or calls a function that ends with one.
    pub fn is_test(&self, command: &Command) -> bool {
        self.is_test_within(command, MAX_CALL_DEPTH)
    }

    fn is_test_within(&self, command: &Command, calls: usize) -> bool {
        let output = command.redirects.iter().rev().find_map(|redirect| match redirect {
            Redirect::To(path) => Some(path.as_str()),
            _ => None,
        });
        let is_silenced = output == Some("/dev/null");
        if output.is_some_and(|path| !path.starts_with("/dev/")) {
            return false;
        }
        if let Some(body) = self.called(command) {
            return calls > 0 && self.ends_with_test(body, calls - 1);
        }
        let is_quiet = has_flag(command, 'q') || has_word(command, "--quiet");
        match command.program().unwrap_or_default() {
            "test" | "[" | "[[" | "cmp" | "diff" => true,
            "grep" | "egrep" | "fgrep" | "rg" => {
                is_quiet || is_silenced || has_word(command, "--silent")
            }
            "jq" => has_flag(command, 'e') || has_word(command, "--exit-status"),
            "git" if has_word(command, "grep") => is_quiet,
            "git" => has_word(command, "diff") && (is_quiet || has_word(command, "--exit-code")),
            _ => false,
        }
    }

    fn ends_with_test(&self, script: &ShellScript, calls: usize) -> bool {
        let Some(last) = script.last().and_then(|list| list.pipelines.last()) else { return false };
        last.is_negated
            || last.stages.last().is_some_and(|stage| match &stage.kind {
                StageKind::Simple(command) => self.is_test_within(command, calls),
                StageKind::Compound(parts) => {
                    parts.last().is_some_and(|(_, part)| self.ends_with_test(part, calls))
                }
                StageKind::Function(..) => false,
            })
    }

    /// Whether the list starts by reading the exit status of the previous command.
    pub fn reads_status(&self, list: &List) -> bool {
        self.reads_status_within(list, MAX_CALL_DEPTH)
    }

    fn reads_status_within(&self, list: &List, calls: usize) -> bool {
        let mentions = |text: &str| ["$?", "${?", "PIPESTATUS"].iter().any(|it| text.contains(it));
        let starts_by_reading = |script: &ShellScript, calls| {
            script.first().is_some_and(|list| self.reads_status_within(list, calls))
        };
        list.pipelines.iter().take(1).flat_map(|it| &it.stages).any(|stage| match &stage.kind {
            StageKind::Simple(command) => {
                mentions(self.text(stage))
                    || matches!(&command.words[..], [word] if word == "exit" || word == "return")
                    || self
                        .called(command)
                        .is_some_and(|body| calls > 0 && starts_by_reading(body, calls - 1))
            }
            StageKind::Compound(parts) => {
                match parts.first().and_then(|(_, part)| Some((part, start_of(part)?))) {
                    Some((part, start)) => {
                        self.source.get(stage.span.start..start).is_some_and(mentions)
                            || starts_by_reading(part, calls)
                    }
                    None => mentions(self.text(stage)),
                }
            }
            StageKind::Function(..) => false,
        })
    }

    fn called(&self, command: &Command) -> Option<&'a ShellScript> {
        self.functions.get(command.words.first()?.as_str()).copied()
    }
}

/// The byte offset of the script's first command.
pub fn start_of(script: &ShellScript) -> Option<usize> {
    Some(script.first()?.pipelines.first()?.stages.first()?.span.start)
}

fn has_word(command: &Command, wanted: &str) -> bool {
    command.words.iter().any(|word| word == wanted)
}

fn has_flag(command: &Command, flag: char) -> bool {
    let mut groups = command.words.iter().filter_map(|word| word.strip_prefix('-'));
    groups.any(|group| group.contains(flag) && group.chars().all(|c| c.is_ascii_alphanumeric()))
}
