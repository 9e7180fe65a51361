//! The files that a page links to, and the scripts that a command runs.

use redfirst_oracle::FileKind;
use redfirst_oracle::select::resolve_path;

use super::parts::Owner;
use super::report::Page;
use super::tree::split;
use crate::document::Document;
use crate::links::{address, is_external};

const INTERPRETERS: [&str; 14] = [
    "bash", "sh", "zsh", "node", "bun", "deno", "tsx", "python", "python3", "ruby", "perl", "uv",
    "npx", "bunx",
];

/// Whether this is a path of the project, and not a placeholder or a place on the user's machine.
pub fn is_plain_path(path: &str) -> bool {
    !path.is_empty()
        && !path.starts_with(['/', '~'])
        && !path.contains(['{', '}', '$', '<', '>', '*', '[', '\\'])
}

/// An agent tries a link from the project's root too, so either will do.
pub fn links(page: &mut Page) {
    let folder = split(&page.real).0.to_owned();
    for link in Document::parse(&page.text).links {
        let path = address(&link.target);
        let has_extension = split(&path).1.rsplit_once('.').is_some_and(|(stem, extension)| {
            !stem.is_empty()
                && !extension.is_empty()
                && extension.chars().all(char::is_alphanumeric)
        });
        let is_file = has_extension || path.starts_with("./") || path.starts_with("../");
        let is_address = path.starts_with("www.") || path.contains('@');
        if !link.is_plain
            || is_address
            || is_external(&link.target)
            || !is_file
            || !is_plain_path(&path)
        {
            continue;
        }
        let is_at_root = resolve_path("", &path).is_some() && !page.tree.lacks("", &path);
        if page.tree.lacks(&folder, &path) && !is_at_root {
            page.fault(link.line, format!("it links to {}, which does not exist", link.target));
        }
    }
}

/// Checks the program of a shell command, or the script that it gives an interpreter.
pub fn shell_command(page: &mut Page, command: &str, owner: &Owner) {
    // A command with a fallback expects that the script may be missing.
    if let Some(words) = shlex::split(command).filter(|_| !command.contains("||")) {
        let words: Vec<_> = words.iter().map(|word| word.trim_end_matches(';')).collect();
        let words = match (&words[..], owner) {
            (
                ["cd", "$CLAUDE_PROJECT_DIR" | "${CLAUDE_PROJECT_DIR}", "&&", rest @ ..],
                Owner::Project(_),
            ) => rest,
            (words, _) => words,
        };
        program(page, command, words, owner);
    }
}

/// `written` is the text whose line a finding gets.
pub fn program(page: &mut Page, written: &str, words: &[&str], owner: &Owner) {
    let Some((first, arguments)) = words.split_first() else { return };
    let is_interpreted = INTERPRETERS.contains(&split(first).1);
    let script = match arguments {
        _ if !is_interpreted => first,
        // These flags take the code itself, or the name of a module.
        ["-c" | "-e" | "-m" | "-p", ..] => return,
        _ => {
            let is_passed_over = |it: &&&str| it.starts_with('-') || matches!(**it, "run" | "tsx");
            let Some(script) = arguments.iter().find(|it| !is_passed_over(it)) else { return };
            script
        }
    };
    let (root, variable) = match owner {
        Owner::Project(root) => (root, "CLAUDE_PROJECT_DIR"),
        Owner::Plugin(root) | Owner::Unknown(root) => (root, "CLAUDE_PLUGIN_ROOT"),
    };
    let prefixes = [format!("${{{variable}}}/"), format!("${variable}/")];
    let rooted = prefixes.iter().find_map(|prefix| script.strip_prefix(prefix));
    let is_relative = script.starts_with("./")
        || script.starts_with(".claude/")
        || script.contains('/')
            && [".py", ".sh", ".js", ".mjs", ".ts"].iter().any(|it| script.ends_with(it));
    let relative = (is_relative && matches!(owner, Owner::Project(_))).then_some(*script);
    let path =
        rooted.or(relative).filter(|it| is_plain_path(it) && !it.contains([';', '|', '&', ')']));
    let Some(path) = path else { return };
    let real = resolve_path(root, path).and_then(|path| page.tree.real(&path));
    if page.tree.lacks(root, path) {
        page.fault_at(written, format!("it runs {path}, which does not exist"));
    } else if !is_interpreted && real.is_some_and(|it| page.tree.files[&it] == FileKind::File) {
        page.fault_at(written, format!("it runs {path}, which is not executable; `chmod +x` it"));
    }
}
