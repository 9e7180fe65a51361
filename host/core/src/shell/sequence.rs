//! Lists a script's simple commands, and which of them must have succeeded if the script did. Where
//! that is uncertain, a command does not count as having succeeded.

use super::parse::parse;
use super::syntax::{BinaryOp, Command, List, Part, ShellScript, Stage, StageKind};
use super::wrappers::wrapped_script;
use crate::documents::ShellCommand;

/// Each wrapped command is parsed again, so this bounds the work.
const MAX_WRAPPERS: usize = 64;

/// Indexes of commands that are known to have succeeded.
type Succeeded = Vec<u32>;

#[derive(Default)]
struct Sequence {
    commands: Vec<ShellCommand>,
    /// Whether the script may exit successfully before its last command.
    may_exit_early: bool,
    wrappers: usize,
}

/// What `set` has turned on.
#[derive(Clone, Copy, Default)]
struct Options {
    errexit: bool,
    pipefail: bool,
}

/// None if it is not shell, or has too many wrappers to look into.
pub fn command_sequence(source: &str) -> Option<Vec<ShellCommand>> {
    let mut sequence = Sequence::default();
    let known = sequence.script(&parse(source)?, &[]);
    for index in known {
        sequence.commands[index as usize].decides = !sequence.may_exit_early;
    }
    (sequence.wrappers <= MAX_WRAPPERS).then_some(sequence.commands)
}

/// Each method takes the commands that must have succeeded for its part of the script to start
/// (`needs`), and returns those that must have succeeded if that part did.
impl Sequence {
    fn script(&mut self, script: &ShellScript, needs: &[u32]) -> Succeeded {
        let (mut held, mut last, mut options) =
            (needs.to_vec(), Succeeded::new(), Options::default());
        for list in script {
            last = self.list(list, &held, options);
            let is_alone = list.pipelines.len() == 1;
            if is_alone && options.errexit || exits_on_failure(list) {
                held.append(&mut last);
            }
            if is_alone
                && let Some(command) = last_command(list)
                && let [program, arguments @ ..] = &command.words[..]
                && program == "set"
            {
                options.read(arguments);
            }
        }
        [&held[needs.len()..], &last].concat()
    }

    fn list(&mut self, list: &List, needs: &[u32], options: Options) -> Succeeded {
        let (mut known, mut connector) = (Succeeded::new(), None);
        for (number, pipeline) in (1..).zip(&list.pipelines) {
            let is_exit = number == list.pipelines.len() && exits_on_failure(list);
            let needs = if connector == Some(BinaryOp::And) {
                [needs, &known].concat()
            } else {
                needs.to_vec()
            };
            let mut own = Succeeded::new();
            for stage in &pipeline.stages {
                let succeeded = self.stage(stage, &needs);
                own = if options.pipefail { [own, succeeded].concat() } else { succeeded };
            }
            match connector {
                Some(BinaryOp::Or) if is_exit => {}
                Some(BinaryOp::Or) => known.clear(),
                _ if pipeline.is_negated => {}
                _ => known.extend(own),
            }
            connector = pipeline.then;
        }
        if list.is_background { Succeeded::new() } else { known }
    }

    fn stage(&mut self, stage: &Stage, needs: &[u32]) -> Succeeded {
        stage.substitutions.iter().for_each(|script| drop(self.script(script, needs)));
        match &stage.kind {
            StageKind::Simple(command) if command.words.is_empty() => Succeeded::new(),
            StageKind::Simple(command) => {
                let (index, text) = (self.commands.len() as u32, command.words.join(" "));
                self.may_exit_early |= text == "exit 0";
                self.commands.push(ShellCommand {
                    text,
                    needs: needs.to_vec(),
                    ..Default::default()
                });
                [vec![index], self.script(&command.inner, needs), self.wrapped(command, needs)]
                    .concat()
            }
            StageKind::Compound(parts) => {
                let (mut tested, mut whole) = (Succeeded::new(), Succeeded::new());
                for (part, script) in parts {
                    let condition = std::mem::take(&mut tested);
                    let guard = if *part == Part::Body { &condition[..] } else { &[] };
                    let known = self.script(script, &[needs, guard].concat());
                    match part {
                        Part::Condition => tested = known,
                        Part::Subshell | Part::Operand => whole = known,
                        Part::Body | Part::LoopBody => {}
                    }
                }
                whole
            }
            StageKind::Function(_, body) => {
                self.script(body, &[]);
                Succeeded::new()
            }
        }
    }

    fn wrapped(&mut self, command: &Command, needs: &[u32]) -> Succeeded {
        let Some(source) = wrapped_script(command) else { return Succeeded::new() };
        self.wrappers += 1;
        let script = if self.wrappers <= MAX_WRAPPERS { parse(&source) } else { None };
        let known = self.script(&script.unwrap_or_default(), needs);
        // With no input, `xargs` may succeed and have run nothing.
        if command.program() == Some("xargs") { Succeeded::new() } else { known }
    }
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
        assert_eq!(wrapped(64).unwrap().last().unwrap().text, "rm");
        assert_eq!(wrapped(65), None);
    }

    #[test]
    fn a_command_counts_as_passed_only_where_its_status_is_read() {
        // Whether `commit` needs `test`, and whether the script's success shows that of `test`.
        for (script, guards, decides) in [
            ("cd x && A=1 test && commit", true, true),
            ("bash -c 'test' && (commit)", true, true),
            ("set -e; test; commit", true, true),
            ("timeout -k 1 5 /usr/bin/env -u A B='1 2' test && sudo -u me commit", true, true),
            ("xargs -r test && commit", false, false),
            ("set -eo pipefail; test | tail; commit", true, true),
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
            ("set -e; set +e; test; commit", false, false),
            ("commit && exit 0; test", false, false),
        ] {
            let all = command_sequence(script).unwrap();
            let [test, commit] =
                ["test", "commit"].map(|it| all.iter().position(|one| one.text == it).unwrap());
            let found = (all[commit].needs.contains(&(test as u32)), all[test].decides);
            assert_eq!(found, (guards, decides), "{script}");
        }
    }
}
