//! The skills that were used: typed by the user, picked by the model, or preloaded by a sub-agent.

use itertools::Itertools;
use redfirst_core::documents::{CallStatus, SkillUse, ToolCall};
use redfirst_core::model::LenientJson;
use regex::regex;

use super::tasks::SubagentStart;

#[derive(Clone, Debug, Default)]
pub struct SkillUses {
    typed: Vec<SkillUse>,
    /// The sub-agent and the skill, for each time that one was preloaded.
    preloaded: Vec<(String, String)>,
}

impl SkillUses {
    /// A turn holds one typed command, and it comes before the turn's calls.
    pub fn note_typed(&mut self, name: &str, args: &str, turn: u32, calls: &[ToolCall]) {
        if self.typed.last().is_none_or(|used| used.turn != turn) {
            let position = calls.partition_point(|call| call.turn < turn) as u32;
            let (name, args, status) = (name.into(), args.into(), CallStatus::Ok);
            self.typed.push(SkillUse { turn, position, name, args, typed: true, status, by: None });
        }
    }

    /// Only the debug log shows which of the `skills` in a sub-agent's definition it was given.
    pub fn read_log(&mut self, lines: &str) {
        let preloaded = regex!(r"(?m)^\S+ \[DEBUG\] \[Agent: (.+?)\] Preloaded skill '(.+)'$");
        for (_, [agent, skill]) in preloaded.captures_iter(lines).map(|found| found.extract()) {
            self.preloaded.push((agent.into(), skill.into()));
        }
    }

    pub fn all(
        self,
        calls: &[ToolCall],
        starts: &[SubagentStart],
        loaded: &[String],
    ) -> Vec<SkillUse> {
        let picked = (0..).zip(calls).filter(|(_, call)| call.name == "Skill");
        let picked = picked.map(|(position, call)| SkillUse {
            turn: call.turn,
            position,
            name: call.input["skill"].text().trim().trim_start_matches('/').into(),
            args: call.input["args"].text().into(),
            status: call.status,
            ..SkillUse::default()
        });
        let preloaded = self.preloaded.iter().enumerate().map(|(at, preload)| {
            let (agent, skill) = preload;
            let earlier = self.preloaded[..at].iter().filter(|other| *other == preload).count();
            let start = starts.iter().filter(|it| it.name == *agent).take(earlier + 1).last();
            // The stream does not announce the agents of a workflow.
            let last_call = (calls.last().map_or(1, |it| it.turn), calls.len().saturating_sub(1));
            let (turn, position) = start.map_or(last_call, |it| (it.turn, it.position));
            let (name, by) = (full_name(skill, agent, loaded), Some(agent.clone()));
            let (position, status) = (position as u32, CallStatus::Ok);
            SkillUse { turn, position, name, by, status, ..SkillUse::default() }
        });
        let all = self.typed.into_iter().chain(picked).chain(preloaded);
        all.sorted_by_key(|used| (used.turn, used.position)).collect()
    }
}

/// The skill and the arguments of a prompt that starts with `/name`. One that runs in a fork is not
/// echoed, so only the prompt shows it.
pub fn typed_in<'a>(prompt: &'a str, skills: &[String]) -> Option<(String, &'a str)> {
    let command = prompt.trim().strip_prefix('/')?;
    let (name, args) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    Some((find(name, skills)?.clone(), args.trim()))
}

/// A definition may leave out a skill's plugin, which is then looked for in its own plugin first.
fn full_name(skill: &str, agent: &str, loaded: &[String]) -> String {
    let in_own_plugin = agent.split_once(':').map(|(plugin, _)| format!("{plugin}:{skill}"));
    let known = [skill.to_owned()].into_iter().chain(in_own_plugin).find(|it| loaded.contains(it));
    known.or_else(|| find(skill, loaded).cloned()).unwrap_or_else(|| skill.into())
}

fn find<'a>(name: &str, skills: &'a [String]) -> Option<&'a String> {
    let in_plugin = || skills.iter().find(|skill| skill.rsplit(':').next() == Some(name));
    skills.iter().find(|skill| *skill == name).or_else(in_plugin)
}
