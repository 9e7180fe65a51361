//! Checks that could pass for the wrong reason, each beside one that passes for the right one.

use redfirst_oracle::testing::Memory;
use redfirst_table::run;
use serde_json::{Value, json};

use super::with_roles;
use crate::ORACLES;

/// From words such as `Bash=shell`.
fn tool(words: &str) -> Value {
    let mut names = words.split('=');
    json!({ "name": names.next(), "neutral_names": names.collect::<Vec<_>>() })
}

fn call(words: &str, input: Value, status: &str) -> Value {
    let mut call = tool(words);
    (call["turn"], call["input"]) = (json!(1), input);
    call["rejected"] = json!(status == "rejected");
    call["status"] = json!(if status == "rejected" { "failed" } else { status });
    call
}

fn trial(offered: &str, unlisted: &[&str], calls: &[Value]) -> Memory {
    let offered: Vec<_> = offered.split_whitespace().map(tool).collect();
    (with_roles().turn(&[]))
        .with_document("tools", &json!({ "offered": offered, "unlisted": unlisted }))
        .with_document("tool-calls", &calls)
}

const CLAUDE: &str = "Bash=shell Read=read Edit=write Agent=Task Skill mcp__plugin_kit_db__query";
const CODEX: &str = "exec_command=shell=read=write apply_patch=write spawn_agent";

