//! Rewrites a script so that it reports the failures that its exit code would hide.
//!
//! A command `c` becomes `{ before; c; after; }`, on the same line. The added code preserves `$?`
//! and only writes notes to stderr, so the script behaves and exits as before. `set -e` would
//! change both, and ignores commands under `!`. The shell's own "not found" message is not enough
//! either, because `2>/dev/null` discards it.

use super::ignored_failure::{NOTE_FORMAT, Note};
use super::parse::parse;
use super::script_info::{ScriptInfo, start_of};
use super::syntax::{BinaryOp, Command, List, Part, Redirect, ShellScript, Stage, StageKind};

/// These change the state of the shell itself, so they are not wrapped.
const STATEFUL_BUILTINS: &str = ". alias break continue declare eval exec exit export getopts \
    jobs local nameref read readonly return set shift trap typeset unset wait";
/// Every shell has these.
const NEVER_MISSING: &str = ": [ cd command echo false kill printf pwd test true type";

/// Adds the guards. A script that cannot be parsed is unchanged, so that the shell reports it.
pub fn add_guards(script: &[u8]) -> Vec<u8> {
    // A shell accepts any bytes. Each invalid one is parsed as a letter, to preserve offsets.
    let chunks = script.utf8_chunks();
    let source: String =
        chunks.map(|it| it.valid().to_owned() + &"x".repeat(it.invalid().len())).collect();
    // Notes go to a copy of stderr that the script does not redirect. `sh` has no descriptor above
    // 9.
    let is_free =
        |fd: &u8| !source.contains(&format!("{fd}>")) && !source.contains(&format!("{fd}<"));
    let fd = [7, 6, 8, 5, 4, 9, 3].into_iter().find(is_free);
    let mut insertions =
        fd.map(|fd| insertions(&source, fd, 0, &format!("exec {fd}>&2; "))).unwrap_or_default();
    insertions.sort_by_key(|(at, _)| *at);
    let (mut text, mut done) = (Vec::new(), 0);
    for (at, insertion) in insertions {
        text.extend([&script[done..at], insertion.as_bytes()].concat());
        done = at;
    }
    text.extend(&script[done..]);
    text
}

/// The insertions and their byte offsets. They contain no `'`, so they fit inside `bash -c '...'`.
fn insertions(source: &str, fd: u8, lines_before: usize, opening: &str) -> Vec<(usize, String)> {
    let Some(script) = parse(source) else { return Vec::new() };
    let mut guard = Guard {
        source,
        info: ScriptInfo::of(source, &script),
        id: blake3::hash(source.as_bytes()).to_hex()[..6].to_owned(),
        fd,
        lines_before,
        has_tests: false,
        insertions: Vec::new(),
    };
    guard.script(&script, Context::of(StatusUse::Final));
    let Guard { mut insertions, id, has_tests, .. } = guard;
    if has_tests {
        let end = Note::End.encode(&id, 0, "");
        insertions.push((source.len(), format!("\n\nredfirst_note $? {end} && :\n")));
    }
    if !insertions.is_empty()
        && let Some(start) = start_of(&script)
    {
        // Insert before any leading `!` or keyword, but after the `#!` line.
        let comments = source
            .split_inclusive('\n')
            .take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
        let at = comments.map(str::len).sum::<usize>().min(start);
        insertions.insert(0, (at, format!("{opening}{}", functions(fd))));
    }
    insertions
}

