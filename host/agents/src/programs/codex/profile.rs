//! Codex's abilities and tools.

use redfirst_core::documents::ToolRole::*;
use redfirst_core::suite::Ability::*;
use redfirst_core::suite::{AgentProfile, Provider, SubagentMark};

pub const PROFILE: AgentProfile = AgentProfile {
    id: "Codex",
    name: "codex",
    is_preset: true,
    provider: |_, _| Some(Provider::OpenAi),
    abilities: &[Instructions, Skills, Plugins, Mcp, ReportsCalls, ReportsHooks],
    tools: &[
        ("exec_command", Shell),
        ("write_stdin", BackgroundShell),
        ("apply_patch", Edit),
        ("view_image", ViewImage),
        ("web_search", WebSearch),
        ("spawn_agent", Subagent),
        ("update_plan", Todo),
        ("request_user_input", Question),
        ("request_user_input_async", Question),
    ],
    tools_vary: false,
    other_tools: &[
        ("shell", Shell),
        ("shell_command", Shell),
        ("local_shell", Shell),
        ("wait_agent", SubagentControl),
        ("close_agent", SubagentControl),
        ("resume_agent", SubagentControl),
        ("send_input", SubagentControl),
        ("send_message", SubagentControl),
        ("followup_task", SubagentControl),
        ("interrupt_agent", SubagentControl),
        ("list_agents", SubagentControl),
        ("exec", Other),
        ("wait", Other),
        ("sleep", Other),
        ("send_message_to_user_async", Other),
        ("list_agent_models", Other),
        ("create_goal", Other),
        ("get_goal", Other),
        ("update_goal", Other),
        ("tool_search", Other),
        ("list_mcp_resources", Other),
        ("list_mcp_resource_templates", Other),
        ("read_mcp_resource", Other),
    ],
    subagent_mark: Some(SubagentMark::Header("x-openai-subagent")),
    home_paths: &[".codex"],
    ..AgentProfile::UNKNOWN
};
