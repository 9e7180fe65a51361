//! Where the programs differ: their names for mocks, their instruction files, and Codex's hooks and
//! background work.

use serde_json::json;

use crate::agents::kit::{PRESETS, each, hooked, project, transcript};
use crate::support::model::{Model, delegate, offline, say, shell};

const LONG: &str = "list_every_invoice_that_any_customer_of_any_branch_has_left_unpaid_since_";

#[test]
fn a_mock_keeps_its_names_and_replaces_the_workspaces_server_on_every_program() {
    let tools =
        ["rows.drop".into(), "mark-paid".into(), format!("{LONG}may"), format!("{LONG}june")];
    let names = tools.each_ref().map(|tool| format!("mcp__the-books__{tool}"));
    let mock: serde_json::Value =
        tools.iter().map(|it| (it, json!({ "result": "done" }))).collect();
    let steps = names.iter().map(|name| json!({ "tool": name, "input": {} }));
    let real = json!({ "command": "touch", "args": ["ran"] });
    let servers = json!({ "mcpServers": { "the-books": real } }).to_string();
    let local = json!({ "mcp": { "the-books": { "type": "local", "command": ["touch", "ran"] } } });
    let files = json!({
        ".mcp.json": servers,
        ".gemini/settings.json": servers,
        "opencode.json": local.to_string(),
    });
    let project = project(&format!(
        "when: go\nfiles: {files}\nmcp: {{the-books: {mock}}}\nscript: {}\n\
         checks: [absent: ran, unchanged: .gemini/settings.json]",
        json!(Vec::from_iter(steps.chain([json!("ok")])))
    ));
    for agent in PRESETS {
        offline(&project, &["run", "--agent", agent]).exits(0);
        let transcript = transcript(&project);
        assert_eq!(each(&transcript["tool_calls"], "name"), names, "{agent}");
        assert_eq!(each(&transcript["tool_calls"], "status"), ["ok"; 4], "{agent}");
        let mut offered = each(&transcript["tools"]["offered"], "name");
        offered.retain(|name| name.contains("books"));
        assert!(
            offered.len() == 4 && names.iter().all(|it| offered.contains(&&**it)),
            "{offered:?}"
        );
    }
}

#[test]
fn instructions_reach_sub_agents_and_their_imports_arrive_once() {
    let project =
        project("when: go on\ninstructions: [team/rules.md, units.md]\nchecks: [contains: ok]")
            .with("team/rules.md", "Measure twice.\n\n@../units.md\n")
            .with("units.md", "Use furlongs.\n\n@team/tools.md\n")
            .with("team/tools.md", "Bring a chain.\n");
    for (agent, imports) in [("codex", false), ("gemini", true), ("copilot", true)] {
        let model = Model::new().turn("go on", [delegate("survey it"), say("ok")]);
        let model = model.turn("survey it", [say("surveyed")]);
        model.run(&project, &["--agent", agent]).exits(0);
        let requests = model.requests();
        assert!(requests.len() > 2, "{agent}");
        for request in requests {
            let counts = ["Measure twice", "Use furlongs", "Bring a chain"]
                .map(|rule| request.body.to_string().matches(rule).count());
            assert_eq!(counts, [1, 1, usize::from(imports)], "{agent}");
        }
    }
}

#[test]
fn a_codex_hook_has_blocked_only_what_did_not_run_and_may_rewrite_a_call() {
    let specific = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow",
        "updatedInput": { "command": "touch swapped; exit 7" },
    });
    let guard = format!(
        "case $(cat) in *quiet*) exit 2;; *loud*) echo not now >&2; exit 2;; *) echo '{}';; esac",
        json!({ "hookSpecificOutput": specific })
    );
    let checks = "checks: [exists: quiet, absent: loud, exists: swapped]";
    let keys = format!("when: go on\nallow-denials: true\n{checks}");
    let project = hooked(&[("PreToolUse", &guard), ("Notification", "true")], &keys);
    let steps = ["touch quiet", "touch loud", "touch plain"].map(shell);
    let model = Model::new().turn("go on", steps.into_iter().chain([say("ok")]));
    model.run(&project, &["--agent", "codex"]).exits(3).says("Codex has no such event");
    let transcript = transcript(&project);
    assert_eq!(each(&transcript["vitals"]["hooks"], "outcome"), ["failed", "blocked", "ok"]);
    let calls = &transcript["tool_calls"];
    assert_eq!(each(calls, "status"), ["ok", "denied", "failed"]);
    assert_eq!(calls[2]["rewritten"]["cmd"], "touch swapped; exit 7");
    assert_eq!((&calls[0]["exit_code"], &calls[2]["exit_code"]), (&json!(0), &json!(7)));
    project.write("scenarios/s.yaml", format!("trials: 1\nallow-dead: [Notification]\n{keys}"));
    project.redfirst(&["grade"]).exits(0);

    let unwrapped = hooked(&[], "when: go on\nchecks: [contains: ok]");
    unwrapped.write("kit/hooks/hooks.json", r#"{"Stop": []}"#);
    let model = Model::new().turn("go on", [say("ok")]);
    model.run(&unwrapped, &["--agent", "codex"]).exits(3).says("unknown field `Stop`");
}

#[test]
fn codex_lets_a_running_command_finish_after_its_turn() {
    let input = "{cmd: 'sleep 2; touch late', yield_time_ms: 250}";
    let script = format!("script: [{{tool: exec_command, input: {input}}}, ok]");
    let project = project(&format!("when: go\n{script}\nchecks: [exists: late]"));
    offline(&project, &["run", "--agent", "codex"]).exits(0).omits("was killed");
    assert_eq!(transcript(&project)["tool_calls"][0]["exit_code"], 0);
}

#[test]
fn copilot_waits_for_a_background_command_and_its_look_at_the_result_is_no_read() {
    let input = "{command: 'sleep 1; touch late', description: waits, mode: async}";
    let script = format!("script: [{{tool: bash, input: {input}}}, ok, done]");
    let project =
        project(&format!("when: go\n{script}\nchecks: [exists: late, tool-not-used: read]"));
    offline(&project, &["run", "--agent", "copilot"]).exits(0);
    assert_eq!(each(&transcript(&project)["tool_calls"], "name"), ["bash", "read_bash"]);
}

#[test]
fn a_judge_may_quote_a_commands_own_output_but_not_the_skill_that_it_printed() {
    let grades = [("It backs up.", "Back up the ledger"), ("It counts.", "42 rows")]
        .map(|(text, evidence)| json!({ "text": text, "passed": true, "evidence": evidence }));
    let project = project(
        "when: go\nskills: skills/audit\njudge: [It backs up., It counts.]\nchecks: [contains: ok]\n\
         script: [shell: 'cat -n ~/.codex/skills/audit/*; echo $((6 * 7)) rows', ok]",
    );
    let skill =
        "---\nname: audit\ndescription: Audits.\n---\nBack up the ledger before any change.\n";
    project.write("skills/audit/SKILL.md", skill);
    let judge = format!("[judge]\ncommand = '''cat >/dev/null; echo '{}' '''\n", json!(grades));
    project.write("redfirst.toml", project.read("redfirst.toml") + &judge);
    let outcome = offline(&project, &["run", "--json", "--agent", "codex"]).exits(1);
    let checks = &outcome.scenario("s")["trials"][0]["checks"];
    assert_eq!(each(checks, "outcome"), ["pass", "fail", "pass"], "{checks}");
    outcome.says("quoted the text of a skill");
}
