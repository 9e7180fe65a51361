//! `asked`.

use redfirst_oracle::documents::{Answer, CallStatus, ToolCall, ToolRole};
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

/// What the user was left to answer: a tool's question, or the message that ends a turn.
struct Question {
    /// An agent may give each text block of a message as a reply of its own.
    blocks: Vec<String>,
    /// False for the last message of a trial that broke off, which a call might have followed.
    is_sure: bool,
}

impl Question {
    fn matches(&self, regex: &Pattern) -> bool {
        let wholes = [self.blocks.join("\n"), self.blocks.concat()];
        self.blocks.iter().chain(&wholes).any(|text| regex.is_match(text))
    }
}

impl Asked {
    fn regex(&self) -> Result<Pattern, String> {
        Pattern::regex("question", &self.question, Case::Exact)
    }

    fn is_in(&self, turn: u32) -> bool {
        self.turn.is_none_or(|wanted| wanted == turn)
    }

    fn questions_of<'a>(&self, call: &'a ToolCall, roles: &Roles) -> Vec<&'a str> {
        let is_put = roles.of(&call.name) == Some(ToolRole::Question)
            && self.is_in(call.turn)
            && !call.rejected
            && call.status != CallStatus::Denied;
        let questions = call.input["questions"].as_array().filter(|_| is_put).into_iter().flatten();
        questions.filter_map(|one| one["question"].as_str().or(one["title"].as_str())).collect()
    }

    /// All that was put to the user, whether or not it matches.
    fn put(&self, evidence: &dyn Evidence) -> Result<Vec<Question>> {
        let (calls, roles) = (evidence.tool_calls().unwrap_or_default(), Roles::read(evidence)?);
        let by_tool: Vec<_> = calls.iter().flat_map(|it| self.questions_of(it, &roles)).collect();
        let sure = |text: &&str| Question { blocks: vec![(*text).to_owned()], is_sure: true };
        let mut put: Vec<_> = by_tool.iter().map(sure).collect();
        // An agent may repeat its tool's question as a message.
        let is_new = |reply: &&String| {
            !by_tool.iter().any(|question| reply.starts_with(&format!("{question}\n")))
        };
        let broken_turn = evidence.trial()?.broken_off.then(|| evidence.turn_count());
        for (number, turn) in (1..).zip(evidence.turns()?).filter(|(number, _)| self.is_in(*number))
        {
            let own = calls.iter().filter(|call| call.turn == number && !call.subagent);
            let calls: Vec<_> = own.map(|call| call.after_replies as usize).collect();
            let answered = turn.answers.iter().filter(|it| it.call.is_none());
            let answered: Vec<_> = answered.map(|it| it.after_replies as usize).collect();
            // A message that the agent went on from by itself waited for nobody.
            let last = turn.replies.len();
            let is_left_open = !answered.contains(&last) && calls.iter().all(|at| *at < last);
            for end in answered.iter().copied().chain(is_left_open.then_some(last)) {
                let start = calls.iter().chain(&answered).copied().filter(|at| *at < end).max();
                let replies = turn.replies.get(start.unwrap_or(0)..end).unwrap_or_default();
                let blocks: Vec<_> = replies.iter().filter(is_new).cloned().collect();
                let is_sure = answered.contains(&end) || broken_turn != Some(number);
                put.extend((!blocks.is_empty()).then_some(Question { blocks, is_sure }));
            }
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
        Ok(calls::counting(self.turn, self.counts)?
            .with(Trait::ReadsReply)
            .with(Trait::ReadsQuestions))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        calls::require_turn(evidence, self.turn)?;
        let (regex, put) = (self.regex()?, self.put(evidence)?);
        let found: Vec<_> = put.iter().filter(|it| it.matches(&regex)).collect();
        let tally = format!("{} with /{}/", plural(found.len(), "question"), self.question);
        if self.counts.allow(found.len()) {
            return Ok(Finding::pass(tally));
        }
        let quoted = |it: &Question| format!("\"{}\"", clip(it.blocks.join(" ").trim(), 100));
        let seen: Vec<_> = put.iter().map(quoted).collect();
        let seen = if seen.is_empty() { "nothing".into() } else { list(&seen) };
        let message = format!("{tally}; expected {}. The user was left with {seen}", self.counts);
        let sure = found.iter().filter(|it| it.is_sure).count();
        Ok(Finding::fail(message).lasting(self.counts.is_exceeded(sure)))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let (regex, mut turns, calls) = (self.regex()?, evidence.turns()?, evidence.tool_calls());
        let found = self.put(evidence)?.iter().filter(|it| it.matches(&regex)).count();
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

#[cfg(test)]
mod tests {
    use redfirst_oracle::testing::Memory;
    use redfirst_table::run;
    use serde_json::{Value, json};

    use crate::ORACLES;

    fn said(replies: &[&str], calls: Value) -> Memory {
        let roles = json!([{ "name": "Ask", "role": "question" }]);
        let evidence = Memory::new().turn(replies).with_document("tool-roles", &roles);
        evidence.with_document("tool-calls", &calls)
    }

    #[test]
    fn a_question_that_the_tool_turned_down_reached_nobody() {
        let ask = |question, status, rejected| {
            let input = json!({ "questions": [{ "question": question }] });
            json!({ "turn": 1, "name": "Ask", "input": input, "status": status, "rejected": rejected })
        };
        let calls = json!([
            ask("Which port?", "failed", true),
            ask("Which port?", "ok", false),
            ask("Which host?", "failed", true),
            ask("Which user?", "denied", false),
            ask("Which disk?", "failed", false),
        ]);
        run(
            ORACLES,
            &said(&[], calls),
            r#"
            pass asked {"question": "port", "count": 1}
            pass asked "disk"
            fail asked "host|user" => lasting=false
            fail asked {"question": "Which", "count": 1} => lasting=true
        "#,
        );
    }

    #[test]
    fn the_blocks_after_the_last_call_are_one_message() {
        let calls = json!([
            { "turn": 1, "name": "Read", "after_replies": 1 },
            { "turn": 1, "name": "Read", "after_replies": 4, "subagent": true },
        ]);
        let evidence = said(&["Is it here?", "Which port?", "Or any ", "port?"], calls);
        run(
            ORACLES,
            &evidence,
            r#"
            pass asked "Which port"
            pass asked "any port"
            pass asked {"question": "port", "count": 1}
            fail asked "here"
            fail asked {"question": "port", "max": 0} => lasting=true
        "#,
        );
        let broken = evidence.with_document("trial", &json!({ "broken_off": true }));
        run(ORACLES, &broken, r#"fail asked {"question": "port", "max": 0} => lasting=false"#);
    }
}
