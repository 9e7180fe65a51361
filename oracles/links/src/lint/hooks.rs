//! Claude Code's hooks, in a project's settings or in a plugin.

use serde_json::Value;

use super::json::{Bom, is_text};
use super::mentions;
use super::parts::{GEMINI_MANIFEST, Owner};
use super::report::Page;

const EVENTS: &str = "PreToolUse PostToolUse PostToolUseFailure PostToolBatch Notification \
    UserPromptSubmit UserPromptExpansion SessionStart SessionEnd Stop StopFailure Interrupt \
    SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch PostModelSwitch \
    PermissionRequest PermissionDenied Setup TeammateIdle TaskCreated TaskCompleted Elicitation \
    ElicitationResult ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded CwdChanged \
    FileChanged DirectoryAdded MessageDisplay PreSkillShellCommand";

/// A malformed hook for one of these costs the whole file or plugin.
const GUARDS: [&str; 3] = ["PreToolUse", "PermissionRequest", "PreSkillShellCommand"];

/// Each type of hook, with the fields that it must have.
const TYPES: [(&str, &[&str]); 5] = [
    ("command", &["command"]),
    ("prompt", &["prompt"]),
    ("agent", &["prompt"]),
    ("http", &["url"]),
    ("mcp_tool", &["server", "tool"]),
];

fn is_event(name: &str) -> bool {
    EVENTS.split_whitespace().any(|event| event == name)
}

pub fn file(page: &mut Page, owner: &Owner) {
    let (bom, effect) = match owner {
        Owner::Project(_) => (Bom::Accepted, "Claude Code ignores the whole file"),
        Owner::Plugin(_) => (Bom::Refused, "Claude Code runs none of its hooks"),
        Owner::Unknown(_) => (Bom::Accepted, "none of its hooks can run"),
    };
    let Some(settings) = page.object(bom, effect) else { return };
    // Cursor and others have a file of this name, in another form.
    if matches!(owner, Owner::Unknown(_)) && !page.text.contains("CLAUDE_PLUGIN_ROOT") {
        return;
    }
    let mut keys = settings.as_object().into_iter().flatten().map(|(key, _)| key);
    if let Some(event) = keys.find(|key| is_event(key)) {
        page.fault_at(
            event,
            format!("`{event}` is not under `hooks`, so Claude Code never runs it"),
        );
    }
    let rules = ["allow", "ask", "deny"].into_iter().filter(|_| matches!(owner, Owner::Project(_)));
    for key in rules.filter(|key| settings["permissions"][key].is_string()) {
        page.fault_at(key, format!("`permissions.{key}` is not a list, so {effect}"));
    }
    events(page, &settings["hooks"], owner);
}

pub fn events(page: &mut Page, hooks: &Value, owner: &Owner) {
    let everything = match owner {
        Owner::Project(_) => "Claude Code ignores the whole file",
        _ => "Claude Code drops the whole plugin",
    };
    if hooks.as_array().is_some_and(|groups| !groups.is_empty()) {
        page.fault_at(
            "hooks",
            format!("`hooks` is a list and not a table of events, so {everything}"),
        );
    }
    for (event, groups) in hooks.as_object().into_iter().flatten() {
        if !is_event(event) {
            unknown_event(page, event, owner);
            continue;
        }
        let effect =
            if GUARDS.contains(&&**event) { everything } else { "Claude Code never runs it" };
        let hooks = groups.as_array().into_iter().flatten().flat_map(|it| it["hooks"].as_array());
        for hook in hooks.flatten().filter(|hook| hook["type"] == "command") {
            mentions::shell_command(page, hook["command"].as_str().unwrap_or_default(), owner);
        }
        if let Err(problem) = check_groups(groups) {
            page.fault_at(event, format!("a `{event}` hook {problem}, so {effect}"));
        }
    }
}

/// The list of events grows, so only a near miss is certain.
fn unknown_event(page: &mut Page, event: &str, owner: &Owner) {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let is_near =
        |known: &&str| strsim::osa_distance(&plain(known), &plain(event)) <= known.len() / 6;
    let is_shared = matches!(owner, Owner::Plugin(root) if page.tree.has(root, GEMINI_MANIFEST));
    match EVENTS.split_whitespace().find(is_near) {
        Some(meant) => page.fault_at(
            event,
            format!("Claude Code has no event `{event}`, so it never runs this; write `{meant}`"),
        ),
        None if is_shared || !event.starts_with(char::is_uppercase) => {}
        None => page.warn(
            page.line_of(event),
            format!("`{event}` is not an event that Claude Code is known to have"),
        ),
    }
}

fn check_groups(groups: &Value) -> Result<(), String> {
    for group in groups.as_array().ok_or("is not in a list")? {
        if group.get("matcher").is_some_and(|matcher| !matcher.is_string()) {
            return Err("has a `matcher` that is not text".into());
        }
        for hook in group["hooks"].as_array().ok_or("is not inside a `hooks` list")? {
            let kind = hook["type"].as_str().ok_or("has no `type`")?;
            let known = TYPES.iter().find(|it| it.0 == kind);
            let (_, fields) = known.ok_or(format!("has the unknown type `{kind}`"))?;
            if let Some(field) = fields.iter().find(|field| !is_text(&hook[**field])) {
                return Err(format!("has no `{field}`"));
            }
            if hook.get("timeout").is_some_and(|it| it.as_f64().is_none_or(|it| it <= 0.0)) {
                return Err("has a `timeout` that is not a number above 0".into());
            }
        }
    }
    Ok(())
}
