//! Lists a script's simple commands, with what its text shows about when each one runs. Where that
//! is uncertain, a command counts neither as reached nor as having succeeded.

use super::parse::parse;
use super::programs::never_fails;
use super::syntax::{BinaryOp, Command, List, Part, ShellScript, Stage, StageKind};
use super::wrappers::{Wrapping, wrapped_script};

/// Each wrapped command is parsed again, so this bounds the work.
const MAX_WRAPPERS: usize = 64;

/// Indexes of commands that are known to have succeeded.
type Succeeded = Vec<u32>;

#[derive(Clone, Debug, Default)]
pub struct SequencedCommand {
    pub command: Command,
    /// The commands that must have succeeded for this one to start.
    pub needs: Vec<u32>,
    /// Whether it may be skipped although those succeeded.
    pub is_conditional: bool,
    /// Whether it may run, or go on running, later than its place in the text.
    pub is_background: bool,
    /// The index of the first command of the outermost pipeline that it is in.
    pub pipeline: Option<u32>,
    /// If the script succeeded, so did this.
    pub decides: bool,
    /// If the script failed, this did not succeed.
    pub is_last: bool,
    /// It calls a function that the script defines, or the commands that it runs follow it here.
    pub is_expanded: bool,
}

/// What holds for a part of the script.
#[derive(Clone, Default)]
struct Context {
    needs: Vec<u32>,
    is_conditional: bool,
    is_background: bool,
    pipeline: Option<u32>,
}

#[derive(Default)]
struct Sequence {
    commands: Vec<SequencedCommand>,
    functions: Vec<String>,
    /// Whether the script may have ended before the next command.
    may_have_ended: bool,
    /// Whether it may succeed without reaching its last command, or although that failed.
    may_succeed_early: bool,
    wrappers: usize,
}

/// What `set` has turned on.
#[derive(Clone, Copy, Default)]
struct Options {
    errexit: bool,
    pipefail: bool,
}

/// Whether `set -e` can be relied on. It does nothing in a part whose status is tested, and an
/// agent's program may run a call's whole text as such a part.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    OwnShell,
    Part,
}

/// None if it is not shell, or has too many wrappers to look into.
pub fn command_sequence(source: &str) -> Option<Vec<SequencedCommand>> {
    let (mut sequence, script) = (Sequence::default(), parse(source)?);
    let known = sequence.script(&script, &Context::default(), Scope::Part);
    for &index in &known {
        sequence.commands[index as usize].decides = !sequence.may_succeed_early;
    }
    if script.last().is_some_and(is_plain_chain) && !sequence.may_succeed_early {
        let mut latest_first = sequence.commands.iter_mut().rev();
        let last = latest_first.find(|it| !(it.decides && never_fails(&it.command)));
        last.into_iter().for_each(|last| last.is_last = last.decides);
    }
    (sequence.wrappers <= MAX_WRAPPERS).then_some(sequence.commands)
}

impl Context {
    fn after(&self, succeeded: &[u32]) -> Self {
        Self { needs: [&self.needs, succeeded].concat(), ..self.clone() }
    }
}

/// Each method returns the commands that must have succeeded if its part of the script did.
impl Sequence {
    fn script(&mut self, script: &ShellScript, context: &Context, scope: Scope) -> Succeeded {
        let (mut held, mut last) = (Succeeded::new(), Succeeded::new());
        let mut options = Options::default();
        for list in script {
            last = self.list(list, context.after(&held), options);
            let is_alone = list.pipelines.len() == 1;
            if is_alone && options.errexit && scope == Scope::OwnShell || exits_on_failure(list) {
                held.append(&mut last);
            }
            if let Some(set) = last_command(list).filter(|it| it.program() == Some("set")) {
                if is_alone {
                    options.read(set.arguments());
                }
                self.may_have_ended |= !is_alone || options.errexit;
            }
        }
        [held, last].concat()
    }

