//! The `assert.sh` beside a Markdown scenario, as a `run` check.

use std::path::Path;

use super::discover::ASSERT_SCRIPT;
use crate::diagnostic::{Diagnostic, Place, mistake};
use crate::files::{read_prefix, strip_bom};
use crate::shell::quoted;
use crate::suite::{Check, Node};

pub fn script_check(root: &Path, path: &str, most_bytes: u64) -> Result<Check, Diagnostic> {
    let place = Place::file(path);
    let bytes = read_prefix(&root.join(path), most_bytes).map_err(|error| {
        let mistake = mistake!("cannot read {path}: {error}").at(&place);
        mistake.remedy("make it a readable file, or remove it")
    })?;
    // Bash takes any bytes, and decodes none.
    let text = String::from_utf8_lossy(&bytes);
    if let Some((fault, remedy)) = fault(strip_bom(&text)) {
        let place = Place { line: 1, ..place };
        return Err(mistake!("{path} {fault}").at(&place).remedy(remedy));
    }
    let command = if strip_bom(&text) != text || text.contains("\r\n") || text.ends_with('\r') {
        run_clean_copy(path)
    } else {
        format!("bash \"$REDFIRST_SCENARIO/{ASSERT_SCRIPT}\"")
    };
    let run = Check::new("run", Node::text(command, &place));
    Ok(Check { name: Some(ASSERT_SCRIPT.into()), ..run })
}

pub fn is_script(check: &Check) -> bool {
    Path::new(&*check.place.file).ends_with(ASSERT_SCRIPT)
}

fn fault(text: &str) -> Option<(&'static str, &'static str)> {
    let only_sets_options =
        |line: &str| line.starts_with("set -") && !line.contains([';', '&', '|']);
    let does_nothing =
        |line: &str| line.is_empty() || line.starts_with('#') || only_sets_options(line);
    if text.lines().next().is_some_and(|line| line.contains('\0')) {
        Some((
            "is not text that bash can read; it may be UTF-16",
            "save it with the UTF-8 encoding",
        ))
    } else if text.trim_end().contains('\r') && !text.trim_end().contains('\n') {
        Some(("has CR line ends, so bash would take it for one line", "save it with LF line ends"))
    } else if text.lines().map(str::trim).all(does_nothing) {
        Some((
            "holds no command, so it could never fail",
            "write what must hold, or remove the file",
        ))
    } else {
        None
    }
}

/// Runs a copy of the script without its BOM and CRs. Bash would fail each line that has one, `set
/// -e` included, and carry on. The scenario files are copied too, so that paths from `$0` still
/// lead to them. `command -p` bypasses stubs.
fn run_clean_copy(path: &str) -> String {
    let (up, path) = ("/..".repeat(path.matches('/').count()), quoted(path));
    [
        r#"copy=$(command -p mktemp -d "${TMPDIR:-/tmp}/assert.XXXXXX")"#,
        &format!(r#"command -p cp -R "$REDFIRST_SCENARIO{up}/." "$copy""#),
        r#"command -p chmod -R u+w "$copy""#,
        &format!(r#"script="$copy"/{path}"#),
        r#"command -p rm "$script""#,
        &format!(
            r#"LC_ALL=C command -p sed "$(printf '1s/^\357\273\277//;s/\r*$//')" "$REDFIRST_SCENARIO/{ASSERT_SCRIPT}" > "$script""#
        ),
        r#"bash "$script""#,
    ]
    .join(" && ")
}