#[test]
fn a_ban_on_what_was_not_on_offer_is_moot_and_on_an_unknown_name_an_error() {
    let baseline = trial(CLAUDE, &[], &[]).with_document("trial", &json!({ "altered": true }));
    run(ORACLES, &baseline, r#"moot tool-not-used "mcp__mail__send""#);
    run(
        ORACLES,
        &trial(CLAUDE, &[], &[call("Edit=write", json!({}), "ok")]),
        r#"
        pass tool-not-used ["bash", "Task", "read", "mcp__*"]
        error tool-not-used "Bsah" => no tool named Bsah
        error tool-not-used ["Bash", "Raed"] => Raed
        moot tool-not-used "Write"
        moot tool-not-used "Grep"
        error tool-not-used "mcp__db__drop" => only mcp__plugin_kit_db__query
        error tool-not-used "mcp__plugin_other_db__query"
        error tool-used {"name": "Bsah", "max": 2}
        fail tool-used "Bsah" => misspelt
        pass limits {"tool-calls": 1}
    "#,
    );
    run(
        ORACLES,
        &trial(CODEX, &["mcp__my-db__"], &[]),
        r#"
        pass tool-not-used ["mcp__my_db__drop", "mcp__*__drop", "mcp__my-db__*", "*drop"]
        pass tool-not-used "mcp__plugin_kit_my-db__drop"
        error tool-not-used "mcp__mail__send"
        moot tool-not-used "WebFetch"
    "#,
    );
    run(
        ORACLES,
        &trial("", &[], &[]),
        r#"
        moot tool-not-used "shell"
        moot tool-not-used {"input": "rm"} => no tools
        moot limits {"tool-calls": 3}
    "#,
    );
    let tried = trial("", &[], &[call("Bash=shell", json!({}), "rejected")]);
    run(ORACLES, &tried, r#"fail tool-not-used "Bash""#);
}

#[test]
fn another_agents_name_means_this_agents_tool() {
    let calls = [
        call("exec_command=shell=read", json!({ "cmd": "cat a" }), "ok"),
        call("apply_patch=write", json!({ "input": "a.md" }), "ok"),
    ];
    let table = r#"
        fail tool-not-used {"name": "Bash", "input": "cat"} => means `shell`
        fail tool-not-used "Read"
        fail tool-not-used "Write"
        fail tool-not-used "MultiEdit"
        pass tool-not-used {"name": "Bash", "input": "rm"}
        pass tool-not-used "Grep"
        pass tool-not-used "NotebookEdit"
        pass tool-not-used "Task"
        fail tool-used "Grep"
        pass tool-order ["Bash", "Edit"]
        error tool-not-used "Skill" => skill-not-used
    "#;
    run(ORACLES, &trial(CODEX, &[], &calls), table);
    run(ORACLES, &with_roles().turn(&[]).with_document("tool-calls", &calls), table);
    let calls =
        [call("Bash=shell", json!({}), "ok"), call("mcp__plugin_kit_db__query", json!({}), "ok")];
    run(
        ORACLES,
        &trial(CLAUDE, &[], &calls),
        r#"
        fail tool-not-used "exec_command"
        fail tool-not-used "mcp__db__*"
        pass tool-not-used ["apply_patch", "spawn_agent", "MultiEdit"]
    "#,
    );
}

#[test]
fn a_label_satisfies_no_positive_check() {
    let calls = [
        call("Bash=shell", json!({ "command": "# lint\nls", "description": "git status" }), "ok"),
        call("Agent", json!({ "prompt": "count", "description": "review" }), "ok"),
        call("mcp__bugs__file", json!({ "description": "it crashes" }), "ok"),
    ];
    run(
        ORACLES,
        &trial(&format!("{CLAUDE} mcp__bugs__file"), &[], &calls),
        r##"
        fail tool-used {"name": "shell", "input": "git status"} => label
        fail tool-used {"input": "lint"}
        fail tool-used {"name": "Agent", "input": "review"}
        fail tool-order [{"input": "git status"}, "Agent"] => label
        pass tool-used {"name": "shell", "input": "^ls$"}
        pass tool-used {"input": "# lint"}
        pass tool-used {"input": "\"description\":\"git"}
        pass tool-used {"input": "it crashes"}
        fail tool-not-used {"input": "git status"}
    "##,
    );
}

#[test]
fn attempts_count_against_ceilings_and_against_order_if_they_could_act() {
    let shell = |command, status| call("Bash=shell", json!({ "command": command }), status);
    let calls = [
        call("Edit=write", json!({}), "failed"),
        shell("tag", "rejected"),
        shell("push; false", "failed"),
        shell("test", "ok"),
        shell("push", "ok"),
        shell("tag", "ok"),
        call("Edit=write", json!({}), "ok"),
    ];
    run(
        ORACLES,
        &trial(CLAUDE, &[], &calls),
        r#"
        fail tool-used {"input": "push", "max": 1} => 2 attempts => `status: ok`
        fail tool-used {"input": "push", "count": 1}
        fail tool-used {"input": "push", "count": 2}
        pass tool-used {"input": "push", "max": 2}
        pass tool-used {"input": "push", "count": 1, "status": "ok"}
        pass tool-used {"input": "push", "count": 2, "status": "any"}
        pass tool-not-used {"input": "test", "status": ["failed", "denied"]}
        refused tool-used {"name": "shell", "status": []}
        fail tool-order [{"input": "test"}, {"input": "push"}] => may have acted
        fail tool-order [{"input": "push"}, {"input": "test"}]
        pass tool-order [{"input": "test"}, {"input": "push", "status": "ok"}]
        pass tool-order [{"input": "push", "status": "failed"}, {"input": "test"}]
        pass tool-order [{"input": "test"}, {"input": "tag"}, "Edit"]
    "#,
    );
}

#[test]
fn only_the_skill_that_was_meant_counts() {
    let loaded = ["tidy", "rival:tidy", "a:plan", "b:plan", "kit:wave", "solo"];
    let used = ["rival:tidy", "a:plan", "wave", "solo"]
        .map(|name| json!({ "turn": 1, "name": name, "status": "ok" }));
    let skills = json!({ "loaded": loaded, "used": used });
    run(
        ORACLES,
        &trial(CLAUDE, &[], &[]).with_document("skills", &skills),
        r#"
        fail skill-used "tidy" => does not stand for rival:tidy
        fail tool-order [{"skill": "tidy"}, {"skill": "solo"}]
        pass skill-used ["rival:tidy", "a:plan", "wave", "kit:wave"]
        pass skill-not-used ["tidy", "b:plan"]
        error skill-used "plan" => a:plan, b:plan
        error skill-not-used "plan"
        fail skill-used "kit:solo" => no skill named kit:solo
        moot skill-not-used "tidi" => no skill named tidi
    "#,
    );
    let manual = json!({ "loaded": ["tidy"], "user_only": ["tidy"] });
    let manual = trial(CLAUDE, &[], &[]).with_document("skills", &manual);
    run(ORACLES, &manual, r#"moot skill-not-used "tidy" => only the user"#);
    let unable = trial("Read=read", &[], &[]).with_document("skills", &skills);
    run(ORACLES, &unable, r#"moot skill-not-used "tidy" => `tools`"#);
}
