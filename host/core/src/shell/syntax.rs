//! A simplified syntax tree: which commands a script runs, and how their statuses are used.

use std::ops::Range;

pub use shuck_ast::BinaryOp;

pub type ShellScript = Vec<List>;

/// Pipelines joined by `&&` and `||`.
#[derive(Clone, Debug)]
pub struct List {
    pub pipelines: Vec<Pipeline>,
    pub is_background: bool,
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    pub is_negated: bool,
    /// The `&&` or `||` between this pipeline and the next.
    pub then: Option<BinaryOp>,
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// The `$(...)` and `<(...)` in its words, which run first.
    pub substitutions: Vec<ShellScript>,
    pub kind: StageKind,
    /// The byte range in the source. For a program or a test, it covers exactly the assignments,
    /// words and redirections, without a here-document's body. Other spans may extend too far.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, strum::EnumTryAs)]
pub enum StageKind {
    Simple(Command),
    Compound(Vec<(Part, ShellScript)>),
    Function(String, ShellScript),
}

/// The role of a nested script within a compound command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Condition,
    /// A group, or a branch of `if` or `case`.
    Body,
    LoopBody,
    Subshell,
    /// What `time` or `coproc` runs.
    Operand,
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Without quotes or leading assignments. Expansions stay as they were written.
    pub words: Vec<String>,
    pub redirects: Vec<Redirect>,
    pub is_piped_to: bool,
    /// The script of `bash -c`. Its spans are relative to its own text.
    pub inner: ShellScript,
    /// The byte range of the word that holds that script.
    pub inner_span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Redirect {
    /// Standard input comes from this file.
    From(String),
    /// Standard output goes to this file.
    To(String),
    /// A here-document or a here-string.
    HereDocument,
    Other,
}

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];

impl Command {
    /// The first word, without its folder.
    pub fn program(&self) -> Option<&str> {
        self.words.first()?.rsplit('/').next()
    }

    /// The index of the script among the words, if this is `bash -c SCRIPT` or the like.
    pub(super) fn script_index(&self) -> Option<usize> {
        self.program().filter(|program| SHELLS.contains(program))?;
        let (mut has_script, mut words) = (false, self.words.iter().enumerate().skip(1));
        while let Some((index, word)) = words.next() {
            if !word.starts_with(['-', '+']) {
                return has_script.then_some(index);
            }
            if !word.starts_with("--") {
                has_script |= word.contains('c');
                if word.ends_with(['o', 'O']) {
                    words.next();
                }
            }
        }
        None
    }
}

/// Calls `visit` on every stage, in the order in which they start.
pub fn each_stage<'a>(script: &'a ShellScript, visit: &mut impl FnMut(&'a Stage)) {
    for stage in script.iter().flat_map(|list| &list.pipelines).flat_map(|it| &it.stages) {
        stage.substitutions.iter().for_each(|script| each_stage(script, visit));
        visit(stage);
        match &stage.kind {
            StageKind::Simple(command) => each_stage(&command.inner, visit),
            StageKind::Compound(parts) => {
                parts.iter().for_each(|(_, part)| each_stage(part, visit))
            }
            StageKind::Function(_, body) => each_stage(body, visit),
        }
    }
}
