//! Commands that run another, as `timeout 5 rm a` runs `rm a`.

use itertools::Itertools;

use super::{Command, shell_word};

/// How a wrapper's status follows from that of what it runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Wrapping {
    /// It runs it once, waits, and succeeds only if that does.
    Waits,
    /// It may run it any number of times, and may succeed anyway.
    MayRun,
    /// It may end first.
    Detaches,
}
use Wrapping::{Detaches, MayRun, Waits};

/// Each wrapper, with those of its options that take a value.
const WRAPPERS: [(&str, &str, Wrapping); 12] = [
    ("command", "", Waits),
    ("doas", "-u", Waits),
    ("env", "-u --unset -C --chdir", Waits),
    ("exec", "-a", Waits),
    ("nice", "-n --adjustment", Waits),
    ("nohup", "", Waits),
    ("setsid", "", Detaches),
    ("stdbuf", "-i -o -e", Waits),
    ("sudo", "-u --user -g --group -D --chdir -p --prompt", Waits),
    ("time", "-f --format -o --output", Waits),
    ("timeout", "-s --signal -k --kill-after", Waits),
    ("xargs", "-a -d -E -I -L -n -P -s --max-args --max-procs", MayRun),
];

/// The script that this command runs in turn. `before` is the command that pipes into it.
pub fn wrapped_script(command: &Command, before: Option<&Command>) -> Option<(String, Wrapping)> {
    let (program, rest) = (command.program()?, command.arguments());
    let script = |words: &[String]| words.iter().map(|it| shell_word(it)).join(" ");
    if command.runs_its_input() {
        return Some((command.input.clone().or_else(|| printed_by(before?))?, Waits));
    }
    if program == "eval" {
        return Some((rest.join(" "), Waits));
    }
    if program == "find" {
        let actions = rest.split(|word| ["-exec", "-execdir"].contains(&&**word)).skip(1);
        let commands = actions.filter_map(|it| it.split(|word| word == ";" || word == "+").next());
        return Some((commands.map(script).join("\n"), MayRun));
    }
    let (_, takes_value, wrapping) = WRAPPERS.iter().find(|it| it.0 == program)?;
    let mut words = rest.iter();
    while let Some(word) =
        words.as_slice().first().filter(|it| it.starts_with('-') || it.contains('='))
    {
        // `command -v` only looks the name up, and `env -S` splits a word in its own way.
        if program == "command" && word.contains(['v', 'V']) || word.starts_with("-S") {
            return None;
        }
        words.nth(takes_value.split(' ').any(|option| option == word).into());
    }
    let durations = usize::from(program == "timeout");
    Some((script(words.as_slice().get(durations..)?), *wrapping))
}

/// What a command prints, where its text shows that.
fn printed_by(command: &Command) -> Option<String> {
    let words = command.arguments();
    match command.program()? {
        "cat" if words.is_empty() => command.input.clone(),
        "echo" | "printf" if !words.iter().any(|it| it.starts_with('-') || it.contains('%')) => {
            Some(words.join(" ").replace("\\n", "\n"))
        }
        _ => None,
    }
}
