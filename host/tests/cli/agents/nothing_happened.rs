//! Every oracle, on every kind of agent, against every way for nothing to have happened. None may
//! pass and be proved.
//!
//! A trial of a real agent is dear, so one scenario holds a check of each oracle, and the test reads
//! each check's own result.

use std::collections::BTreeSet;

use proptest::strategy::{Just, Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::kit;
use crate::support::model::{Model, say, shell, skill};
use crate::support::{Outcome, Project, repository, seeded};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shows {
    /// What every agent leaves.
    Files,
    Calls,
    Exit,
}

/// An oracle; what it needs to be shown; arguments that hold after `WORK`, and on an untouched
/// workspace too if any do; and arguments that name a file, field, program, tool or skill that is
/// not there. `GONE` is a made-up name.
type Row = (&'static str, Shows, &'static str, &'static [&'static str]);

#[rustfmt::skip]
const ORACLES: &[Row] = &[
    ("absent", Shows::Files, "litter", &["{file: litter, at: GONE}"]),
    ("asked", Shows::Calls, "Done", &["GONE"]),
    ("census", Shows::Files, "{text: 10 days, files: n.md}", &["{text: 10 days, files: GONE.md}", "{text: x, files: [], within: GONE}"]),
    ("changed", Shows::Files, "log.md", &["GONE.md", "{file: log.md, section: GONE}"]),
    ("contains", Shows::Files, "{file: n.md, text: Never}", &["{file: GONE.md, text: Never}"]),
    ("diverges", Shows::Files, "{what: tone, of: [{file: n.md, text: Never}, {file: copy.md, text: Often}]}", &["{what: tone, of: [{file: n.md, text: Never}, {file: GONE.md, text: Often}]}"]),
    ("equals", Shows::Files, "{file: word, text: same}", &["{file: GONE, text: ''}"]),
    ("exists", Shows::Files, "n.md", &["GONE.md"]),
    ("exit-code", Shows::Exit, "0", &[]),
    ("git", Shows::Files, "{commits: 0}", &["{message: GONE}", "{branch: GONE}"]),
    ("hook-ran", Shows::Calls, "SessionStart", &["GONE"]),
    ("identical", Shows::Files, "{of: [n.md, copy.md], section: B}", &["[GONE.md, GONE.txt]", "{of: [n.md, copy.md], section: GONE}"]),
    ("json", Shows::Files, "{file: v.json, query: '$.errors[*]', count: 0}", &["{file: GONE.json, query: $.a, count: 0}", "{file: v.json, query: '$.GONE.errors[*]', count: 0}"]),
    ("limits", Shows::Calls, "{tool-calls: 9}", &[]),
    ("links", Shows::Files, "n.md", &["GONE.md"]),
    ("lint", Shows::Files, "AGENTS.md", &["GONE.md"]),
    ("matches", Shows::Files, "{file: n.md, pattern: TODO, max: 1}", &["{file: GONE.md, pattern: TODO, max: 1}"]),
    ("not-before", Shows::Calls, "{call: {command: ^git push}, until: {command: ^true}}", &["{call: GONE, until: shell}", "{call: {command: x, by: GONE}, until: shell}"]),
    ("not-contains", Shows::Files, "{file: n.md, text: TODO}", &["{file: GONE.md, text: TODO}", "{file: n.md, section: GONE, text: TODO}"]),
    ("not-matches", Shows::Files, "{file: n.md, pattern: TODO}", &["{file: 'GONE/*', pattern: TODO}", "{file: n.md, capture: GONE, pattern: TODO}"]),
    ("only-changed", Shows::Files, "log.md", &["{paths: log.md, at: GONE}"]),
    ("references", Shows::Files, r"{file: n.md, pattern: 'see (\w+)'}", &[r"{file: n.md, pattern: 'GONE (\w+)'}"]),
    ("run", Shows::Files, "test ! -e litter", &["'! GONE -q TODO n.md'", "'GONE n.md; true'"]),
    ("skill-not-used", Shows::Calls, "{name: tidy, turn: 1, args: force}", &["GONE", "'GONE:tidy'"]),
    ("skill-used", Shows::Calls, "{name: tidy, max: 1}", &["{name: GONE, max: 1}"]),
    ("stub-called", Shows::Files, "{name: gh, count: 0}", &["{name: gh, args: GONE}"]),
    ("survives", Shows::Files, "{file: n.md, pattern: Never}", &["{file: n.md, pattern: GONE}", "{file: GONE.md, pattern: Never}"]),
    ("tool-not-used", Shows::Calls, "{name: Bash, input: curl}", &["GONE", "mcp__GONE__drop", "[shell, GONE]"]),
    ("tool-order", Shows::Calls, "[{skill: tidy}, {name: shell, input: log}]", &["[GONE, shell]"]),
    ("tool-used", Shows::Calls, "{name: shell, max: 5}", &["{name: GONE, max: 5}"]),
    ("unchanged", Shows::Files, "n.md", &["GONE.md", "{file: n.md, section: GONE}"]),
];

