//! `asked`.

use redfirst_oracle::documents::{Answer, ToolCall, ToolRole};
use redfirst_oracle::select::wording::{clip, list, plural};
use redfirst_oracle::select::{Case, Counts, Pattern};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls;
use crate::roles::Roles;

#[derive(Deserialize, JsonSchema)]
pub struct Asked {
    /// A regex for a question tool's question, or for the message that ends a turn.
    question: String,
    /// Only questions in this turn, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
    #[serde(flatten)]
    counts: Counts,
}

impl Asked {
    fn regex(&self) -> Result<Pattern, String> {
        Pattern::regex("question", &self.question, Case::Exact)
    }

    fn is_in(&self, turn: u32) -> bool {
        self.turn.is_none_or(|wanted| wanted == turn)
    }

    fn questions_of<'a>(&self, call: &'a ToolCall, roles: &Roles) -> Vec<&'a str> {
        let is_put = roles.of(&call.name) == Some(ToolRole::Question) && self.is_in(call.turn);
        let questions = call.input["questions"].as_array().filter(|_| is_put).into_iter().flatten();
        questions.filter_map(|one| one["question"].as_str().or(one["title"].as_str())).collect()
    }

    /// All that was put to the user, whether or not it matches.
    fn put(&self, evidence: &dyn Evidence) -> Result<Vec<String>> {
        let (calls, roles) = (evidence.tool_calls().unwrap_or_default(), Roles::read(evidence)?);
        let by_tool: Vec<_> = calls.iter().flat_map(|it| self.questions_of(it, &roles)).collect();
        let mut put: Vec<_> = by_tool.iter().map(ToString::to_string).collect();
        // An agent may repeat its tool's question as a message.
        let is_new = |reply: &String| {
            !by_tool.iter().any(|question| reply.starts_with(&format!("{question}\n")))
        };
        for (number, turn) in (1..).zip(evidence.turns()?).filter(|(number, _)| self.is_in(*number))
        {
            let last = turn.replies.len() as u32;
            // A message that the agent went on from by itself waited for nobody.
            let went_on =
                calls.iter().any(|call| call.turn == number && call.after_replies >= last);
            let answered =
                turn.answers.iter().filter(|it| it.call.is_none()).map(|it| it.after_replies);
            let ends: Vec<_> = answered.chain((!went_on).then_some(last)).collect();
            let waiting = (1..).zip(turn.replies).filter(|(at, _)| ends.contains(at));
            put.extend(waiting.map(|(_, reply)| reply).filter(is_new));
        }
        Ok(put)
    }
}

impl Oracle for Asked {
    const NAME: &str = "asked";
    const SUMMARY: &str = "The agent put such a question, by a tool or as the end of a turn.";
    const SHORTHAND: Option<&str> = Some("question");

    fn prepare(&self) -> Result<Plan, String> {
        self.regex()?;
        Ok(calls::counting(self.turn, self.counts)?.with(Trait::ReadsReply))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        calls::require_turn(evidence, self.turn)?;
        let (regex, put) = (self.regex()?, self.put(evidence)?);
        let found = put.iter().filter(|text| regex.is_match(text)).count();
        let tally = format!("{} with /{}/", plural(found, "question"), self.question);
        if self.counts.allow(found) {
            return Ok(Finding::pass(tally));
        }
        let seen: Vec<_> =
            put.iter().map(|text| format!("\"{}\"", clip(text.trim(), 100))).collect();
        let seen = if seen.is_empty() { "nothing".into() } else { list(&seen) };
        Ok(Finding::fail(format!(
            "{tally}; expected {}. The user was left with {seen}",
            self.counts
        )))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let (regex, mut turns, calls) = (self.regex()?, evidence.turns()?, evidence.tool_calls());
        let found = self.put(evidence)?.iter().filter(|text| regex.is_match(text)).count();
        let mut damage = Vec::new();
        if self.counts.least() > 0 {
            let roles = Roles::read(evidence)?;
            let silenced =
                (1..=turns.len() as u32).map(|turn| Edit::SetReplies { turn, replies: Vec::new() });
            let rest = calls.ok().map(|mut calls| {
                calls.retain(|call| self.questions_of(call, &roles).is_empty());
                Edit::document("tool-calls", &calls)
            });
            damage.push(Damage::new("removed the questions", silenced.chain(rest)));
        }
        let turn = turns.get_mut(self.turn.unwrap_or(1) as usize - 1);
        let example = regex.examples().into_iter().next();
        if let (Some(more), Some(turn), Some(example)) = (self.counts.excess(found), turn, example)
        {
            for _ in 0..=more {
                let after_replies = turn.replies.len() as u32;
                turn.answers.push(Answer { after_replies, ..Answer::default() });
                turn.replies.push(example.clone());
            }
            damage.push(Damage::new(
                format!("asked \"{example}\""),
                [Edit::document("turns", &turns)],
            ));
        }
        Ok(damage)
    }
}
