//! `doctor` starts the real agents.

use serde_json::Value;

use crate::agents::kit::PRESETS;
use crate::support::model::Model;
use crate::support::{Outcome, Project};

#[test]
fn doctor_starts_each_agent_without_its_model_and_quotes_one_that_fails() {
    let config = "[agents.bad-claude]\nkind = 'claude'\nargs = ['--permission-mode', 'no-such-mode']\n\
                  [agents.bad-codex]\nkind = 'codex'\nargs = ['--no-such-flag']";
    let (project, model) = (Project::bare().with("redfirst.toml", config), Model::new());
    let report =
        Outcome::of(model.attach(&mut project.command(&["doctor", "--json"]))).exits(0).json();
    let problem = |name: &str| {
        let agent =
            report["agents"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        assert!(agent["version"].is_string(), "{agent}");
        agent["problem"].clone()
    };
    assert_eq!(PRESETS.map(problem), [const { Value::Null }; 5]);
    for (name, word) in [("bad-claude", "no-such-mode"), ("bad-codex", "no-such-flag")] {
        let problem = problem(name).to_string();
        assert!(problem.contains("does not start") && problem.contains(word), "{problem}");
    }
    assert!(model.requests().is_empty());
}
