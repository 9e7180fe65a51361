//! Claude Code's abilities and tools.

use redfirst_core::documents::ToolRole::*;
use redfirst_core::suite::Ability::*;
use redfirst_core::suite::{AgentProfile, Provider, SubagentMark};

pub const PROFILE: AgentProfile = AgentProfile {
    id: "Claude",
    name: "claude",
    is_preset: true,
    provider: |_, _| Some(Provider::Anthropic),
    abilities: &[Instructions, Skills, Plugins, Mcp, Modes, ReportsCalls, ReportsHooks],
    tools: &[
        ("Bash", Shell),
        ("Monitor", BackgroundShell),
        ("Read", Read),
        ("Glob", Glob),
        ("Grep", Grep),
        ("Edit", Edit),
        ("Write", Write),
        ("NotebookEdit", EditNotebook),
        ("WebSearch", WebSearch),
        ("WebFetch", WebFetch),
        ("Agent", Subagent),
        ("Task", Subagent),
        ("Skill", Skill),
        ("TodoWrite", Todo),
        ("TaskCreate", Todo),
        ("TaskUpdate", Todo),
        ("AskUserQuestion", Question),
    ],
    tools_vary: false,
    other_tools: &[
        ("MultiEdit", MultiEdit),
        ("PowerShell", Shell),
        ("Artifact", Other),
        ("CronCreate", Other),
        ("CronDelete", Other),
        ("CronList", Other),
        ("EnterPlanMode", Other),
        ("EnterWorktree", Other),
        ("ExitPlanMode", Other),
        ("ExitWorktree", Other),
        ("ListAgents", Other),
        ("ListMcpResourcesTool", Other),
        ("LSP", Other),
        ("PushNotification", Other),
        ("ReadMcpResourceTool", Other),
        ("RemoteTrigger", Other),
        ("ReportFindings", Other),
        ("ScheduleWakeup", Other),
        ("SendMessage", Other),
        ("TaskGet", Other),
        ("TaskList", Other),
        ("TaskOutput", Other),
        ("TaskStop", Other),
        ("ToolSearch", Other),
        ("Workflow", Other),
    ],
    subagent_mark: Some(SubagentMark::Header("x-claude-code-agent-id")),
    home_paths: &[".claude", ".claude.json"],
    bypassed_permissions: |args| {
        let sets_mode = args.iter().any(|arg| arg.starts_with("--permission-mode"));
        if sets_mode { &[] } else { &[".claude/settings.json", ".claude/settings.local.json"] }
    },
};
