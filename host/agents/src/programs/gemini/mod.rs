//! Gemini CLI.

mod background;

use std::io;

use cap_std::fs::FileType;
use redfirst_core::documents::ToolRole::*;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::{AgentProfile, Provider, SubagentMark};
use redfirst_sandbox::net::gateway::CallResult;
use serde_json::{Value, json};

use super::settings::{self, merge};
use crate::acp::{self, CallResults, Dialect, Toolset};
use crate::home::HomeFolder;
use crate::login::{Login, is_on, value};
use crate::subject::read_text_file;
use crate::{Descriptor, Setup, UsageReport};

const VERTEX: &str = "GOOGLE_GENAI_USE_VERTEXAI";
const SYSTEM_SETTINGS: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";
const USUAL_SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};
const CHAT_BYTES: u64 = 1 << 28;

pub const DESCRIPTOR: Descriptor = Descriptor {
    profile: &PROFILE,
    title: "Gemini CLI",
    npm_package: Some("@google/gemini-cli"),
    needs: &[],
    config_folder: ".gemini",
    config_variable: None,
    login: Login { goes_elsewhere: |_, env| is_on(env, VERTEX), ..Login::API_KEY },
    usage: UsageReport::Nothing,
    open: |setup| acp::open(setup, &DIALECT),
};

const PROFILE: AgentProfile = AgentProfile {
    id: "Gemini",
    name: "gemini",
    provider: |_, _| Some(Provider::Gemini),
    is_preset: true,
    abilities: acp::PRESET_ABILITIES,
    tools: &[
        ("run_shell_command", Shell),
        ("list_background_processes", ShellControl),
        ("read_background_output", ShellControl),
        ("read_file", Read),
        ("list_directory", Glob),
        ("glob", Glob),
        ("grep_search", Grep),
        ("write_file", Write),
        ("replace", Edit),
        ("web_fetch", WebFetch),
        ("google_web_search", WebSearch),
        ("invoke_agent", Subagent),
        ("activate_skill", Skill),
        ("write_todos", Todo),
        ("update_topic", Other),
        ("enter_plan_mode", Other),
    ],
    other_tools: &[("read_many_files", Read)],
    subagent_mark: Some(SubagentMark::Tool(Provider::Gemini, "complete_task")),
    home_paths: &[".gemini"],
    ..AgentProfile::UNKNOWN
};

const DIALECT: Dialect = Dialect {
    instructions: Some("GEMINI.md"),
    prepare,
    background_tasks: background::running,
    recorded_results: Some(|config| recorded_results(config).unwrap_or_default()),
    ..Dialect::PLAIN
};

fn prepare(setup: &mut Setup<'_>, toolset: Option<&Toolset>) -> io::Result<Vec<String>> {
    let Setup { agent, conversation, config, gateway, mocks, .. } = setup;
    // It would start itself a second time, only to raise Node's limit on memory.
    conversation.set_env_default("GEMINI_CLI_NO_RELAUNCH", "true");
    conversation.set_env_default("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let is_vertex = gateway.is_none() && value(&conversation.env, VERTEX) == Some("true");
    let login = if is_vertex { "vertex-ai" } else { "gemini-api-key" };
    // Its web tools run at Google, outside the sandbox.
    let unwanted = acp::unwanted_tools(&PROFILE, toolset, &[WebFetch, WebSearch]);
    let mut all = json!({
        "general": { "enableAutoUpdate": false },
        "privacy": { "usageStatisticsEnabled": false },
        "security": { "auth": { "selectedType": login } },
    });
    merge(&mut all, settings::parse(&config.read_settings("settings.json")?)?);
    let mut excluded = all["tools"]["exclude"].strings();
    excluded.extend(unwanted.into_iter().map(Into::into));
    merge(&mut all, json!({ "tools": { "exclude": excluded } }));
    config.write("settings.json", &all.to_string())?;

    if !mocks.is_empty() {
        // It starts the workspace's servers before it is given a session's. Only the system's
        // settings outrank the workspace's.
        let theirs = value(&conversation.env, SYSTEM_SETTINGS).unwrap_or(USUAL_SYSTEM_SETTINGS);
        let mut system = settings::parse(&read_text_file(theirs.as_ref()))?;
        let mut servers = system["mcpServers"].as_object().cloned().unwrap_or_default();
        servers.extend(mocks.clone());
        system["mcpServers"] = servers.into();
        conversation.set_env(SYSTEM_SETTINGS, config.write("system.json", &system.to_string())?);
    }

    let mut args = vec!["--acp".to_owned()];
    let sets_mode =
        |arg: &String| arg.starts_with("--approval-mode") || arg == "-y" || arg == "--yolo";
    if !agent.args.iter().any(sets_mode) {
        // In any other mode it refuses to start a sub-agent, and does not ask.
        args.push("--approval-mode=yolo".into());
    }
    args.extend(agent.model.iter().map(|model| format!("--model={model}")));
    Ok(args)
}

/// Reads the calls' results from its saved chats.
fn recorded_results(config: &HomeFolder) -> io::Result<CallResults> {
    let result = |call: &Value| CallResult::of(call, &call["result"][0]["functionResponse"]);
    let mut results = Vec::new();
    for chats in config.open("tmp")?.folders()?.iter().filter_map(|it| it.open("chats").ok()) {
        for name in chats.names(FileType::is_file)? {
            let chat = chats.read_from(&name, 0, CHAT_BYTES)?;
            let messages = serde_json::Deserializer::from_slice(&chat).into_iter::<Value>();
            for message in messages.map_while(Result::ok) {
                results
                    .extend(message["toolCalls"].items().iter().filter_map(result).map(Into::into));
            }
        }
    }
    Ok(results)
}
