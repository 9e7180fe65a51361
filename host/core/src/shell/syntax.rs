//! A simplified syntax tree: which commands a script runs, and how their statuses are used.

use std::ops::Range;

pub use shuck_ast::BinaryOp;

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "ash"];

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
    /// A branch of `if` or `case`.
    Body,
    /// What stands in braces.
    Group,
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
    /// The text of its here-document or here-string.
    pub input: Option<String>,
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
    /// Another stream, such as standard error, goes to this file.
    OtherTo(String),
    /// A here-document or a here-string.
    HereDocument,
    Other,
}

impl Command {
    pub fn of_words(words: &[String]) -> Self {
        Self { words: words.to_vec(), ..Self::default() }
    }

    /// The first word, without its folder.
    pub fn program(&self) -> Option<&str> {
        self.words.first()?.rsplit('/').next()
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The files that it redirects its output to, devices aside.
    pub fn output_files(&self) -> impl Iterator<Item = &str> {
        self.redirects.iter().filter_map(|redirect| match redirect {
            Redirect::To(path) | Redirect::OtherTo(path) if !path.starts_with("/dev/") => {
                Some(path.as_str())
            }
            _ => None,
        })
    }

    /// The script, if this is `bash -c SCRIPT` or the like.
    pub fn script(&self) -> Option<&str> {
        Some(&self.words[self.script_index()?])
    }

    pub(super) fn script_index(&self) -> Option<usize> {
        let (options, operand) = self.shell_arguments()?;
        operand.filter(|_| options.contains('c'))
    }

    /// Whether this is a shell that takes its script from its input.
    pub fn runs_its_input(&self) -> bool {
        self.shell_arguments().is_some_and(|(options, operand)| {
            let is_stdin = |index: usize| self.words[index] == "/dev/stdin";
            !options.contains('c') && (options.contains('s') || operand.is_none_or(is_stdin))
        })
    }

    pub fn is_login_shell(&self) -> bool {
        self.shell_arguments().is_some_and(|(options, _)| options.contains('l'))
    }

    /// The letters of a shell's options, and the index of the first word after them.
    fn shell_arguments(&self) -> Option<(String, Option<usize>)> {
        self.program().filter(|program| SHELLS.contains(program))?;
        let (mut options, mut words) = (String::new(), self.words.iter().enumerate().skip(1));
        while let Some((index, word)) = words.next() {
            if !word.starts_with(['-', '+']) {
                return Some((options, Some(index)));
            }
            if !word.starts_with("--") {
                options += &word[1..];
                if word.ends_with(['o', 'O']) {
                    words.next();
                }
            }
        }
        Some((options, None))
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