    fn list(&mut self, list: &List, mut context: Context, options: Options) -> Succeeded {
        context.is_background |= list.is_background;
        let (mut known, mut connector) = (Succeeded::new(), None);
        for (number, pipeline) in (1..).zip(&list.pipelines) {
            context.is_conditional |= connector == Some(BinaryOp::Or);
            let needs = if connector == Some(BinaryOp::And) { &known[..] } else { &[] };
            let mut inner = context.after(needs);
            if pipeline.stages.len() > 1 {
                inner.pipeline.get_or_insert(self.commands.len() as u32);
            }
            let (mut own, mut before) = (Succeeded::new(), None);
            let could_succeed_early = self.may_succeed_early;
            for stage in &pipeline.stages {
                let succeeded = self.stage(stage, before, &inner);
                own = if options.pipefail { [own, succeeded].concat() } else { succeeded };
                before = stage.kind.try_as_simple_ref();
            }
            // `known` then leaves out a part of what the next command waits for.
            context.is_conditional |= pipeline.is_negated || own.is_empty();
            match connector {
                Some(BinaryOp::Or) if number == list.pipelines.len() && exits_on_failure(list) => {
                    self.may_succeed_early = could_succeed_early;
                }
                Some(BinaryOp::Or) => known.clear(),
                _ if pipeline.is_negated => {}
                _ => known.extend(own),
            }
            connector = pipeline.then;
        }
        if list.is_background { Succeeded::new() } else { known }
    }

    fn stage(&mut self, stage: &Stage, before: Option<&Command>, context: &Context) -> Succeeded {
        for script in &stage.substitutions {
            self.script(script, context, Scope::Part);
        }
        match &stage.kind {
            StageKind::Simple(command) => self.simple(command, before, context),
            StageKind::Compound(parts) => {
                let (mut tested, mut whole) = (Succeeded::new(), Succeeded::new());
                for (index, (part, script)) in parts.iter().enumerate() {
                    let condition = std::mem::take(&mut tested);
                    let mut inner =
                        context.after(if *part == Part::Body { &condition } else { &[] });
                    inner.is_conditional |=
                        index > 0 || matches!(part, Part::Body | Part::LoopBody);
                    inner.is_background |= *part == Part::LoopBody;
                    let known = self.script(script, &inner, Scope::Part);
                    match part {
                        Part::Condition => tested = known,
                        Part::Group | Part::Subshell | Part::Operand => whole = known,
                        Part::Body | Part::LoopBody => {}
                    }
                }
                whole
            }
            StageKind::Function(name, body) => {
                self.functions.push(name.clone());
                let later =
                    Context { is_conditional: true, is_background: true, ..Context::default() };
                self.script(body, &later, Scope::Part);
                Succeeded::new()
            }
        }
    }

    fn simple(&mut self, command: &Command, before: Option<&Command>, at: &Context) -> Succeeded {
        let Some(program) = command.program() else { return Succeeded::new() };
        let index = self.commands.len();
        self.commands.push(SequencedCommand {
            command: Command { inner: ShellScript::new(), ..command.clone() },
            needs: at.needs.clone(),
            is_conditional: at.is_conditional || self.may_have_ended,
            is_background: at.is_background,
            pipeline: at.pipeline,
            is_expanded: !command.inner.is_empty() || self.functions.iter().any(|it| it == program),
            ..SequencedCommand::default()
        });
        let mut known = vec![index as u32];
        known.extend(self.script(&command.inner, at, Scope::OwnShell));
        if let Some((source, wrapping)) = wrapped_script(command, before) {
            self.wrappers += 1;
            let script = if self.wrappers <= MAX_WRAPPERS { parse(&source) } else { None };
            self.commands[index].is_expanded = script.is_some();
            let mut inner = at.clone();
            inner.is_conditional |= wrapping != Wrapping::Waits;
            inner.is_background |= wrapping == Wrapping::Detaches;
            let scope = if command.runs_its_input() { Scope::OwnShell } else { Scope::Part };
            let succeeded = self.script(&script.unwrap_or_default(), &inner, scope);
            known.extend(if wrapping == Wrapping::Waits { succeeded } else { Succeeded::new() });
        }
        let code = command.arguments().first().and_then(|code| code.parse::<u8>().ok());
        if ["exit", "return", "exec", "trap"].contains(&program) {
            self.may_have_ended |= program != "trap";
            self.may_succeed_early |= code.is_none_or(|code| code == 0);
        }
        known
    }
}

