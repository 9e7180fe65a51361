//! The user's side of a conversation: fixed rules that answer questions and plans.

use redfirst_core::documents::{Answer, ToolCall, Turn};
use redfirst_core::evidence::Transcript;
use redfirst_core::files::truncate_line;
use redfirst_core::model::{LenientJson, TrialError, now_us, trial_error};
use redfirst_core::suite::AnswerRule;
use serde_json::Value;

/// Codex's question tools return at once, so the answer is sent as the next message.
const QUESTION_TOOLS: &str = "request_user_input";
const APPROVAL: &str = "approve";

pub enum UserRequest {
    Questions(Vec<Question>),
    Plan(String),
}

#[derive(Clone)]
pub struct Question {
    pub text: String,
    /// Their labels.
    pub options: Vec<String>,
}

impl Question {
    /// One item of a question tool's `questions`.
    pub fn of(item: &Value) -> Self {
        let label = |option: &Value| option.as_str().unwrap_or(option["label"].text()).to_owned();
        Self {
            text: item["question"].as_str().unwrap_or(item["title"].text()).into(),
            options: item["options"].items().iter().map(label).collect(),
        }
    }
}

pub enum UserResponse {
    /// Each question, with its answer.
    Answers(Vec<(String, String)>),
    Approved,
    /// The call fails with these words.
    Declined(String),
}

#[derive(Default)]
pub struct Answerer<'a> {
    /// Each rule, with how many times it has been used.
    rules: Vec<(&'a AnswerRule, u64)>,
    pub dialogue: Dialogue,
}

/// What was said for the user.
#[derive(Clone, Default)]
pub struct Dialogue {
    /// For each message that was sent, the number of its turn.
    turns: Vec<u32>,
    /// For each of them, when it was sent, by `now_us`.
    pub sent_us: Vec<u64>,
    /// The index of each call that was answered, and the answer.
    calls: Vec<(u32, String)>,
}

impl<'a> Answerer<'a> {
    pub fn new(rules: &'a [AnswerRule]) -> Self {
        Self { rules: rules.iter().map(|rule| (rule, 0)).collect(), ..Self::default() }
    }

    pub fn note_message(&mut self, turn: u32) {
        self.dialogue.turns.push(turn);
        self.dialogue.sent_us.push(now_us());
    }

    fn take(&mut self, question: Option<&str>, options: &[String]) -> Option<String> {
        let open = self.rules.iter_mut().filter(|(rule, uses)| *uses < rule.max);
        open.filter(|(rule, _)| rule.matches(question))
            .find_map(|(rule, uses)| rule.answer(options).inspect(|_| *uses += 1))
    }

    fn answer(&mut self, Question { text, options }: &Question) -> Result<String, TrialError> {
        self.take(Some(text), options).ok_or_else(|| match options.is_empty() {
            true => unanswered("question", text),
            false => unanswered("question", &format!("{text} [{}]", options.join(" | "))),
        })
    }

    /// The user's next message, if a rule answers a question that the turn ended with.
    pub fn answer_turn(&mut self, transcript: &Transcript) -> Result<Option<String>, TrialError> {
        let is_open = |call: &&ToolCall| {
            call.turn as usize == transcript.turns.len()
                && call.name.starts_with(QUESTION_TOOLS)
                && !call.rejected
        };
        let open = transcript.calls().iter().filter(is_open);
        let mut answers = Vec::new();
        for one in open.flat_map(|call| call.input["questions"].items()) {
            answers.push(self.answer(&Question::of(one))?);
        }
        if !answers.is_empty() {
            return Ok(Some(answers.join("\n")));
        }
        // A closing message may come in several blocks.
        let Some(turn) = transcript.turns.last() else { return Ok(None) };
        let is_own = |it: &&ToolCall| it.turn as usize == transcript.turns.len() && !it.subagent;
        let start = transcript.calls().iter().rfind(is_own).map_or(0, |it| it.after_replies);
        let start = turn.replies.len().saturating_sub(1).min(start as usize);
        let closing = &turn.replies[start..];
        Ok(if closing.is_empty() { None } else { self.take(Some(&closing.join("\n")), &[]) })
    }

