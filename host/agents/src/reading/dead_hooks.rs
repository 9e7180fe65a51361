//! Whether a hook itself is broken. One that ran and chose its exit code is not, whatever the code.
//! It may be passing on a linter's or a test's output, so only the edges of stderr are matched.

use std::sync::LazyLock;

use redfirst_core::documents::ToolCall;
use redfirst_core::model::LenientJson;
use regex::{Regex, regex};

use super::hooks::{BLOCK, HookExit};

static NEVER_STARTED: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        r".*[Pp]ython[\d.]*: (can't open file|can't find '__main__'|No module named)",
        r"\S*sh(: \d+|:\d+|: line \d+)?: (cannot open|Can't open|can't open input file)",
        r"\S*sh(: \d+|: line \d+)?: .*: (not found|command not found|Permission denied)",
        r"\S*sh(: line \d+)?: .*: No such file or directory",
        r"\S*/sh: (eval: )?(1: Syntax error|-c: line \d+: )",
        r"\S*awk: .*(cannot|can't) open",
        r"Can't open perl script|Could not open input file|\S*ruby: No such file",
        r"(?i-u:error): (Failed to spawn|Module not found|Script not found)",
        r"Error occurred while executing hook command",
    ];
    Regex::new(&format!("^({})", ways.join("|"))).expect("a valid regex")
});

pub fn is_dead(exit: &HookExit<'_>, calls: &[ToolCall]) -> bool {
    let crashed = [
        regex!(r#"^(Traceback \(most recent call last\)|  File ".*", line \d+)"#),
        regex!(r"\nNode\.js v[\d.]+\s*$|\(LoadError\)|^npm (error|ERR!)"),
    ];
    match exit.code {
        Some(0) => false,
        None | Some(126 | 127) => true,
        _ if NEVER_STARTED.is_match(exit.stderr) => true,
        Some(code) => match unparsable_file(exit.stderr) {
            // `bash -n` says the same of the agent's script as bash does of the hook's own.
            Some(file) => !is_named_by(calls, file),
            None => code != BLOCK && crashed.iter().any(|way| way.is_match(exit.stderr)),
        },
    }
}

/// The file in which an interpreter found a syntax error. Empty for code that is in no file.
fn unparsable_file(stderr: &str) -> Option<&str> {
    // A shell runs a script up to its mistake, so the complaint comes last.
    let shells = [
        regex!(r"(?:^|\n)(?:.*: \d+: )?([^\n]*?)(?:: \d+)?: Syntax error: .*\s*$"),
        regex!(
            r"(?x) (?:^|\n) ([^\n]*?) (?::\ line\ \d+)? :\x20
              (?:syntax\ error(?::\ unexpected\ end|\ near\ |\ in\ cond)|unexpected\ EOF\ while) .*
              (?:\n.*:\ line\ \d+:\ .*)* \s*$"
        ),
        regex!(r"(?:^|\n)([^\n:]*):\d+: (?:parse error|unmatched ).*\s*$"),
    ];
    let others = [
        regex!(r#"^  File "(.*)", line \d+\n(?:.*\n){0,3}(?:Syntax|Indentation|Tab)Error: "#),
        regex!(r"^(.*):\d+\n(?:.*\n){1,4}SyntaxError: (?s:.*)\n    at "),
    ];
    let found = shells.into_iter().chain(others).find_map(|way| way.captures(stderr))?;
    let file = found.get(1)?.as_str().rsplit('/').next()?;
    let is_inline = regex!(r"^(\w{0,2}sh|\(?eval\)?|<string>|\[eval\])$|: (-c|eval)$");
    Some(if is_inline.is_match(file) { "" } else { file })
}

fn is_named_by(calls: &[ToolCall], file: &str) -> bool {
    let is_edge = |one: Option<char>| !one.is_some_and(|it| it.is_alphanumeric() || it == '_');
    let names = |text: &str| {
        text.match_indices(file).any(|(at, _)| {
            is_edge(text[..at].chars().next_back())
                && is_edge(text[at + file.len()..].chars().next())
        })
    };
    !file.is_empty() && calls.iter().flat_map(|call| call.input.all_texts()).any(names)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn dies(stderr: &str, command: &str) -> bool {
        let call = ToolCall { input: json!({ "command": command }), ..ToolCall::default() };
        is_dead(&HookExit { code: Some(BLOCK), stdout: "", stderr }, &[call])
    }

    #[test]
    fn a_syntax_error_is_the_hooks_own_unless_the_agent_worked_on_that_file() {
        for stderr in [
            "/a b/job.x: 3: Syntax error: end of file unexpected (expecting \"fi\")\n",
            "sh: 3: ./job.x: Syntax error: Unterminated quoted string\n",
            "/a b/job.x: line 3: syntax error: unexpected end of file\n",
            "checking\njob.x: line 2: syntax error near unexpected token `fi'\njob.x: line 2: `fi'\n",
            "./job.x: line 1: unexpected EOF while looking for matching `\"'\n",
            "./job.x:3: parse error near `\\n'\n",
            "  File \"/a/job.x\", line 1\n    def f(:\n          ^\nSyntaxError: invalid syntax\n",
            "/a/job.x:1\nlet x = (;\n         ^\n\nSyntaxError: Unexpected token ';'\n    at wrapSafe\n",
        ] {
            assert!(dies(stderr, "touch oldjob.x"), "{stderr}");
            assert!(!dies(stderr, "echo if > bin/job.x"), "{stderr}");
        }
    }

    #[test]
    fn a_syntax_error_in_the_command_itself_is_always_its_own() {
        for stderr in [
            "sh: 1: eval: Syntax error: end of file unexpected\n",
            "bash: -c: line 2: syntax error: unexpected end of file\n",
            "/bin/bash: eval: line 2: syntax error: unexpected end of file\n",
            "(eval):1: parse error near `then'\n",
        ] {
            assert!(dies(stderr, "sh -c 'eval bash: -c'"), "{stderr}");
        }
    }

    #[test]
    fn a_complaint_that_the_hook_chose_is_no_death() {
        for stderr in [
            "",
            "not on this branch\n",
            "Blocked: syntax error in the query\n",
            "a.sh: line 3: syntax error: unexpected end of file\n1 file failed the check\n",
            "Traceback (most recent call last):\nAssertionError\n",
        ] {
            assert!(!dies(stderr, "ls"), "{stderr}");
        }
    }
}
