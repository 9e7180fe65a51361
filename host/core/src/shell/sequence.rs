//! Lists a script's simple commands, and which of them must have succeeded if the script did. Where
//! that is uncertain, a command does not count as having succeeded.

use super::wrappers::handed_on;
use super::{Command, Form, Joint, List, Part, Script, Stage, parse};
use crate::documents::ShellCommand;

/// Each wrapped command is parsed again, so this bounds the work.
const MOST_HANDED_ON: usize = 64;

/// Indexes of commands that are known to have succeeded.
type Known = Vec<u32>;

#[derive(Default)]
struct Sequence {
    commands: Vec<ShellCommand>,
    /// Whether the script may exit successfully before its last command.
    may_leave: bool,
    handed_on: usize,
}

/// What `set` has turned on.
#[derive(Clone, Copy, Default)]
struct Options {
    exits_on_error: bool,
    fails_pipes: bool,
}

/// None if it is not shell, or has too many wrappers to look into.
pub fn sequence(source: &str) -> Option<Vec<ShellCommand>> {
    let mut sequence = Sequence::default();
    let known = sequence.script(&parse(source)?, &[]);
    for index in known.into_iter().filter(|_| !sequence.may_leave) {
        sequence.commands[index as usize].decides = true;
    }
    (sequence.handed_on <= MOST_HANDED_ON).then_some(sequence.commands)
}

/// Each method takes the commands that must have succeeded for its part of the script to start
/// (`needs`), and returns those that must have succeeded if that part did.
impl Sequence {
    fn script(&mut self, script: &Script, needs: &[u32]) -> Known {
        let (mut held, mut last, mut options) = (needs.to_vec(), Known::new(), Options::default());
        for list in script {
            last = self.list(list, &held, options);
            let is_alone = list.pipelines.len() == 1;
            if is_alone && options.exits_on_error || leaves_on_failure(list) {
                held.append(&mut last);
            }
            if let Some(command) = last_command(list).filter(|_| is_alone) {
                options.read(&command.words);
            }
        }
        [&held[needs.len()..], &last].concat()
    }

    fn list(&mut self, list: &List, needs: &[u32], options: Options) -> Known {
        let (mut known, mut joint) = (Known::new(), None);
        for (number, pipeline) in (1..).zip(&list.pipelines) {
            let is_exit = number == list.pipelines.len() && leaves_on_failure(list);
            let needs =
                if joint == Some(Joint::And) { [needs, &known].concat() } else { needs.to_vec() };
            let mut own = Known::new();
            for stage in &pipeline.stages {
                own.retain(|_| options.fails_pipes);
                own.extend(self.stage(stage, &needs));
            }
            match joint {
                Some(Joint::Or) if is_exit => {}
                Some(Joint::Or) => known.clear(),
                _ => known.extend(own.into_iter().filter(|_| !pipeline.is_negated)),
            }
            joint = pipeline.then;
        }
        if list.is_background { Known::new() } else { known }
    }

    fn stage(&mut self, stage: &Stage, needs: &[u32]) -> Known {
        stage.substitutions.iter().for_each(|script| drop(self.script(script, needs)));
        match &stage.form {
            Form::Simple(command) if command.words.is_empty() => Known::new(),
            Form::Simple(command) => {
                let (index, text) = (self.commands.len() as u32, command.words.join(" "));
                self.may_leave |= text == "exit 0";
                self.commands.push(ShellCommand { text, decides: false, needs: needs.to_vec() });
                [vec![index], self.script(&command.inner, needs), self.wrapped(command, needs)]
                    .concat()
            }
            Form::Compound(parts) => {
                let (mut tested, mut whole) = (Known::new(), Known::new());
                for (part, script) in parts {
                    tested.retain(|_| *part == Part::Body);
                    let known =
                        self.script(script, &[needs, &std::mem::take(&mut tested)].concat());
                    match part {
                        Part::Condition => tested = known,
                        Part::Subshell | Part::Operand => whole = known,
                        Part::Body | Part::LoopBody => {}
                    }
                }
                whole
            }
            Form::Function(_, body) => {
                self.script(body, &[]);
                Known::new()
            }
        }
    }

    fn wrapped(&mut self, command: &Command, needs: &[u32]) -> Known {
        let source = handed_on(command).inspect(|_| self.handed_on += 1);
        let script = source.filter(|_| self.handed_on <= MOST_HANDED_ON).and_then(|it| parse(&it));
        let known = self.script(&script.unwrap_or_default(), needs);
        // With no input, `xargs` may succeed and have run nothing.
        if command.program() == Some("xargs") { Known::new() } else { known }
    }
}

impl Options {
    fn read(&mut self, words: &[String]) {
        let Some((_, arguments)) = words.split_first().filter(|(program, _)| *program == "set")
        else {
            return;
        };
        let mut is_on = true;
        for word in arguments {
            if word.starts_with(['-', '+']) {
                is_on = word.starts_with('-');
            }
            match word.as_str() {
                "pipefail" => self.fails_pipes = is_on,
                "errexit" => self.exits_on_error = is_on,
                _ if word.starts_with(['-', '+']) && word.contains('e') => {
                    self.exits_on_error = is_on
                }
                _ => {}
            }
        }
    }
}

fn last_command(list: &List) -> Option<&Command> {
    match &list.pipelines.last()?.stages[..] {
        [Stage { form: Form::Simple(command), .. }] => Some(command),
        _ => None,
    }
}

/// Whether the list has the form `test || exit 1`.
fn leaves_on_failure(list: &List) -> bool {
    let joint = list.pipelines.iter().rev().nth(1).and_then(|before| before.then);
    let is_exit = |it: &Command| {
        it.program() == Some("exit") && it.words.last().is_some_and(|code| code != "0")
    };
    joint == Some(Joint::Or) && last_command(list).is_some_and(is_exit)
}

#[cfg(test)]
mod tests {
    use super::sequence;

    #[test]
    fn too_many_wrappers_are_not_read_in_part() {
        let wrapped = |times| sequence(&format!("{}rm", "eval ".repeat(times)));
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
            let all = sequence(script).unwrap();
            let [test, commit] =
                ["test", "commit"].map(|it| all.iter().position(|one| one.text == it).unwrap());
            let found = (all[commit].needs.contains(&(test as u32)), all[test].decides);
            assert_eq!(found, (guards, decides), "{script}");
        }
    }
}
