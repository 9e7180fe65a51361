//! Claude Code's arguments, variables and config folder for one trial.

use std::io;
use std::path::Path;

use itertools::Itertools;
use redfirst_core::documents::ToolRole;
use redfirst_core::model::LenientJson;
use redfirst_core::suite::Mode;
use redfirst_sandbox::confine::Launch;
use serde_json::{Value, json};

use super::permissions::{PLAN, QUESTION};
use super::profile::PROFILE;
use super::{debug_log, instructions, shell};
use crate::home::HomeFolder;
use crate::programs::settings;
use crate::setup::Setup;
use crate::{Conversation, tools};

const STREAMING: &str = "-p --input-format stream-json --output-format stream-json --verbose \
                         --replay-user-messages --include-hook-events --forward-subagent-text";

/// Allowed without asking when permissions are not bypassed and the scenario names no tools.
pub const DEFAULT_ALLOWED_TOOLS: &str =
    "Bash,Read,Glob,Grep,Edit,Write,NotebookEdit,Skill,Agent,WebFetch,WebSearch";

/// These run at Anthropic, outside the sandbox, and some act in the user's own account.
const HOSTED_TOOLS: [&str; 5] =
    ["WebSearch", "RemoteTrigger", "Artifact", "Projects", "PushNotification"];

