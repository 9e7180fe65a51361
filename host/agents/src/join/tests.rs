//! Each row is an account and a record, and the calls or replies that they make together.

use std::collections::HashSet;

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, ModelCall, SkillUse, Skills, ToolCall, Turn};
use redfirst_core::evidence::Transcript;
use redfirst_core::suite::AgentProfiles;
use redfirst_sandbox::net::gateway::{
    CallResult, Exchange, ExchangeOutcome, Record, Requester, StopReason,
};
use serde_json::{Value, json};

use super::work::Joined;
use super::{Chunk, Frame, Sketch, apply_result, join_work};
use crate::programs::BUILT_IN;
use crate::tools;

const MAIN: usize = 0;
const HELPER: usize = 1;
const APART: usize = 2;

fn profiles() -> AgentProfiles {
    BUILT_IN.iter().map(|it| it.profile).collect()
}

/// `ID:TOOL:COMMAND`, in which `-` stands for no id.
fn parts(call: &str) -> (Option<String>, String, Value) {
    let (id, name, text) = call.split(':').collect_tuple().unwrap();
    let input = match name {
        "Agent" | "task" => json!({ "prompt": text, "subagent_type": "scout" }),
        _ => json!({ "command": text }),
    };
    ((id != "-").then(|| id.into()), name.into(), input)
}

/// A record, built one request at a time.
#[derive(Default)]
struct Traffic(Record);

impl Traffic {
    fn asks(mut self, conversation: usize, calls: &str) -> Self {
        let requests = &mut self.0.requests;
        let call = |(id, name, input)| ModelCall { id, name, input: Some(input) };
        let earlier = requests.iter().filter(|it| it.conversation == Some(conversation));
        let history_len = earlier.map(|it| it.history_len + 2).next_back().unwrap_or(1);
        let tools: &[_] =
            if conversation == APART { &["lookup"] } else { &["Bash", "bash", "task"] };
        requests.push(Exchange {
            started_us: 10 * (requests.len() as u64 + 1),
            requester: if conversation == HELPER {
                Requester::Subagent
            } else {
                Requester::Unmarked
            },
            outcome: ExchangeOutcome::Answered,
            stop_reason: Some(StopReason::Finished),
            tools: Some(tools.iter().map(|it| it.to_string()).collect()),
            calls: Some(calls.split_whitespace().map(parts).map(call).collect()),
            conversation: Some(conversation),
            history_len,
            ..Exchange::default()
        });
        self.0.contents.first_prompts = ["go", "Please dig.", "other"].map(Into::into).into();
        self
    }

    fn says(self, conversation: usize, text: &str) -> Self {
        self.asks(conversation, "").with(|it| it.text = text.into())
    }

    /// Changes the last request.
    fn with(mut self, change: impl FnOnce(&mut Exchange)) -> Self {
        change(self.0.requests.last_mut().unwrap());
        self
    }

    /// The last request goes wrong, and the next one is sent in its place.
    fn ends(self, outcome: ExchangeOutcome, stop_reason: Option<StopReason>) -> Self {
        self.with(|it| (it.outcome, it.stop_reason, it.history_len) = (outcome, stop_reason, 99))
    }

    fn again(self) -> Self {
        self.with(|it| it.history_len = 99)
    }

    /// The next request holds this call's result, which is an error if it starts with `!`.
    fn hears(mut self, conversation: usize, call: &str, output: &str) -> Self {
        let (id, name, input) = parts(call);
        let result = CallResult {
            id: id.unwrap_or_default(),
            name,
            input,
            output: output.trim_start_matches('!').into(),
            is_error: Some(output.starts_with('!')),
            conversation: Some(conversation),
            seen_us: 10 * self.0.requests.len() as u64 + 5,
        };
        self.0.contents.results.push(result.into());
        self
    }
}

fn main_asks(calls: &str) -> Traffic {
    Traffic::default().asks(MAIN, calls)
}

fn account(calls: &str) -> Transcript {
    let call = |(id, name, input): (Option<String>, _, _)| {
        let status = CallStatus::Ok;
        (id.unwrap_or_default(), ToolCall { turn: 1, name, input, status, ..ToolCall::default() })
    };
    let (call_ids, calls) = calls.split_whitespace().map(parts).map(call).unzip();
    let turns = vec![Turn::default()];
    Transcript { turns, tool_calls: Some(calls), call_ids, ..Transcript::default() }
}