/// Whether the list is simple commands joined by `&&`.
fn is_plain_chain(list: &List) -> bool {
    let is_simple = |stage: &Stage| matches!(stage.kind, StageKind::Simple(_));
    list.pipelines.iter().all(|it| {
        it.then != Some(BinaryOp::Or)
            && !it.is_negated
            && matches!(&it.stages[..], [one] if is_simple(one))
    })
}

impl Options {
    fn read(&mut self, arguments: &[String]) {
        let mut is_on = true;
        for word in arguments {
            if word.starts_with(['-', '+']) {
                is_on = word.starts_with('-');
            }
            match word.as_str() {
                "pipefail" => self.pipefail = is_on,
                "errexit" => self.errexit = is_on,
                _ if word.starts_with(['-', '+']) && word.contains('e') => self.errexit = is_on,
                _ => {}
            }
        }
    }
}

fn last_command(list: &List) -> Option<&Command> {
    let [stage] = &list.pipelines.last()?.stages[..] else { return None };
    stage.kind.try_as_simple_ref()
}

/// Whether the list has the form `test || exit 1`.
fn exits_on_failure(list: &List) -> bool {
    let connector = list.pipelines.iter().rev().nth(1).and_then(|before| before.then);
    let is_exit = |it: &Command| {
        it.program() == Some("exit") && it.words.last().is_some_and(|code| code != "0")
    };
    connector == Some(BinaryOp::Or) && last_command(list).is_some_and(is_exit)
}

#[cfg(test)]
mod tests {
    use super::command_sequence;

    #[test]
    fn too_many_wrappers_are_not_read_in_part() {
        let wrapped = |times| command_sequence(&format!("{}rm", "eval ".repeat(times)));
        assert_eq!(wrapped(64).unwrap().last().unwrap().command.words, ["rm"]);
        assert!(wrapped(65).is_none());
    }

    #[test]
    fn a_command_counts_as_passed_only_where_its_status_is_read() {
        // Whether `commit` needs `test`, and whether the script's success shows that of `test`.
        for (script, guards, decides) in [
            ("cd x && A=1 test && commit", true, true),
            ("bash -c 'test' && (commit)", true, true),
            ("set -e; test; commit", false, false),
            ("sh -c 'set -e; test; commit'", true, true),
            ("(set -e; test; commit) || :", false, false),
            ("sh <<E\ntest && commit\nE", true, true),
            ("echo 'test && commit' | bash -s", true, true),
            ("setsid test && commit", false, false),
            ("find . -exec test ';' && commit", false, false),
            ("trap 'exit 0' EXIT; { test; } && commit", true, false),
            ("timeout -k 1 5 /usr/bin/env -u A B='1 2' test && sudo -u me commit", true, true),
            ("xargs -r test && commit", false, false),
            ("set -o pipefail; test | tail && commit", true, true),
            ("test || exit 1; commit", true, true),
            ("if test; then commit; fi", true, false),
            ("if test; then :; else commit; fi", false, false),
            ("commit; test", false, true),
            ("test; commit", false, false),
            ("test | tail && commit", false, false),
            ("test || true && commit", false, false),
            ("true || test && commit", false, false),
            ("! test && commit", false, false),
            ("test & commit", false, false),
            ("echo $(test) && commit", false, false),
            ("sh -c 'set -e; set +e; test; commit'", false, false),
            ("commit && exit 0; test", false, false),
        ] {
            let all = command_sequence(script).unwrap();
            let [test, commit] = ["test", "commit"]
                .map(|it| all.iter().position(|one| one.command.words == [it]).unwrap());
            let found = (all[commit].needs.contains(&(test as u32)), all[test].decides);
            assert_eq!(found, (guards, decides), "{script}");
        }
    }
}