const SETTINGS: [(&str, &str); 8] = [
    // With permissions bypassed, it would tell the model to read and edit through its shell.
    ("CLAUDE_CODE_THRIFTY_SONIC", "0"),
    // Under a subscription, it would load the connectors of the user's claude.ai account.
    ("ENABLE_CLAUDEAI_MCP_SERVERS", "false"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("DISABLE_TELEMETRY", "1"),
    ("DISABLE_ERROR_REPORTING", "1"),
    ("DISABLE_AUTOUPDATER", "1"),
    ("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1"),
    // By default it retries a bad key or a rate limit for three minutes.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
];

pub fn prepare(setup: &mut Setup<'_>) -> io::Result<Launch> {
    let (rules, system_prompt) = (rules(setup), instructions::install(setup)?);
    let Setup { agent, conversation, staged, config, mocks, .. } = setup;
    SETTINGS.iter().for_each(|(name, value)| conversation.set_env_default(name, value));
    if let Some(temp) = conversation.env.get("TMPDIR").cloned() {
        // On macOS it ignores TMPDIR, and writes under /tmp.
        conversation.set_env_default("CLAUDE_CODE_TMPDIR", &temp);
    }

    // The user's arguments come first, since `program` may be a launcher such as `npx`.
    let theirs = &agent.args;
    let given = |flag: &str| theirs.iter().any(|arg| arg.split('=').next() == Some(flag));
    let mut args = theirs.clone();
    args.extend(STREAMING.split(' ').map(str::to_owned));
    if rules.as_ref().is_some_and(Vec::is_empty) {
        args.push("--strict-mcp-config".into());
    }
    let mut option = |flag: &str, value: &str| args.extend([flag.into(), value.into()]);
    if let Some(model) = &agent.model {
        option("--model", model);
    }
    if let Some(budget) = conversation.budget {
        // It refuses a budget of zero.
        option("--max-budget-usd", &budget.max(1e-6).to_string());
    }
    if let Some(most) = conversation.max_requests {
        option("--max-turns", &most.to_string());
    }
    if let Some(rules) = &rules {
        let mut names = tool_names(rules);
        names.extend(conversation.answers_questions().then_some(QUESTION));
        names.extend(conversation.answers_plans().then_some(PLAN));
        option("--tools", &names.join(","));
    }
    // A hosted tool is wanted if `tools` or the agent's `args` name it.
    let written = theirs.iter().chain(rules.iter().flatten());
    let named = written.flat_map(|text| text.split([',', '=', '('])).map(str::trim).collect_vec();
    let hosted = HOSTED_TOOLS.into_iter().filter(|tool| !named.contains(tool)).collect_vec();
    if !hosted.is_empty() {
        option("--disallowedTools", &hosted.join(","));
    }
    // A rule such as `Bash(git *)` means nothing once permissions are bypassed.
    let narrowed = rules.iter().flatten().any(|rule| rule.contains('('));
    if conversation.answers_questions() {
        option("--permission-prompt-tool", "stdio");
    }
    if !mocks.is_empty() {
        option("--mcp-config", &json!({ "mcpServers": mocks }).to_string());
    }
    if conversation.mode == Some(Mode::OwnPermissions) {
        // It ignores `allow` rules in a folder that has not been trusted.
        let trusted = |folder: &Path| {
            (folder.to_string_lossy().into_owned(), json!({ "hasTrustDialogAccepted": true }))
        };
        let projects: Value = conversation.trial_folders().map(trusted).collect();
        config.write(".claude.json", &json!({ "projects": projects }).to_string())?;
    } else if conversation.mode == Some(Mode::Plan) {
        option("--permission-mode", "plan");
        if narrowed && let Some(rules) = rules {
            option("--allowedTools", &rules.join(","));
        }
    } else if !given("--permission-mode") && !given("--dangerously-skip-permissions") {
        if conversation.is_confined() && !narrowed {
            // No other mode lets the agent edit under `.claude/`.
            option("--permission-mode", "bypassPermissions");
        } else {
            option("--permission-mode", if narrowed { "dontAsk" } else { "acceptEdits" });
            let mut allowed = rules.unwrap_or_else(|| vec![DEFAULT_ALLOWED_TOOLS.into()]);
            allowed.extend(mocks.keys().map(|name| tools::server_prefix(name) + "*"));
            option("--allowedTools", &allowed.join(","));
        }
    }
    for plugin in &staged.plugins {
        option("--plugin-dir", &plugin.path.to_string_lossy());
    }
    if let Some(file) = system_prompt {
        option("--append-system-prompt-file", &file.to_string_lossy());
    }
    option("--debug-file", &config.path.join(debug_log::FILE).to_string_lossy());
    write_settings(conversation, config)?;
    shell::install(setup)?;
    Ok(setup.launch(args))
}

/// The scenario's `tools` in Claude Code's terms: names, and rules such as `Bash(git *)`.
pub fn rules(Setup { conversation, staged, profiles, .. }: &Setup<'_>) -> Option<Vec<String>> {
    let skill = staged.may_have_skills().then_some("Skill");
    let rules = conversation.tools?.iter().map(String::as_str).chain(skill).flat_map(|tool| {
        let foreign = if PROFILE.role(tool).is_none() { tools::role(tool, profiles) } else { None };
        match (foreign, foreign.and_then(ToolRole::neutral_name)) {
            (_, Some(neutral)) => {
                basic_tools().filter(|it| it.1 == neutral).map(|it| it.0).collect()
            }
            (Some(ToolRole::WebSearch), _) => vec!["WebSearch"],
            _ => vec![tool],
        }
    });
    Some(rules.unique().map(Into::into).collect())
}

/// The tools that `shell`, `read` and `write` grant, each with its neutral name.
pub fn basic_tools() -> impl Iterator<Item = (&'static str, &'static str)> {
    let basic = PROFILE.tools.iter().filter(|it| it.1 != ToolRole::BackgroundShell);
    basic.filter_map(|(name, role)| Some((*name, role.neutral_name()?)))
}

pub fn tool_names(rules: &[String]) -> Vec<&str> {
    rules.iter().filter_map(|rule| rule.split('(').next()).dedup().collect()
}

/// Claude Code reads instruction files from every parent folder, even above the repository, so
/// those are excluded. The setting goes in a file because the user's own `--settings` would replace
/// ours.
fn write_settings(conversation: &Conversation<'_>, config: &HomeFolder) -> io::Result<()> {
    let mut settings = settings::parse(&config.read_settings("settings.json")?)?;
    if conversation.is_confined() && settings.get("skipWebFetchPreflight").is_none() {
        // Before each fetch it would ask api.anthropic.com, which is closed behind a gateway.
        settings["skipWebFetchPreflight"] = true.into();
    }
    if conversation.mode == Some(Mode::Plan) {
        // Auto mode would ask a model whether each command is safe. We decide that by rule.
        settings["disableAutoMode"] = "disable".into();
    }
    let parents = conversation.cwd.ancestors().skip(conversation.trial_folders().count().max(1));
    let patterns = parents.flat_map(|folder| {
        let literal = folder.to_string_lossy().replace(|c| "*[]{}()!+@|\\".contains(c), "?");
        ["*.md", ".claude/**"].map(|files| format!("{}/{files}", literal.trim_end_matches('/')))
    });
    let excludes = settings["claudeMdExcludes"].strings().into_iter().chain(patterns);
    settings["claudeMdExcludes"] = excludes.collect();
    config.write("settings.json", &settings.to_string()).map(drop)
}