/// Defines the guards' shell functions. Each takes a status and a note, and returns the status.
/// Callers append `&& :` so that `set -e` ignores it.
fn functions(fd: u8) -> String {
    let noting_unless = |name, condition| {
        format!(r#"redfirst_{name}() {{ {condition} || redfirst_note 0 "$2"; return "$1"; }}; "#)
    };
    [
        format!(
            r#"redfirst_note() {{ command printf "{NOTE_FORMAT}" "$2" >&{fd}; return "$1"; }}; "#
        ),
        noting_unless("find", r#"command -v "$3" >/dev/null"#),
        noting_unless("ran", r#"[ "$1" != 127 ]"#),
        noting_unless("passed", r#"[ "$1" = 0 ]"#),
        noting_unless("failed", r#"[ "$1" != 0 ]"#),
    ]
    .concat()
}

/// How a command's exit status is used.
#[derive(Clone, Copy, PartialEq)]
enum StatusUse {
    Ignored,
    /// It becomes the script's exit code.
    Final,
    /// It becomes the script's exit code, but only in a loop's last iteration.
    FinalIteration,
    /// `if`, `&&`, a pipe or a caller gets it, and cannot tell a missing program from a "no".
    Branched,
    /// `||` or `$?` reads it, so the script handles any kind of failure.
    Handled,
}

#[derive(Clone, Copy)]
struct Context {
    status: StatusUse,
    is_negated: bool,
    /// The command's output is used, so a `diff` here is not a test.
    is_captured: bool,
}

impl Context {
    fn of(status: StatusUse) -> Self {
        Self { status, is_negated: false, is_captured: false }
    }

    fn with(self, status: StatusUse) -> Self {
        Self { is_captured: self.is_captured, ..Self::of(status) }
    }
}

struct Guard<'a> {
    source: &'a str,
    info: ScriptInfo<'a>,
    /// Distinguishes this script's notes from those of a script that it calls.
    id: String,
    fd: u8,
    lines_before: usize,
    has_tests: bool,
    insertions: Vec<(usize, String)>,
}

impl Guard<'_> {
    fn script(&mut self, script: &ShellScript, last: Context) {
        for (index, list) in script.iter().enumerate() {
            let next = script.get(index + 1);
            let context = match next {
                None => last,
                Some(next) if self.info.reads_status(next) => last.with(StatusUse::Handled),
                Some(_) => last.with(StatusUse::Ignored),
            };
            // A guard would change `$!` and `$_`.
            if !list.is_background && ![list].into_iter().chain(next).any(uses_last_word) {
                self.list(list, context);
            }
        }
    }

    fn list(&mut self, list: &List, last: Context) {
        for pipeline in &list.pipelines {
            let mut context = match pipeline.then {
                None => last,
                Some(BinaryOp::Or) => last.with(StatusUse::Handled),
                Some(_) => last.with(StatusUse::Branched),
            };
            context.is_negated ^= pipeline.is_negated;
            let Some((end, earlier)) = pipeline.stages.split_last() else { continue };
            let piped = Context { is_captured: true, ..Context::of(StatusUse::Branched) };
            earlier.iter().for_each(|stage| self.stage(stage, piped));
            self.stage(end, context);
        }
    }

    fn stage(&mut self, stage: &Stage, context: Context) {
        // `x=$(c)` has the status of `c`.
        let only_assigns = matches!(&stage.kind, StageKind::Simple(it) if it.words.is_empty());
        let is_handled =
            only_assigns && context.status == StatusUse::Handled && !context.is_negated;
        let status = if is_handled { StatusUse::Handled } else { StatusUse::Branched };
        for script in &stage.substitutions {
            self.script(script, Context { is_captured: true, ..Context::of(status) });
        }
        match &stage.kind {
            StageKind::Simple(command) => self.command(stage, command, context),
            StageKind::Function(_, body) if !self.info.exports_functions => {
                self.script(body, Context::of(StatusUse::Branched));
            }
            StageKind::Function(..) => {}
            StageKind::Compound(parts) => self.compound(parts, context),
        }
    }

    fn compound(&mut self, parts: &[(Part, ShellScript)], context: Context) {
        let condition_reads = parts.iter().any(|(part, script)| {
            *part == Part::Condition && script.first().is_some_and(|it| self.info.reads_status(it))
        });
        for (part, script) in parts {
            let context = match part {
                Part::Operand => continue,
                Part::Condition => context.with(StatusUse::Branched),
                Part::LoopBody if condition_reads => context.with(StatusUse::Handled),
                Part::LoopBody if context.is_negated => context.with(StatusUse::Branched),
                Part::LoopBody if context.status == StatusUse::Final => {
                    context.with(StatusUse::FinalIteration)
                }
                Part::LoopBody | Part::Body | Part::Group | Part::Subshell => context,
            };
            self.script(script, context);
        }
    }

    fn command(&mut self, stage: &Stage, command: &Command, context: Context) {
        let Some(name) = command.words.first() else { return };
        let text = self.info.text(stage);
        let is_among = |names: &str| names.split(' ').any(|one| one == name);
        if is_among(STATEFUL_BUILTINS)
            || text.contains("PIPESTATUS")
            || !is_exact_span(text, command)
        {
            return;
        }
        let line = self.lines_before + self.source[..stage.span.start].matches('\n').count() + 1;
        let call = |function, note: Note, text: &str, more: &str| {
            format!("redfirst_{function} $? {}{more} && :; ", note.encode(&self.id, line, text))
        };
        let (mut before, mut after) = (String::new(), String::new());
        let is_handled = context.status == StatusUse::Handled && !context.is_negated;
        if !is_handled && !is_among(NEVER_MISSING) {
            // Look the name up first too, because `set -e` may exit a subshell at the command.
            let is_literal =
                name.chars().all(|c| c.is_ascii_alphanumeric() || "_./+-[".contains(c));
            if is_literal && !name.is_empty() && !text.contains("PATH=") {
                let note = if name.contains('/') { Note::NotRun } else { Note::Missing };
                before = call("find", note, name, &format!(" {name}"));
            }
            after = call("ran", Note::NotRun, text, "");
        }
        let note = match context.status {
            StatusUse::Ignored if !context.is_captured => Some(Note::Failed),
            StatusUse::FinalIteration => Some(Note::FailedRound),
            _ => None,
        };
        let test = note.and_then(|note| {
            if context.is_negated {
                Some(call("failed", note, &format!("! {text}"), ""))
            } else {
                (self.info.is_test(command) && !self.info.traps_errors)
                    .then(|| call("passed", note, text, ""))
            }
        });
        self.has_tests |= test.is_some();
        after.extend(test);
        if !after.is_empty() {
            self.insertions.push((stage.span.start, format!("{{ {before}")));
            self.insertions.push((stage.span.end, format!("; {after}}}")));
        }
        if !is_handled {
            self.inner(command);
        }
    }

    /// Guards the script of `bash -c '...'`, if it is written exactly as the inner shell gets it.
    fn inner(&mut self, command: &Command) {
        let word = self.source.get(command.inner_span.clone()).unwrap_or_default();
        let script = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let Some(script) = script.filter(|script| !script.contains('\'')) else { return };
        let start = command.inner_span.start + 1;
        let lines_before = self.lines_before + self.source[..start].matches('\n').count();
        let inner = insertions(script, self.fd, lines_before, "");
        self.insertions.extend(inner.into_iter().map(|(at, text)| (start + at, text)));
    }
}

fn uses_last_word(list: &List) -> bool {
    let stages = list.pipelines.iter().flat_map(|it| &it.stages);
    let mut words = stages.filter_map(|it| it.kind.try_as_simple_ref()).flat_map(|it| &it.words);
    words.any(|word| word == "$_" || word.starts_with("$_/") || word.starts_with("${_}"))
}

/// Whether `text` is exactly this command. Inside backticks, escapes can shift a span.
fn is_exact_span(text: &str, command: &Command) -> bool {
    if command.redirects.contains(&Redirect::HereDocument) && !text.contains("<<<") {
        return text.contains("<<");
    }
    parse(text).is_some_and(|script| {
        let pipelines = script.iter().flat_map(|list| &list.pipelines);
        let kinds: Vec<_> = pipelines.flat_map(|it| &it.stages).map(|it| &it.kind).collect();
        matches!(kinds[..], [StageKind::Simple(it)] if it.words == command.words && it.redirects == command.redirects)
    })
}
