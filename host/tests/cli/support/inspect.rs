//! Looking into a project's stored runs.

use proptest::test_runner::{Config, RngSeed};

use super::Project;

impl Project {
    /// What the agent said in a trial of the latest run, such as `s:1`.
    pub fn reply(&self, trial: &str) -> String {
        let shown = self.redfirst(&["show", "--json", trial]).exits(0).json();
        let turns = shown["transcript"]["turns"].as_array().unwrap().iter();
        turns
            .flat_map(|turn| turn["replies"].as_array().unwrap())
            .map(|one| one.as_str().unwrap())
            .collect()
    }

    /// Whether any file of the run in that folder holds the text.
    pub fn stores(&self, run: &str, text: &str) -> bool {
        let mut grep = std::process::Command::new("grep");
        let code = grep.args(["-rqF", "--", text]).arg(self.path(run)).status().unwrap().code();
        assert_ne!(code, Some(2));
        code == Some(0)
    }
}

/// The same few cases on every machine.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    }
}

pub fn profiles() -> redfirst_core::suite::AgentProfiles {
    redfirst_agents::AgentRegistry::new(redfirst_agents::programs::BUILT_IN).profiles()
}
