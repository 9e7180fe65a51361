//! The names that mean the same tool on every agent.

pub const SHELL: &str = "shell";
pub const READ: &str = "read";
pub const WRITE: &str = "write";

pub const CLAUDE: [(&str, &[&str]); 3] = [
    (SHELL, &["Bash"]),
    (READ, &["Read", "Glob", "Grep"]),
    (WRITE, &["Edit", "Write", "NotebookEdit"]),
];

/// Claude Code's tools for a neutral name.
pub fn claude_tools(neutral: &str) -> Option<&'static [&'static str]> {
    CLAUDE.iter().find(|(name, _)| *name == neutral).map(|(_, tools)| *tools)
}

/// The neutral name of a tool of any agent.
pub fn neutral(tool: &str) -> Option<&'static str> {
    match tool {
        "exec_command" | "shell_command" | "local_shell" | "write_stdin" | "Monitor" => Some(SHELL),
        "apply_patch" | "MultiEdit" => Some(WRITE),
        "view_image" => Some(READ),
        // Those of Gemini CLI, OpenCode and Copilot CLI.
        "run_shell_command" | "bash" | "write_bash" => Some(SHELL),
        "read_file" | "read_many_files" | "list_directory" | "grep_search" => Some(READ),
        "glob" | "grep" | "rg" | "view" => Some(READ),
        "write_file" | "replace" | "edit" | "create" => Some(WRITE),
        _ => CLAUDE
            .iter()
            .find(|(name, tools)| *name == tool || tools.contains(&tool))
            .map(|(name, _)| *name),
    }
}

pub fn neutral_names(tool: &str) -> Vec<String> {
    neutral(tool).map(str::to_owned).into_iter().collect()
}

/// How the names of an MCP server's tools start.
pub fn server_prefix(server: &str) -> String {
    let is_foreign = |one: char| !one.is_ascii_alphanumeric() && one != '-';
    format!("mcp__{}__", server.replace(is_foreign, "_"))
}
