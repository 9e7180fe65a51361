//! Gemini CLI.

use std::io;

use cap_std::fs::FileType;
use serde_json::{Value, json};

use super::{Dialect, Results, any, overlay, settings};
use crate::agent::access::{VERTEX, value};
use crate::agent::acp::session;
use crate::agent::acp::toolset::{DELEGATE, FETCH, OTHER, SEARCH, SKILL, TODO, Toolset};
use crate::agent::driver::Product;
use crate::agent::home::Folder;
use crate::agent::setup::Setup;
use crate::agent::tools::{READ, SHELL, WRITE};
use crate::model::Lenient;
use crate::net::gateway::CallResult;

const CHAT_BYTES: u64 = 1 << 28;

pub const PRODUCT: Product = Product {
    title: "Gemini CLI",
    program: "gemini",
    npm_package: Some("@google/gemini-cli"),
    config_folder: ".gemini",
    config_variable: None,
    reports_cost: false,
    open: |setup| session::open(setup, &DIALECT),
};

pub const DIALECT: Dialect = Dialect {
    tools: &[
        ("run_shell_command", SHELL),
        ("list_background_processes", SHELL),
        ("read_background_output", SHELL),
        ("read_file", READ),
        ("list_directory", READ),
        ("glob", READ),
        ("grep_search", READ),
        ("write_file", WRITE),
        ("replace", WRITE),
        ("web_fetch", FETCH),
        ("google_web_search", SEARCH),
        ("invoke_agent", DELEGATE),
        ("activate_skill", SKILL),
        ("write_todos", TODO),
        ("update_topic", OTHER),
        ("enter_plan_mode", OTHER),
    ],
    instructions: Some("GEMINI.md"),
    prepare,
    recorded_results: Some(|config| recorded_results(config).unwrap_or_default()),
    ..any::DIALECT
};

fn prepare(setup: &mut Setup<'_>, toolset: Option<&Toolset>) -> io::Result<Vec<String>> {
    let Setup { agent, conversation, config, gateway, .. } = setup;
    // It would start itself a second time, only to raise Node's limit on memory.
    conversation.suggest("GEMINI_CLI_NO_RELAUNCH", "true");
    conversation.suggest("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let is_vertex = gateway.is_none() && value(&conversation.env, VERTEX) == Some("true");
    let login = if is_vertex { "vertex-ai" } else { "gemini-api-key" };
    // Its web tools run at Google, where no sandbox reaches.
    let is_wanted = |(name, job): &&(&str, &str)| {
        toolset.map_or(![FETCH, SEARCH].contains(job), |it| it.has(name))
    };
    let unwanted: Vec<_> =
        DIALECT.tools.iter().filter(|it| !is_wanted(it)).map(|it| it.0).collect();
    let mut all = json!({
        "general": { "enableAutoUpdate": false },
        "privacy": { "usageStatisticsEnabled": false },
        "security": { "auth": { "selectedType": login } },
    });
    overlay(&mut all, settings(&config.read_settings("settings.json")?)?);
    let mut excluded = all["tools"]["exclude"].strings();
    excluded.extend(unwanted.into_iter().map(Into::into));
    overlay(&mut all, json!({ "tools": { "exclude": excluded } }));
    config.write("settings.json", &all.to_string())?;

    let mut args = vec!["--acp".to_owned()];
    if !agent
        .args
        .iter()
        .any(|arg| arg.starts_with("--approval-mode") || ["-y", "--yolo"].contains(&&**arg))
    {
        // In any other mode it refuses to start a sub-agent, and does not ask.
        args.push("--approval-mode=yolo".into());
    }
    args.extend(agent.model.iter().map(|model| format!("--model={model}")));
    Ok(args)
}

/// From the record that it keeps of each chat.
fn recorded_results(config: &Folder) -> io::Result<Results> {
    let mut results = Vec::new();
    for chats in config.open("tmp")?.folders()?.iter().filter_map(|it| it.open("chats").ok()) {
        for name in chats.names(FileType::is_file)? {
            let chat = chats.read_from(&name, 0, CHAT_BYTES)?;
            for message in serde_json::Deserializer::from_slice(&chat)
                .into_iter::<Value>()
                .map_while(Result::ok)
            {
                let result =
                    |call: &Value| CallResult::of(call, &call["result"][0]["functionResponse"]);
                results
                    .extend(message["toolCalls"].items().iter().filter_map(result).map(Into::into));
            }
        }
    }
    Ok(results)
}