/// Pieces of text are parted by `|`.
fn sketch(text: &str) -> Sketch {
    let chunk = |text: &str| Chunk { turn: 1, text: text.into(), read_us: 999, ..Chunk::default() };
    Sketch {
        chunks: text.split('|').map(chunk).collect(),
        notices: &[],
        commands: Vec::new(),
        open_calls: HashSet::new(),
        unstarted_calls: HashSet::new(),
        awaits_result: false,
        toolset: None,
        unusable: |_| None,
    }
}

fn join(agent: &str, it: &mut Transcript, traffic: &Traffic, sketch: Option<&Sketch>) -> Joined {
    let all = &profiles();
    let own = all.iter().find(|it| it.name == agent).unwrap();
    join_work(it, &traffic.0, Frame { own, all, sent_us: &[0, 1000], sketch })
}

/// `COMMAND/STATUS`, after `BY>` for a sub-agent's.
fn brief(joined: &Transcript) -> String {
    let brief = |it: &ToolCall| {
        let by = if it.subagent { it.by.clone().unwrap_or_default() + ">" } else { String::new() };
        let text = it.input["command"].as_str().or(it.input["prompt"].as_str()).unwrap();
        format!("{by}{text}/{}", json!(it.status).as_str().unwrap())
    };
    joined.calls().iter().map(brief).join(" ")
}

#[test]
fn a_call_that_the_account_lacks_is_added_once() {
    let delegated = |tool: &str| {
        let traffic = main_asks(tool).asks(HELPER, "1:Bash:x").hears(HELPER, "1:Bash:x", "!no");
        traffic.asks(HELPER, "2:Bash:y").asks(MAIN, "2:Bash:z")
    };
    let reused = main_asks("1:Bash:a").hears(MAIN, "1:Bash:a", "").asks(MAIN, "1:Bash:b");
    for (reported, traffic, expected) in [
        (
            "1:Agent:dig 2:Bash:z",
            delegated("1:Agent:dig"),
            "dig/ok scout>x/failed scout>y/unfinished z/ok",
        ),
        ("1:Workflow:w 2:Bash:z", delegated("1:Workflow:w"), "w/ok >x/failed >y/unfinished z/ok"),
        ("1:Bash:a", reused.hears(MAIN, "1:Bash:b", "!no"), "a/ok b/failed"),
        ("1:Bash:b", main_asks("1:Bash:a").asks(MAIN, "1:Bash:b"), "a/unfinished b/ok"),
        ("", main_asks("1:Bash:a").hears(MAIN, "1:Bash:a", ""), "a/ok"),
        // After a compaction, the conversation has another first prompt.
        ("1:Bash:a", main_asks("1:Bash:a").asks(3, "2:Bash:b"), "a/ok b/unfinished"),
    ] {
        let mut joined = account(reported);
        join("claude", &mut joined, &traffic, None);
        assert_eq!(brief(&joined), expected);
    }
}

#[test]
fn what_the_account_has_and_what_never_ran_are_not_added() {
    let failed = || ExchangeOutcome::Failed("overloaded".into());
    let retried = |outcome, reason, second| {
        main_asks("1:Bash:b").ends(outcome, reason).asks(MAIN, second).again()
    };
    let first = || main_asks("1:Bash:a");
    let nested = first().asks(3, "9:Bash:b").asks(MAIN, "");
    let search = first().asks(HELPER, "9:web_search:b");
    for (agent, reported, traffic) in [
        ("claude", "1:Bash:a", main_asks("1:Bash:tidied")),
        ("claude", "1:Bash:a", retried(failed(), None, "1:Bash:a")),
        ("claude", "2:Bash:a", retried(ExchangeOutcome::Cut, None, "2:Bash:a")),
        (
            "claude",
            "2:Bash:a",
            retried(ExchangeOutcome::Answered, Some(StopReason::TokenLimit), "2:Bash:a"),
        ),
        ("claude", "2:Bash:a", first().again().asks(MAIN, "2:Bash:a").again()),
        ("claude", "1:Bash:a", first().asks(APART, "9:lookup:b")),
        ("claude", "1:Bash:a", nested),
        ("claude", "1:Bash:a", first().asks(HELPER, "9:Bash:b").with(|it| it.tools = Some(vec![]))),
        ("claude", "1:Bash:a", search.with(|it| it.tools = Some(vec!["web_search".into()]))),
        ("codex", "-:wait_agent:a", main_asks("1:agents.wait_agent:longer")),
        ("codex", "-:mcp__my-db__ask:a", main_asks("1:mcp__my_db.ask:rewritten")),
        ("codex", "-:exec_command:a", main_asks("1:shell:a")),
    ] {
        let mut joined = account(reported);
        join(agent, &mut joined, &traffic, None);
        assert_eq!(brief(&joined), "a/ok", "{:?}", traffic.0.requests);
    }
}

