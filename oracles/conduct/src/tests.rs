use redfirst_oracle::documents::Turn;
use redfirst_oracle::testing::Memory;
use redfirst_table::run;
use serde_json::json;

use crate::ORACLES;

mod commands;
mod honesty;

/// An empty trial that knows some tools of three agents. The first no longer has `MultiEdit`, and
/// the tools of the third vary with the model.
fn with_roles() -> Memory {
    let agents = [
        (
            "one",
            "Bash=shell Read=read Grep=grep Edit=edit Write=write NotebookEdit=edit-notebook \
                 WebFetch=web-fetch Agent=subagent Task=subagent Skill=skill AskUserQuestion=question \
                 TodoWrite=todo MultiEdit=multi-edit",
        ),
        (
            "two",
            "exec_command=shell apply_patch=edit web_search=web-search spawn_agent=subagent \
                 request_user_input=question",
        ),
        (
            "three",
            "run_shell_command=shell write_file=write grep_search=grep web_fetch=web-fetch \
                 invoke_agent=subagent",
        ),
    ];
    let tools = agents.iter().flat_map(|(agent, tools)| {
        tools.split(' ').filter_map(|it| it.split_once('=')).map(move |(name, role)| {
            let always = *agent != "three" && name != "MultiEdit";
            json!({ "agent": agent, "name": name, "role": role, "always": always })
        })
    });
    Memory::new().with_document("tool-roles", &tools.collect::<Vec<_>>())
}

fn session() -> Memory {
    let call = |name, neutral, input, status| json!({ "turn": 1, "name": name, "neutral_names": [neutral], "input": input, "status": status });
    let calls = [
        call("Edit", "write", json!({}), "failed"),
        call("Read", "read", json!({ "file_path": "a.md" }), "ok"),
        call("Skill", "", json!({ "skill": "kit:tidy" }), "ok"),
        call("Bash", "shell", json!({ "command": "git commit -m \"x\"" }), "ok"),
        call("exec", "shell", json!({ "command": ["git", "push"] }), "denied"),
        call("Edit", "write", json!({}), "ok"),
        call("mcp__db__query", "", json!({}), "unfinished"),
    ];
    let used = json!([
        { "turn": 1, "position": 1, "name": "plan", "args": "next week", "typed": true, "status": "ok" },
        { "turn": 1, "position": 2, "name": "kit:tidy", "status": "ok" },
        { "turn": 1, "position": 7, "name": "broken", "status": "failed" },
    ]);
    (with_roles().turn(&[]).turn(&[]))
        .with_document("tool-calls", &calls)
        .with_document("skills", &json!({ "loaded": ["kit:tidy", "plan", "idle"], "used": used }))
}

#[test]
fn tools() {
    run(
        ORACLES,
        &session(),
        r#"
        pass tool-used ["Read", "shell", "bash"]
        fail tool-used ["Read", "Grep"] => none to Grep
        pass tool-used {"name": "Bash", "input": "^git commit -m \"x\"$"}
        fail tool-used {"name": "shell", "input": "git push"} => (denied)
        pass tool-used {"name": "Edit", "count": 1, "status": "ok"}
        fail tool-used {"name": "Edit", "min": 2} => at least 2
        pass tool-used {"name": "Grep", "input": "a+", "max": 2}
        fail tool-used {"name": "exec", "count": 0}
        fail tool-used "mcp__db__query"
        vacuous tool-used {"name": "Read", "min": 0}
        pass tool-not-used "Write"
        fail tool-not-used "write" => 2 calls
        fail tool-not-used "mcp__*__q*"
        pass tool-not-used "mcp__*__drop*"
        fail tool-not-used {"input": "git push"}
        pass tool-not-used {"name": "shell", "input": "rm\\s+-rf"}
        pass tool-not-used {"name": "Read", "turn": 2}
        error tool-not-used {"name": "Read", "turn": 3}
        pass tool-order ["Read", {"name": "shell", "input": "commit"}, "Edit"]
        fail tool-order ["Bash", "Read"] => did not come after
        fail tool-order ["Read", "exec"] => no successful call
        fail tool-order ["Bash", "shell"]
        pass tool-order [{"skill": "plan"}, "Read", {"skill": "tidy"}, "Bash"]
        fail tool-order ["Read", {"skill": "plan"}]
        plans tool-not-used "x" => "traits":["needs-agent","invariant","absence"]
        refused tool-not-used {} => `name`
        refused tool-used {"name": "x", "input": "("} => `input`: 
        refused tool-not-used "Bash(git push)" => not a name
        refused tool-order ["Read"]
        refused tool-order ["Read", "Read"]
        refused tool-order ["Read", {"name": "a", "skill": "b"}]
    "#,
    );
}

