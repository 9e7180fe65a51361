//! Copilot CLI. With a provider's key it needs no GitHub account.

use std::io;

use regex::regex;
use serde_json::{Map, json};

use super::{Dialect, any};
use crate::agent::access::{COPILOT_ROUTES, value};
use crate::agent::acp::session;
use crate::agent::acp::toolset::{DELEGATE, FETCH, OTHER, SEARCH, SKILL, Toolset};
use crate::agent::driver::Product;
use crate::agent::setup::Setup;
use crate::agent::tools::{READ, SHELL, WRITE};
use crate::suite::Provider;

pub const PRODUCT: Product = Product {
    title: "Copilot CLI",
    program: "copilot",
    npm_package: Some("@github/copilot"),
    config_folder: ".copilot",
    config_variable: Some("COPILOT_HOME"),
    reports_cost: false,
    open: |setup| session::open(setup, &DIALECT),
};

pub const DIALECT: Dialect = Dialect {
    tools: &[
        ("bash", SHELL),
        ("read_bash", SHELL),
        ("stop_bash", SHELL),
        ("list_bash", SHELL),
        ("view", READ),
        ("glob", READ),
        ("grep", READ),
        ("rg", READ),
        ("create", WRITE),
        ("edit", WRITE),
        ("apply_patch", WRITE),
        ("web_fetch", FETCH),
        ("web_search", SEARCH),
        ("task", DELEGATE),
        ("read_agent", DELEGATE),
        ("write_agent", DELEGATE),
        ("list_agents", DELEGATE),
        ("skill", SKILL),
        ("sql", OTHER),
    ],
    instructions: Some("copilot-instructions.md"),
    prepare,
    takes_servers: false,
    notices: &["Error: ", "Warning: ", "Info: "],
    ..any::DIALECT
};

fn prepare(setup: &mut Setup<'_>, toolset: Option<&Toolset>) -> io::Result<Vec<String>> {
    use_own_key(setup);
    let Setup { agent, conversation, config, mocks, .. } = setup;
    agent.model.as_ref().inspect(|model| conversation.set("COPILOT_MODEL", model));
    // This also makes it trust the workspace's own settings.
    conversation.suggest("COPILOT_ALLOW_ALL", "true");
    // Its built-in servers act in the user's own account at GitHub.
    let mut args =
        Vec::from(["--acp", "--no-auto-update", "--disable-builtin-mcps"].map(String::from));
    let is_wanted = |(name, job): &&(&str, &str)| toolset.map_or(*job != SEARCH, |it| it.has(name));
    let unwanted: Vec<_> =
        DIALECT.tools.iter().filter(|it| !is_wanted(it)).map(|it| it.0).collect();
    if toolset.is_some() || !conversation.env.contains_key("COPILOT_OFFLINE") {
        args.push(format!("--excluded-tools={}", unwanted.join(",")));
    }
    if !mocks.is_empty() {
        let mut servers: Map<_, _> = mocks.clone();
        servers.values_mut().for_each(|server| server["tools"] = json!(["*"]));
        let file = config.write("mocks.json", &json!({ "mcpServers": servers }).to_string())?;
        args.push(format!("--additional-mcp-config=@{}", file.display()));
    }
    Ok(args)
}

fn use_own_key(Setup { agent, conversation, gateway, .. }: &mut Setup<'_>) {
    let env = conversation.env.clone();
    let goes_elsewhere =
        gateway.is_none() && COPILOT_ROUTES.iter().any(|it| value(&env, it).is_some());
    let Some(provider) = agent.provider().filter(|_| !goes_elsewhere) else { return };
    let Some(key) = value(&env, provider.key_variable()) else { return };
    // With a key of one's own it has no default model.
    let (kind, usual_model) = match provider {
        Provider::Anthropic => ("anthropic", "claude-sonnet-4-6"),
        _ => ("openai", "gpt-5.4"),
    };
    let base = value(&env, provider.base_url_variable()).unwrap_or(provider.usual_base_url());
    conversation.set("COPILOT_PROVIDER_TYPE", kind);
    conversation.set("COPILOT_PROVIDER_BASE_URL", base);
    conversation.set("COPILOT_PROVIDER_API_KEY", key);
    conversation.suggest("COPILOT_OFFLINE", "true");
    conversation.suggest("COPILOT_MODEL", usual_model);
    let model = agent.model.as_deref().unwrap_or(&conversation.env["COPILOT_MODEL"]);
    if regex!(r"^gpt-[5-9]").is_match(model) {
        conversation.suggest("COPILOT_PROVIDER_WIRE_API", "responses");
    }
}