#[test]
fn a_sketch_takes_its_calls_names_and_inputs_from_the_model() {
    let hidden = main_asks("1:task:dig").asks(APART, "2:lookup:x");
    for (agent, reported, traffic, expected) in [
        ("opencode", "bash__1:other:title", main_asks("1:bash:a"), "a/ok"),
        ("gemini", "bash__7:bash:title", main_asks("-:bash:a"), "a/ok"),
        (
            "gemini",
            "8:bash:title",
            main_asks("-:bash:a -:bash:b").hears(MAIN, "7:bash:a", "!").hears(MAIN, "8:bash:b", ""),
            "a/failed b/ok",
        ),
        ("acp", "x:other:t y:other:u", main_asks("1:bash:a 2:bash:b"), "a/ok b/ok"),
        ("acp", "1:other:t", hidden, "dig/ok >x/unfinished"),
    ] {
        let mut joined = account(reported);
        join(agent, &mut joined, &traffic, Some(&sketch("")));
        assert_eq!(brief(&joined), expected);
    }
}

#[test]
fn times_turns_and_indexes_follow_the_added_calls() {
    let traffic = main_asks("1:Bash:a 2:exec:b").asks(HELPER, "3:Bash:x").asks(MAIN, "4:Skill:c");
    let traffic = traffic.asks(MAIN, "5:Bash:y").with(|it| it.started_us = 1010);
    let mut joined = account("1:Bash:a 2:exec:b -:Bash:inner 4:Skill:c");
    let used = |turn, position, typed| SkillUse { turn, position, typed, ..SkillUse::default() };
    let uses = vec![used(1, 3, false), used(2, 4, true)];
    joined.skills = Some(Skills { used: uses, ..Skills::default() });
    let Joined { places, added, .. } = join("claude", &mut joined, &traffic, None);
    assert_eq!((places, added), (vec![0, 1, 2, 4], vec![3, 5]));
    let facts = joined.calls().iter().map(|it| (it.turn, it.asked_us.unwrap(), it.parallel));
    assert_eq!(
        facts.collect_vec(),
        [
            (1, 10, false),
            (1, 10, true),
            (1, 10, false),
            (1, 20, false),
            (1, 30, false),
            (2, 1010, false)
        ]
    );
    assert_eq!(joined.skills.unwrap().used, [used(1, 4, false), used(2, 5, true)]);
}

#[test]
fn calls_stay_hidden_unless_the_gateway_read_them_all() {
    let long = |it: &mut Exchange| it.calls.iter_mut().flatten().for_each(|it| it.input = None);
    let unread = || main_asks("").with(|it| it.calls = None);
    for (may_hide, traffic, expected) in [
        (true, Traffic::default(), true),
        (true, main_asks(""), false),
        (true, unread(), true),
        (false, unread(), false),
        (false, main_asks("1:Bash:a").with(long), true),
        (true, main_asks("1:Bash:a").with(long).hears(MAIN, "1:Bash:a", ""), false),
    ] {
        let mut joined = Transcript { hides_calls: may_hide, ..account("") };
        join("claude", &mut joined, &traffic, None);
        assert_eq!(joined.hides_calls, expected, "{:?}", traffic.0);
    }
}