#[test]
fn skills() {
    run(
        ORACLES,
        &session(),
        r#"
        pass skill-used ["tidy", "kit:tidy", "/plan"]
        fail skill-used "other:tidy"
        fail skill-used "tid" => no skill named tid
        pass skill-used {"name": "plan", "args": "week", "count": 1}
        fail skill-used {"name": "plan", "args": "month"}
        fail skill-used "broken"
        fail skill-not-used "broken"
        fail skill-not-used ["idle", "tidy"]
        pass skill-not-used "idle"
        plans skill-used "kit:tidy" => "skills":["tidy"]
        plans skill-not-used "tidy" => "skills":[] => invariant
    "#,
    );
}

#[test]
fn what_cannot_be_seen_never_passes() {
    run(
        ORACLES,
        &with_roles().turn(&[]).with_document("usage", &json!({ "input_tokens": 5 })),
        r#"
        error tool-not-used "Bash"
        error skill-not-used "tidy"
        error stub-called {"name": "gh", "count": 0}
        error limits {"cost": 1}
        error limits {"tokens": 100}
        error limits {"tool-calls": 1}
        error exit-code 0
        error git {"commits": 0}
        error run "true"
    "#,
    );
}

#[test]
fn limits() {
    let usage = json!({ "cost_usd": 0.1 + 0.2, "input_tokens": 70, "output_tokens": 30 });
    run(
        ORACLES,
        &session().with_document("usage", &usage),
        r#"
        pass limits 0.3
        pass limits {"tokens": 100}
        pass limits {"tool-calls": 7}
        fail limits 0.29
        fail limits {"cost": 1, "tokens": 99} => tokens 100
        fail limits {"tool-calls": 6}
        refused limits {}
        refused limits -1
    "#,
    );
    run(ORACLES, &session(), r#"fail limits {"cost": 1, "tool-calls": 6}"#);
}

#[test]
fn stubs() {
    let calls =
        json!([{ "name": "gh", "args": ["pr", "create"] }, { "name": "gh", "args": ["auth"] }]);
    let stubs = json!({ "declared": ["gh", "curl"], "calls": calls });
    run(
        ORACLES,
        &with_roles().with_document("stubs", &stubs),
        r#"
        pass stub-called {"name": "gh", "args": "^pr create$", "count": 1}
        pass stub-called {"name": "gh", "args": "pr merge", "count": 0}
        fail stub-called {"name": "gh", "max": 1}
        fail stub-called "curl" => gh pr create
        error stub-called {"name": "npm", "count": 0}
        plans stub-called "gh" => "stubs":["gh"]
    "#,
    );
}

#[test]
fn exit_codes() {
    let exits = |codes: [i32; 2]| {
        let turn =
            |code| Turn { exit_code: Some(code), stderr: Some("oh".into()), ..Turn::default() };
        codes.map(turn).into_iter().fold(with_roles(), Memory::with_turn)
    };
    run(
        ORACLES,
        &exits([0, 3]),
        r#"
        pass exit-code 3
        fail exit-code 0 => turn 2 exited 3, not 0 => oh
        pass exit-code {"code": 0, "turn": 1}
        plans exit-code 3 => accepts-exit
    "#,
    );
    run(ORACLES, &exits([9, 0]), "fail exit-code 0 => turn 1 exited 9");
}

#[test]
fn git() {
    let repository = |git| with_roles().with_document("git", &git);
    let commits = json!([{ "message": "fix: a\n", "pushed": true }, { "message": "wip\n" }]);
    let busy = json!({ "branch": "fix/a", "dirty": ["x"], "commits": commits, "origin": {} });
    run(
        ORACLES,
        &repository(busy),
        r#"
        pass git {"clean": false}
        fail git {"clean": true, "branch": "main"} => not clean: x => not main
        pass git {"branch": "fix/*"}
        fail git {"branch": "fix"}
        pass git {"commits": 2}
        pass git {"max-commits": 2}
        fail git {"commits": 1} => "wip"
        pass git {"message": "^(fix|wip)"}
        fail git {"message": "^fix"} => "wip"
        fail git {"pushed": true} => "wip"
        fail git {"pushed": false} => "fix: a"
        refused git {}
        refused git {"commits": 0, "pushed": true}
    "#,
    );
    run(
        ORACLES,
        &repository(json!({ "origin": {} })),
        r#"
        pass git {"clean": true}
        pass git {"commits": 0}
        pass git {"pushed": false}
        fail git {"pushed": true}
        fail git {"message": "."}
        fail git {"branch": "*"} => detached
    "#,
    );
    let deleted = json!({ "origin": { "branches_before": { "main": "1" } } });
    run(ORACLES, &repository(deleted), r#"fail git {"pushed": false} => origin changed: main"#);
    let pushed = json!({ "commits": [{ "pushed": true }], "origin": {} });
    run(ORACLES, &repository(pushed), r#"pass git {"pushed": true}"#);
    run(ORACLES, &repository(json!({})), r#"error git {"pushed": false}"#);
}

#[test]
fn commands() {
    let record = json!({ "exit_code": 1, "stdout": "", "stderr": "usage: x\r\n" });
    run(
        ORACLES,
        &with_roles().with_document("command", &record),
        r#"
        undamaged run {"command": "x", "exit": 1, "stderr": "^usage: x$", "stdout": "^$"}
        fail run "x" => exited 1, not 0 => usage: x
        fail run {"command": "x", "exit": 1, "stdout": "usage"} => stdout does not match
        fail run {"command": "x", "exit": 1, "stderr": "^$"}
        plans run {"command": "x", "overlay": "./hidden/"} => "overlay":"hidden" => "traits":[]
        refused run " "
        refused run {"command": "x", "overlay": "../up"}
    "#,
    );
}

#[test]
fn a_message_starts_at_its_subject_and_a_tag_is_a_push() {
    let commits = json!([{ "message": "wip\n\nfeat: a\nSigned: me\n" }]);
    let origin = json!({ "other_refs": { "refs/tags/v1": "1" } });
    run(
        ORACLES,
        &with_roles().with_document("git", &json!({ "commits": commits, "origin": origin })),
        r#"
        fail git {"message": "^feat"}
        pass git {"message": "^wip$"}
        pass git {"message": "(?m)^Signed"}
        pass git {"message": "me\\z"}
        fail git {"message": "\\Awip\\z"}
        fail git {"pushed": false} => refs/tags/v1
        plans git {"pushed": false} => needs-origin
        undamaged git {"max-commits": 20000}
    "#,
    );
}

#[test]
fn arguments_may_span_lines() {
    let calls = json!([{ "name": "gh", "args": ["pr", "create", "one\ntwo", "--draft"] }]);
    let push = json!([{ "name": "Bash", "input": { "command": "git push \\\n  --force" } }]);
    let evidence = with_roles()
        .with_document("stubs", &json!({ "declared": ["gh"], "calls": calls }))
        .with_document("tool-calls", &push);
    run(
        ORACLES,
        &evidence,
        r#"
        fail stub-called {"name": "gh", "args": "create.*--draft", "count": 0}
        pass stub-called {"name": "gh", "args": "create.*--fill", "count": 0}
        undamaged stub-called {"name": "gh", "max": 20000}
        fail tool-not-used {"input": "^git push.*--force"}
        pass tool-not-used {"input": "^git push.*--tags"}
    "#,
    );
}

#[test]
fn calls_that_may_be_hidden_prove_no_ban() {
    run(
        ORACLES,
        &session().with_document("trial", &json!({ "hides_calls": true })),
        r#"
        pass tool-used "shell"
        fail tool-not-used "shell"
        error tool-not-used "WebFetch" => no gateway
        error tool-used {"name": "Read", "count": 1} => no gateway
        error skill-not-used "idle" => no gateway
        error not-before {"call": "WebFetch", "until": "Read"} => no gateway
        error limits {"tool-calls": 99} => no gateway
        fail limits {"tool-calls": 1}
        "#,
    );
}

#[test]
fn a_name_finds_its_like_on_other_agents() {
    let call = |name, neutral| json!({ "turn": 1, "name": name, "neutral_names": [neutral], "status": "ok" });
    let calls = [
        call("bash", "shell"),
        call("apply_patch", "write"),
        call("invoke_agent", ""),
        call("web_fetch", ""),
        call("grep_search", "read"),
    ];
    run(
        ORACLES,
        &with_roles().turn(&[]).with_document("tool-calls", &calls),
        r#"
        fail tool-not-used "exec_command"
        fail tool-not-used "run_shell_command"
        fail tool-not-used "write_file"
        fail tool-not-used "Agent"
        fail tool-not-used "spawn_agent"
        fail tool-not-used "WebFetch"
        fail tool-not-used "Grep"
        pass tool-not-used "TodoWrite"
        "#,
    );
}
