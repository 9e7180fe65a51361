//! What well-known programs do. Only this is assumed of a command whose process was not seen.

use super::{Command, Redirect};

const BUILT_INS: &str = ". : [ [[ alias bg break builtin cd command continue declare dirs disown \
    echo eval exec exit export false fg getopts hash history jobs kill let local mapfile popd print \
    printf pushd pwd read readarray readonly return set setopt shift shopt source test time trap \
    true type typeset ulimit umask unalias unset unsetopt wait where which";
const NEVER_FAIL: &str = ": echo export printf pwd set true";
const READERS: &str = "cat head tail nl less more bat sed awk grep rg ls find wc";
const WRITERS: &str = "chmod cp dd install ln mv patch rm rsync tee touch truncate unlink";
/// They neither start a program nor change a file that their arguments name.
const HARMLESS: &str = "basename bat cat cmp cut date diff dirname du egrep fgrep file grep head \
    id jq less ls mkdir more nl od ps readlink realpath rg seq sleep stat tail tr tree uname wc";
/// They may change a file, but the words that they are given are not commands.
const TAKE_NO_COMMAND: &str = "curl gh sed sort uniq wget";
/// The words that make git run a command.
const GIT_RUNS: &str = "bisect foreach filter-branch --exec -x -c";

fn is_in(list: &str, command: &Command) -> bool {
    command.program().is_some_and(|program| list.split(' ').any(|name| name == program))
}

/// Whether the shell may carry it out with no process.
pub fn is_built_in(command: &Command) -> bool {
    is_in(BUILT_INS, command) && !command.words[0].contains('/')
}

pub fn never_fails(command: &Command) -> bool {
    is_in(NEVER_FAIL, command) && command.output_files().next().is_none()
}

/// Whether it makes the shell run a file's commands.
pub fn sources_file(command: &Command) -> bool {
    is_in("source .", command)
}

pub fn reads_files(command: &Command) -> bool {
    let writes = |it: &Redirect| matches!(it, Redirect::To(_) | Redirect::HereDocument);
    is_in(READERS, command)
        && !command.is_piped_to
        && !command.redirects.iter().any(writes)
        && !edits_in_place(command)
}

/// Whether its job is to change the files that it is given.
pub fn writes_files(command: &Command) -> bool {
    is_in(WRITERS, command) || edits_in_place(command)
}

/// The words that may name what it copies, moves or links, and the file that this becomes.
pub fn copied_files(command: &Command) -> Option<(&[String], &str)> {
    let words = command.arguments();
    if is_in("cp install ln mv rsync", command)
        || is_in("git", command) && words.iter().any(|word| word == "mv")
    {
        words.split_last().map(|(target, sources)| (sources, target.as_str()))
    } else if is_in("awk cat grep head sed tail", command) {
        Some((words, command.output_files().next()?))
    } else {
        None
    }
}

fn edits_in_place(command: &Command) -> bool {
    let is_flag = |word: &String| match word.strip_prefix('-') {
        Some(letters) if !letters.starts_with('-') => letters.contains('i'),
        _ => word.starts_with("--in-place"),
    };
    is_in("sed perl", command) && command.arguments().iter().any(is_flag)
}

/// Whether it changes no file and starts no program, other than by a redirection.
pub fn is_harmless(command: &Command) -> bool {
    let reads_only = is_in("sed", command) && !edits_in_place(command);
    let runs_code = sources_file(command) || is_in("alias builtin trap", command);
    reads_only || is_in(HARMLESS, command) || is_built_in(command) && !runs_code
}

/// Whether it may start a program that its arguments, its input or a file of its names.
pub fn may_run_commands(command: &Command) -> bool {
    if is_in("git", command) {
        return command.arguments().iter().any(|word| GIT_RUNS.split(' ').any(|it| it == word));
    }
    !(is_harmless(command) || is_in(WRITERS, command) || is_in(TAKE_NO_COMMAND, command))
}

/// As in `python -c CODE` or `node -e CODE`. A shell's script is parsed instead.
pub fn has_inline_code(command: &Command) -> bool {
    let is_option = |word: &String| ["-c", "-e", "--eval"].contains(&word.as_str());
    may_run_commands(command)
        && command.script().is_none()
        && command.arguments().iter().any(is_option)
}

/// Whether the shell may make other words of this one.
pub fn is_expanded(word: &str) -> bool {
    word.contains(['$', '`', '*', '?', '{', '~']) || word.contains('[') && word.contains(']')
}

#[cfg(test)]
mod tests {
    use super::reads_files;
    use crate::shell::commands;

    #[test]
    fn only_commands_that_read_files_count_as_reading() {
        let reads = |script| commands(script).iter().any(reads_files);
        for script in ["cat a", "cd x && sed -n 1,9p a", "/bin/cat a 2>/dev/null | wc"] {
            assert!(reads(script), "{script}");
        }
        for script in ["echo cat", "cat > a <<E\nx\nE", "sed -Ei s/a/b/ a", "git log | head"] {
            assert!(!reads(script), "{script}");
        }
    }
}
