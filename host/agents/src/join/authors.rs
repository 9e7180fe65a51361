//! Whose work each thread of requests is: the main agent's, a sub-agent's, or another program's.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use redfirst_core::documents::{ToolCall, ToolRole};
use redfirst_core::model::LenientJson;
use redfirst_sandbox::net::gateway::RequestContents;

use super::model_calls::MadeCall;
use super::timeline::{Step, Thread};
use super::work::Frame;
use crate::tools;

const SUBAGENT_NAMES: [&str; 3] = ["subagent_type", "agent_type", "agent_name"];

pub enum Author {
    Main,
    /// With its name and the index of the call that started it, where those are known.
    Subagent {
        name: Option<String>,
        started_by: Option<usize>,
    },
    /// The agent's program for its own ends, or a program that it ran, which has its key too.
    Other,
}

pub fn authors<'a>(
    steps: &[Step<'a>],
    made: &[MadeCall<'a>],
    reported: &[ToolCall],
    contents: &RequestContents,
    frame: Frame<'_>,
) -> HashMap<Thread<'a>, Author> {
    let shown = made.iter().filter_map(|it| Some((it.step.thread(), &reported[it.reported_at?])));
    let shown = shown.into_group_map();
    let main = main_threads(steps, &shown);
    let tasks = tasks(made, frame);
    let subagent = |thread: Thread<'a>| {
        let opening =
            thread.first_prompt.and_then(|it| contents.first_prompts.get(it)).map_or("", |it| it);
        let own = tasks.iter().filter(|task| opening.contains(task.prompt));
        let longest = own.max_set_by_key(|task| task.prompt.len());
        let known = shown.get(&thread).into_iter().flatten().filter_map(|it| it.by.as_deref());
        let name = known.filter(|name| !name.is_empty()).all_equal_value().ok();
        let name = name.or_else(|| longest.iter().map(|it| it.name).all_equal_value().ok()?);
        let started_by = longest.iter().exactly_one().ok().map(|task| task.index);
        Author::Subagent { name: name.map(Into::into), started_by }
    };
    let author = |step: &Step<'a>| {
        let thread = step.thread();
        let is_shown = shown.contains_key(&thread);
        if !is_shown && (step.is_aside || is_hosted_search(step, frame)) {
            Author::Other
        } else if step.is_subagent() {
            subagent(thread)
        } else if !frame.own.is_preset {
            // An unknown agent does not mark its sub-agents' requests.
            if is_shown || shown.is_empty() { Author::Main } else { subagent(thread) }
        } else if thread.first_prompt.is_none() || main.contains(&thread) {
            Author::Main
        } else {
            Author::Other
        }
    };
    steps.iter().unique_by(|it| it.thread()).map(|it| (it.thread(), author(it))).collect()
}

/// The unmarked threads that the agent reported a call of, that open a turn, or that take over from
/// such a thread with the same tools, as after a compaction.
fn main_threads<'a>(
    steps: &[Step<'a>],
    shown: &HashMap<Thread<'a>, Vec<&ToolCall>>,
) -> HashSet<Thread<'a>> {
    let unmarked = steps.iter().filter(|it| !it.is_subagent() && !it.is_aside).collect_vec();
    let ends: HashMap<_, _> =
        unmarked.iter().enumerate().map(|(at, it)| (it.thread(), at)).collect();
    let (mut main, mut last) = (HashSet::new(), None::<&Step<'_>>);
    for (at, step) in unmarked.into_iter().enumerate() {
        let thread = step.thread();
        let is_next = last.is_none_or(|last| {
            last.turn < step.turn
                || last.exchange.tools == step.exchange.tools && ends[&last.thread()] < at
        });
        if is_next || shown.contains_key(&thread) || main.contains(&thread) {
            main.insert(thread);
            last = Some(step);
        }
    }
    main
}

/// A program may carry out its own search tool by a request that offers only the provider's.
fn is_hosted_search(step: &Step<'_>, frame: Frame<'_>) -> bool {
    let Some([tool]) = step.exchange.tools.as_deref() else { return false };
    frame.own.role(tool).is_none() && frame.all.role(tool) == Some(ToolRole::WebSearch)
}

/// A call that starts a sub-agent, whose conversation opens with the prompt.
struct Task<'a> {
    index: usize,
    prompt: &'a str,
    name: Option<&'a str>,
}

fn tasks<'a>(made: &[MadeCall<'a>], frame: Frame<'_>) -> Vec<Task<'a>> {
    let task = |(index, call): (usize, &MadeCall<'a>)| {
        let role = frame.all.role(&call.call.name).map(tools::group);
        let input = call.input()?;
        let prompt = input["prompt"].text().trim();
        let name = SUBAGENT_NAMES.iter().find_map(|key| input[key].as_str());
        let is_task = role == Some(ToolRole::Subagent) && !prompt.is_empty() && !call.is_void();
        is_task.then_some(Task { index, prompt, name })
    };
    made.iter().enumerate().filter_map(task).collect()
}