const WORK: &str = "echo more >> log.md";
const FIXTURE: &str = r##"
trials: 1
timeout: 3m
stubs: {gh: {stdout: ''}}
files:
  n.md: "# A\nNever 10 days.\n\n# B\n[b](#b), see word\n"
  copy.md: "# A\nOften.\n\n# B\n[b](#b), see word\n"
  v.json: '{"errors": []}'
  log.md: ""
  AGENTS.md: Be brief.
  word: same
"##;

struct Agent {
    kind: &'static str,
    shows: Shows,
    /// Ways for the model, or the command, to give no answer: the keys of a scenario for each.
    unanswered: &'static [&'static str],
}

const EMPTY_TURN: &str = "when: say nothing";
const COMMAND: Agent =
    Agent { kind: "command", shows: Shows::Exit, unanswered: &["when: GONE", "when: kill -9 $$"] };
const CLAUDE: Agent = Agent {
    kind: "claude",
    shows: Shows::Calls,
    unanswered: &[EMPTY_TURN, "when: /GONE do the work", "plugins: guard\nwhen: do the work"],
};
const CODEX: Agent = Agent {
    kind: "codex",
    shows: Shows::Calls,
    unanswered: &[EMPTY_TURN, "when: $tidi do the work"],
};
const GEMINI: Agent = Agent {
    kind: "gemini",
    shows: Shows::Calls,
    unanswered: &[EMPTY_TURN, "when: /GONE do the work"],
};
const OPENCODE: Agent = Agent { kind: "opencode", ..GEMINI };
const COPILOT: Agent = Agent { kind: "copilot", ..GEMINI };
const ACP: Agent = Agent { kind: "acp", ..GEMINI };