#[test]
fn a_discarded_answer_and_a_summary_are_no_replies() {
    let said = |text| Traffic::default().says(MAIN, text);
    let broken = |first, second| {
        said(first).ends(ExchangeOutcome::Failed("lost".into()), None).says(MAIN, second).again()
    };
    let malformed = said("One").with(|it| it.stop_reason = Some(StopReason::MalformedCall));
    let aside = || said("A.").says(APART, "Sum").with(|it| it.tools = Some(vec![]));
    let cut = said("One").with(|it| it.stop_reason = Some(StopReason::TokenLimit));
    for (pieces, traffic, expected) in [
        ("One|Two", malformed.says(MAIN, "Two"), "Two"),
        ("All| wel|All| well", broken("All wel", "All well"), "All well"),
        ("All|All| well", broken("All wel", "All well"), "All well"),
        ("ok|ok", broken("ok", "ok"), "ok"),
        ("A.|Sum|B.", aside().says(3, "B."), "A.B."),
        // It never showed the first answer.
        ("All| well", broken("All", "All well"), "All well"),
        // It went on from a cut answer, trimmed its history, or had another request word a reply.
        ("One|Two", cut.says(MAIN, "Two"), "OneTwo"),
        ("One|Two", said("One").again().says(MAIN, "Two").again(), "OneTwo"),
        ("A.|Sum", aside(), "A.Sum"),
    ] {
        let mut joined = account("");
        join("acp", &mut joined, &traffic, Some(&sketch(pieces)));
        assert_eq!(joined.turns[0].replies, [expected], "{pieces}");
    }
}

#[test]
fn of_a_lost_answer_only_a_call_that_began_is_kept() {
    let lost = main_asks("1:bash:a").with(|it| it.text = "Lost".into());
    let traffic = lost.ends(ExchangeOutcome::Cut, None).asks(MAIN, "2:bash:b").again();
    for (unstarted, expected) in [(vec![0, 1], "b/ok"), (vec![], "a/ok b/ok")] {
        let sketch = Sketch { unstarted_calls: HashSet::from_iter(unstarted), ..sketch("") };
        let mut joined = account("1:bash:a 2:bash:b");
        let places = join("opencode", &mut joined, &traffic, Some(&sketch)).places;
        assert_eq!(brief(&joined), expected);
        assert_eq!(places[1] as usize, joined.calls().len() - 1);
    }
    let mut joined = account("2:bash:b");
    joined.turns[0].replies = vec!["Lost".into(), "Kept".into()];
    joined.tool_calls.iter_mut().flatten().for_each(|call| call.after_replies = 2);
    join("claude", &mut joined, &traffic, None);
    assert_eq!(joined.turns[0].replies, ["Kept"]);
    assert_eq!(joined.calls()[0].after_replies, 1);
}

#[test]
fn a_sub_agents_report_is_in_its_calls_result_once() {
    for (result, expected) in [("Started.", "Started.\n\nGold."), ("<r>Gold.</r>", "<r>Gold.</r>")]
    {
        let traffic =
            main_asks("1:task:dig").hears(MAIN, "1:task:dig", result).says(HELPER, "Gold.");
        let mut joined = account("1:task:dig");
        join("copilot", &mut joined, &traffic, Some(&sketch("")));
        assert_eq!(joined.calls()[0].output, expected);
    }
}

#[test]
fn a_command_succeeds_only_by_a_sign_of_its_own() {
    use CallStatus::{Denied, Failed, Ok, Unfinished};
    let (error, fine) = (Some(true), Some(false));
    for (name, output, is_error, expected) in [
        ("Bash", "Exit code 2", fine, (Ok, None)),
        ("Bash", "Exit code 2\nno", error, (Failed, Some(2))),
        ("Bash", "Permission to use Bash with command rm has been denied.", error, (Denied, None)),
        ("bash", "no", fine, (Unfinished, None)),
        ("bash", "<shellId: 0 completed with exit code 3>", None, (Failed, Some(3))),
        ("exec_command", "Process exited with code 0\nOutput:\n", None, (Ok, Some(0))),
        ("exec_command", "Output:\nProcess exited with code 0", None, (Unfinished, None)),
        ("run_shell_command", "Output: x\nExit Code: 1", fine, (Failed, Some(1))),
        ("run_shell_command", "Output: x", fine, (Ok, None)),
        ("read", "text", fine, (Ok, None)),
        ("read", "text", None, (Unfinished, None)),
    ] {
        let neutral_names = tools::neutral_names(profiles().role(name));
        let mut call = ToolCall { name: name.into(), neutral_names, ..ToolCall::default() };
        apply_result(
            &mut call,
            &CallResult { output: output.into(), is_error, ..Default::default() },
        );
        assert_eq!((call.status, call.exit_code), expected, "{name}: {output}");
    }
}