    pub fn answer_call(
        &mut self,
        call: u32,
        asked: UserRequest,
    ) -> Result<UserResponse, TrialError> {
        if self.rules.is_empty() {
            return Ok(UserResponse::Declined(
                "The user is away, and cannot answer. End your turn.".into(),
            ));
        }
        match asked {
            UserRequest::Questions(questions) => {
                let mut answers = Vec::new();
                for question in questions {
                    let text = self.answer(&question)?;
                    self.dialogue.calls.push((call, text.clone()));
                    answers.push((question.text, text));
                }
                Ok(UserResponse::Answers(answers))
            }
            UserRequest::Plan(plan) => {
                let text = self.take(None, &[]).ok_or_else(|| unanswered("plan", &plan))?;
                self.dialogue.calls.push((call, text.clone()));
                Ok(if text.trim().eq_ignore_ascii_case(APPROVAL) {
                    UserResponse::Approved
                } else {
                    UserResponse::Declined(text)
                })
            }
        }
    }
}

impl Dialogue {
    /// `places` has the new index of each call.
    pub fn move_calls(&mut self, places: &[u32]) {
        for (index, _) in &mut self.calls {
            *index = places.get(*index as usize).copied().unwrap_or(*index);
        }
    }

    /// A session records each answer as a turn of its own. This merges it into the turn that it
    /// continues. It is an error if the model never replied to one.
    pub fn merge_answers(&self, mut transcript: Transcript) -> Transcript {
        // A message is an answer if it is in the same turn as the message before it.
        let mut pairs = self.turns.array_windows().zip(2..);
        let ignored = pairs
            .find(|([before, turn], message)| before == turn && transcript.is_silent(*message));
        transcript.error = transcript.error.or(ignored.map(|([turn, _], _)| {
            trial_error!(NoAnswer, "the model never replied to an answer in turn {turn}")
        }));
        // For each message, its turn, and how many replies of that turn came before it.
        let (mut places, mut turns) = (Vec::new(), Vec::<Turn>::new());
        for (part, &number) in std::mem::take(&mut transcript.turns).into_iter().zip(&self.turns) {
            let Some(turn) = turns.get_mut(number as usize - 1) else {
                places.push((number, 0));
                turns.push(part);
                continue;
            };
            let after_replies = turn.replies.len() as u32;
            places.push((number, after_replies));
            turn.answers.push(Answer { after_replies, call: None, text: part.prompt });
            turn.replies.extend(part.replies);
            turn.stderr = turn.stderr.take().zip(part.stderr).map(|(first, next)| first + &next);
            turn.exit_code = turn.exit_code.filter(|code| *code != 0).or(part.exit_code);
        }
        let place = |message: u32| {
            places.get((message as usize).wrapping_sub(1)).copied().unwrap_or((message, 0))
        };
        for (index, call) in (0..).zip(transcript.tool_calls.iter_mut().flatten()) {
            let (number, earlier) = place(call.turn);
            (call.turn, call.after_replies) = (number, call.after_replies + earlier);
            for (_, text) in self.calls.iter().filter(|answered| answered.0 == index).cloned() {
                let answer = Answer { after_replies: call.after_replies, call: Some(index), text };
                turns[number as usize - 1].answers.push(answer);
            }
        }
        let uses =
            transcript.skills.iter_mut().flat_map(|it| &mut it.used).map(|used| &mut used.turn);
        let vitals = transcript.vitals.iter_mut().flat_map(|vitals| {
            let silences = vitals.silences.iter_mut().map(|silence| &mut silence.turn);
            vitals.hooks.iter_mut().map(|hook| &mut hook.turn).chain(silences)
        });
        uses.chain(vitals).for_each(|turn| *turn = place(*turn).0);
        Transcript { turns, ..transcript }
    }
}

fn unanswered(what: &str, text: &str) -> TrialError {
    let text = truncate_line(text, 500, "...");
    trial_error!(
        Unanswered,
        "no rule in `answers` is left for the agent's {what}: {text}; add one, or raise its `max`"
    )
}