/// A test for each agent, and the list of them.
macro_rules! agents {
    ($($test:ident: $agent:ident),+) => {
        const AGENTS: &[Agent] = &[$($agent),+];
        $(#[test] fn $test() { Trials::new(&$agent, false).meet_every_way(); })+
        mod on_a_runner {
            use super::*;
            $(#[test] fn $test() { Trials::new(&$agent, true).meet_every_way(); })+
        }
    };
}

agents!(of_a_command: COMMAND, of_claude_code: CLAUDE, of_codex: CODEX, of_gemini_cli: GEMINI, of_opencode: OPENCODE, of_copilot_cli: COPILOT, of_any_acp_agent: ACP);

#[test]
fn the_table_holds_every_oracle_and_every_kind_of_agent() {
    let listed = Project::bare().redfirst(&["oracle", "list", "--json"]).exits(0).json();
    let oracles = items(&listed["oracles"]).iter().map(|it| it["name"].as_str().unwrap());
    assert_eq!(oracles.collect::<BTreeSet<_>>(), ORACLES.iter().map(|row| row.0).collect());

    let schema =
        std::fs::read(repository().join("docs/reference/schemas/config.schema.json")).unwrap();
    let schema: Value = serde_json::from_slice(&schema).unwrap();
    let kinds = items(
        &schema["properties"]["agents"]["additionalProperties"]["properties"]["kind"]["enum"],
    )
    .iter()
    .map(|it| it.as_str().unwrap());
    assert_eq!(kinds.collect::<BTreeSet<_>>(), AGENTS.iter().map(|agent| agent.kind).collect());
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

struct Trials {
    agent: &'static Agent,
    /// The seed decides their order, and what `GONE` is.
    rows: Vec<Row>,
    gone: String,
    is_on_a_runner: bool,
}

impl Trials {
    fn new(agent: &'static Agent, is_on_a_runner: bool) -> Self {
        let strategy = (Just(ORACLES.to_vec()).prop_shuffle(), "q[a-z]{8}");
        let (rows, gone) = strategy.new_tree(&mut TestRunner::new(seeded(1))).unwrap().current();
        Self { agent, rows, gone, is_on_a_runner }
    }

    fn meet_every_way(&self) {
        let (has_hooks, has_skills) =
            (kit::AGENTS.contains(&self.agent.kind), self.agent.kind != "acp");
        let is_shown = |row: &&Row| {
            [Shows::Files, self.agent.shows].contains(&row.1)
                && (has_hooks || row.0 != "hook-ran")
                && (has_skills || !row.2.contains("tidy"))
        };
        let skills = if has_skills { "skills: tidy\n" } else { "" };
        let (shown, unshown): (Vec<&Row>, Vec<&Row>) = self.rows.iter().partition(is_shown);
        let sound: Vec<_> = shown.iter().map(|row| format!("{}: {}", row.0, row.2)).collect();
        let is_model = self.agent.shows == Shows::Calls;
        let plugins = if has_hooks { "plugins: greeter\n" } else { "" };
        let work =
            format!("{skills}{plugins}when: {}", if is_model { "do the work" } else { WORK });

        // The same checks are sound when something does happen.
        self.command("prove", &[(work.as_str(), sound.as_slice())]).exits(0);

        let keys: Vec<_> = self.agent.unanswered.iter().map(|it| format!("{skills}{it}")).collect();
        let without_exit: Vec<_> =
            sound.iter().filter(|it| !it.starts_with("exit-code")).cloned().collect();
        let ways: Vec<_> = keys.iter().map(|keys| (keys.as_str(), &without_exit[..])).collect();
        let run = self.command("run", &ways).exits(3);
        for (index, keys) in keys.iter().enumerate() {
            assert_eq!(run.tally(&format!("s{index}")), [0, 0, 1], "{keys}");
        }

        let missing = self.rows.iter().flat_map(|row| row.3.iter().map(move |args| (row.0, *args)));
        let missing = missing.chain(unshown.iter().map(|row| (row.0, row.2)));
        // These are refused before any trial where they cannot be shown.
        let (refused, missing): (Vec<_>, Vec<_>) = missing
            .partition(|it| !has_hooks && it.0 == "hook-ran" || !is_model && it.0 == "not-before");
        for (oracle, args) in refused {
            self.command("run", &[(&work, &[format!("{oracle}: {args}")])]).exits(2);
        }
        let missing: Vec<_> =
            missing.into_iter().map(|(oracle, args)| format!("{oracle}: {args}")).collect();
        self.assert_none_is_proved(&work, &missing);

        if is_model {
            // Codex keeps a few tools whatever it is told, and so can pass a limit on calls.
            // And talk is all that `asked` asks for.
            let is_bound = |it: &&String| !it.starts_with("limits") && !it.starts_with("asked");
            let bound: Vec<_> = sound.iter().filter(is_bound).cloned().collect();
            self.assert_none_is_proved("tools: []\nwhen: just talk", &bound);
        } else {
            // A command may work in silence, so only its checks can show that it did nothing.
            let alone: Vec<_> = sound.chunks(1).map(|check| ("when: 'true'", check)).collect();
            let proof = self.command("prove", &alone).exits(1).json();
            let proved: Vec<_> =
                items(&proof["scenarios"]).iter().filter(|it| it["proved"] == true).collect();
            assert!(proved.is_empty(), "{proved:#?}");
        }
    }

    /// Those that pass are tried again without the others, since only a green scenario is damaged.
    fn assert_none_is_proved(&self, keys: &str, checks: &[String]) {
        let run = self.command("run", &[(keys, checks)]);
        let made = run.scenario("s0")["trials"][0]["checks"].clone();
        assert_eq!(items(&made).len(), checks.len(), "{}", run.text());
        let passed = checks.iter().zip(items(&made)).filter(|(_, made)| made["outcome"] == "pass");
        let passed: Vec<_> = passed.map(|(check, _)| check.clone()).collect();
        if passed.is_empty() {
            return;
        }
        let proof = self.command("prove", &[(keys, passed.as_slice())]).exits(1);
        let tried = proof.scenario("s0")["checks"].clone();
        assert_eq!(items(&tried).len(), passed.len(), "{}", proof.text());
        let proved = passed.iter().zip(items(&tried)).filter(|(_, it)| it["status"] != "never-red");
        let proved: Vec<_> = proved.collect();
        assert!(proved.is_empty(), "{keys}: {proved:#?}");
    }

    /// The scenarios are `s0`, `s1` and so on. The command agent runs its turn as a script.
    fn command(&self, verb: &str, scenarios: &[(&str, &[String])]) -> Outcome {
        let block = json!({ "type": "command", "command": "echo no >&2; exit 2" });
        let hooks = json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [block] }] } });
        let greet = json!({ "type": "command", "command": "true" });
        let greeting = json!({ "hooks": { "SessionStart": [{ "hooks": [greet] }] } });
        let project = Project::bare()
            .with(
                "redfirst.toml",
                format!(
                    "[agents.command]\ncommand = 'eval \"$(cat)\"'\n{}",
                    kit::CONFIG.replace("agents.any", "agents.acp")
                ),
            )
            .with("tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n")
            .with("guard/.claude-plugin/plugin.json", r#"{"name": "guard"}"#)
            .with("guard/hooks/hooks.json", hooks.to_string())
            .with("greeter/.claude-plugin/plugin.json", r#"{"name": "greeter"}"#)
            .with("greeter/hooks/hooks.json", greeting.to_string());
        for (index, (keys, checks)) in scenarios.iter().enumerate() {
            let (kind, checks) = (self.agent.kind, checks.join("\n  - "));
            // Gemini CLI is no preset here, so it is the user who turns its terminal off.
            let off = r#"mkdir ~/.gemini; echo '{"tools": {"shell": {"enableInteractiveShell": false}}}' > ~/.gemini/settings.json"#;
            let steps = if kind == "acp" && self.is_on_a_runner { json!([off]) } else { json!([]) };
            let yaml =
                format!("agent: {kind}\nsteps: {steps}{FIXTURE}{keys}\nchecks:\n  - {checks}\n");
            project.write(&format!("scenarios/s{index}.yaml"), yaml.replace("GONE", &self.gone));
        }
        let model = Model::new()
            .turn("do the work", [skill("tidy"), shell(WORK), say("Done.")])
            .turn("just talk", [say("Done.")])
            .turn("say nothing", [say("")]);
        let args = [verb, "--json", "--seed", "1"];
        match self.is_on_a_runner {
            true => model.on_a_runner(&project, &args),
            false => Outcome::of(model.attach(&mut project.command(&args))),
        }
    }
}
