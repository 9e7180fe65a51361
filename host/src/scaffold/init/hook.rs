//! The pre-push hook.

use std::path::Path;
use std::process::Command;

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::shell::quoted;
use redfirst_sandbox::workspace::git_output;

const TEMPLATE: &str = include_str!("../templates/pre-push");

/// Returns the hook's path, absolute or from the project's root, and its script. Fails outside a
/// git repository, or if a different pre-push hook is installed.
pub fn plan_hook(root: &Path) -> Result<(String, String), Diagnostic> {
    let path = format!("{}/pre-push", rev_parse(root, &["--git-path", "hooks"])?);
    let prefix = rev_parse(root, &["--show-prefix"])?;
    let project = quoted(format!("./{prefix}").trim_end_matches('/'));
    let program = std::env::current_exe().unwrap_or_else(|_| "redfirst".into());
    let script = TEMPLATE.replace("@PROGRAM@", &quoted(&program.to_string_lossy()));
    let script = script.replacen("@PROJECT@", &project, 1);
    let is_ours = |found: String| found.contains(&format!("\nproject={project}\n"));
    let target = root.join(&path);
    if target.symlink_metadata().is_ok() && !std::fs::read_to_string(target).is_ok_and(is_ours) {
        return Err(mistake!("{path} already exists, and was left as it is").remedy(format!(
            "add this line to it: redfirst -C {project} check || [ \"$REDFIRST_RED_FIRST\" = 1 ] || exit 1"
        )));
    }
    Ok((path, script))
}

/// Asks git, which takes `core.hooksPath` and linked work trees into account.
fn rev_parse(root: &Path, args: &[&str]) -> Result<String, Diagnostic> {
    let answer = git_output(Command::new("git").arg("rev-parse").args(args).current_dir(root));
    answer.map_err(|said| {
        mistake!("the hook needs a git repository; git said: {said}")
            .remedy("run `git init` first, or leave out `--hook`")
    })
}
