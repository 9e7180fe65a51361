//! Projects for the real agents.

use crate::support::Project;

pub const AGENTS: [&str; 2] = ["claude", "codex"];

/// With these, each scripted request costs $0.003 on either agent.
const CONFIG: &str = "
[agents.claude]
model = 'sonnet'

[agents.codex]
price = {input = 2, output = 10}
";

/// One scenario, `s`, of one trial. `keys` is more YAML: its turns and checks, at least.
pub fn project(keys: &str) -> Project {
    let scenario = format!("trials: 1\ntimeout: 3m\n{keys}");
    Project::bare().with("redfirst.toml", CONFIG).with("scenarios/s.yaml", scenario)
}

pub fn skill_file(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Use this to {name}.\n---\nThe body of {name}.\n")
}
