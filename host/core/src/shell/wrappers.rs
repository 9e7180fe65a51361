//! Commands that run another, as `timeout 5 rm a` runs `rm a`.

use itertools::Itertools;

use super::{Command, shell_word};

/// Each wrapper, with those of its options that take a value.
const WRAPPERS: [(&str, &str); 9] = [
    ("command", ""),
    ("env", "-u --unset -C --chdir"),
    ("exec", "-a"),
    ("nice", "-n --adjustment"),
    ("nohup", ""),
    ("stdbuf", "-i -o -e"),
    ("sudo", "-u --user -g --group -D --chdir -p --prompt"),
    ("timeout", "-s --signal -k --kill-after"),
    ("xargs", "-a -d -E -I -L -n -P -s --max-args --max-procs"),
];

/// The script that this command runs in turn. `/bin/rm a` gives `rm a`, so that bans match it.
pub fn wrapped_script(command: &Command) -> Option<String> {
    let (program, (path, rest)) = (command.program()?, command.words.split_first()?);
    let script = |words: &[String]| words.iter().map(|it| shell_word(it)).join(" ");
    if path.starts_with('/') && path.ends_with(&format!("bin/{program}")) {
        let by_name = format!("{} {}", shell_word(program), script(rest));
        return command.inner.is_empty().then_some(by_name);
    }
    if path == "eval" {
        return Some(rest.join(" "));
    }
    let (_, takes_value) = WRAPPERS.iter().find(|(name, _)| name == path)?;
    let mut words = rest.iter();
    while let Some(word) =
        words.as_slice().first().filter(|it| it.starts_with('-') || it.contains('='))
    {
        // `command -v` only looks the name up.
        if path == "command" && word.contains(['v', 'V']) {
            return None;
        }
        words.nth(takes_value.split(' ').any(|option| option == word).into());
    }
    let durations = usize::from(path == "timeout");
    words.as_slice().get(durations..).map(script)
}
