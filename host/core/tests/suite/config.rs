//! What `redfirst.toml` means.

use redfirst_core::suite::{AgentKind, Config};

use crate::support::Project;

fn project(config: &str) -> Project {
    Project::new().with("redfirst.toml", config)
}

fn config(text: &str) -> Config {
    project(text).loads().config
}

#[test]
fn only_presets_exist_without_being_declared() {
    assert!(config("").agents.keys().eq(["claude", "codex"]));
    project("default-agent = 'acp'").is_refused(&["no agent named `acp`"]);
}

#[test]
fn an_agents_kind_comes_from_its_keys_or_else_its_name() {
    let agents = config(
        "[agents]\nclaude.model = 'm'\ncodex.command = 'cat'\nmine = {kind = 'ACP', program = 'p'}",
    )
    .agents;
    assert_eq!(agents["claude"].kind.profile().name, "claude");
    assert_eq!(agents["codex"].kind, AgentKind::Command("cat".into()));
    assert_eq!(agents["mine"].kind.profile().name, "acp");
    project("agents.mine.kind = 'acp'").is_refused(&["no `program`"]);
    project("agents.mine.kind = 'codx'").is_refused(&["did you mean `codex`?"]);
    project("agents.claude.gateway = 'openai'").is_refused(&["does not call the API"]);
}

#[test]
fn sizes_take_decimal_and_binary_units() {
    let limit = |size: &str| {
        let suite = project(&format!("limits.output-bytes = '{size}'")).load().ok()?;
        Some(suite.config.limits.output_bytes)
    };
    assert_eq!(["12", "12 B", "1.5kb", "2 MiB"].map(limit), [12, 12, 1500, 2 << 20].map(Some));
    assert_eq!(["0", "-1", "1 ib", "MiB", "1e18"].map(limit), [None; 5]);
}
