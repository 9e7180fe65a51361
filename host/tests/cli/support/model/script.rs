//! What the scripted model does, in terms that suit any agent.

use serde_json::Value;

#[derive(Clone)]
pub struct Script {
    pub turns: Vec<(String, Vec<Step>)>,
    /// Input and output, for each request.
    pub tokens: (u64, u64),
    /// Sees each request, and may alter each event of its answer.
    pub amend: fn(&Value, &mut Value),
}

#[derive(Clone, Debug)]
pub enum Step {
    Say(String),
    Shell(String),
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String },
    Skill(String),
    Delegate(String),
    Call { name: String, input: Value },
    Fail(u16),
}

/// With no text, the answer holds nothing at all.
pub fn say(text: &str) -> Step {
    Step::Say(text.into())
}

pub fn shell(script: &str) -> Step {
    Step::Shell(script.into())
}

/// Makes a new file with the agent's own tool. The content ends with a newline.
pub fn write(path: &str, content: &str) -> Step {
    Step::Write { path: path.into(), content: content.into() }
}

/// Replaces whole lines, given without their last newline, with the agent's own tool.
pub fn edit(path: &str, old: &str, new: &str) -> Step {
    Step::Edit { path: path.into(), old: old.into(), new: new.into() }
}

/// Picks a skill, as `name` or `plugin:name`.
pub fn skill(name: &str) -> Step {
    Step::Skill(name.into())
}

/// Starts a sub-agent, which follows the turn that this prompt cues.
pub fn delegate(prompt: &str) -> Step {
    Step::Delegate(prompt.into())
}

/// One of the agent's own tools. For Codex, a string is the input of a free-form tool.
pub fn call(name: &str, input: Value) -> Step {
    Step::Call { name: name.into(), input }
}

/// Answers this request, and each retry of it, with an HTTP error.
pub fn fail(status: u16) -> Step {
    Step::Fail(status)
}

/// A request's history, as far as it shows the place in the script.
pub enum Past<'a> {
    Prompt(&'a str),
    Call,
    Reply,
}

impl Script {
    /// The next answer: any `Say`s, then at most one `Call` or `Fail`. Requests interleave, so it
    /// depends on the history alone. `in_own_terms` turns a step into the agent's calls.
    pub fn next(&self, history: &[Past<'_>], in_own_terms: fn(&Step) -> Vec<Step>) -> Vec<Step> {
        let cued = history.iter().enumerate().rev().find_map(|(index, past)| {
            let Past::Prompt(text) = past else { return None };
            Some((index, &self.turns.iter().find(|(cue, _)| text.contains(cue))?.1))
        });
        let Some((index, steps)) = cued else { return vec![say("(no script for this prompt)")] };
        let mut since = history[index..].iter().filter(|past| !matches!(past, Past::Prompt(_)));
        let calls_made = since.clone().filter(|past| matches!(past, Past::Call)).count();
        let was_finished = matches!(since.next_back(), Some(Past::Reply));
        let steps: Vec<_> = steps.iter().flat_map(in_own_terms).collect();
        let answer = steps.split_inclusive(|step| !matches!(step, Step::Say(_))).nth(calls_made);
        answer.filter(|_| !was_finished).map_or_else(|| vec![say("(end of script)")], <[_]>::to_vec)
    }
}
