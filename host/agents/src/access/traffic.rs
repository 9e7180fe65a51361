//! Combining the gateway's record with what the agent itself reported.

use std::collections::BTreeMap;

use redfirst_core::documents::{Request, RequestOutcome, Usage};
use redfirst_core::evidence::{Billing, Transcript};
use redfirst_core::model::{Cause, TrialError};
use redfirst_core::suite::{Agent, Price, Provider, SCRIPTED_MODEL, Tokens};
use redfirst_sandbox::net::gateway::{Exchange, ExchangeOutcome, Record, Refusal, Requester};

use crate::failure;
use crate::reading::events;
use crate::reading::models::{is_same_model, model_changed};

const FREE: Price = Price { input: 0.0, cached_input: 0.0, cache_write: None, output: 0.0 };

/// Sets the transcript's requests, usage and model from the record, and adds any error it shows.
pub fn apply_gateway_record(
    transcript: &mut Transcript,
    record: &Record,
    agent: &Agent,
    provider: Provider,
) {
    let is_scripted = record.steps_left.is_some();
    if record.requests.is_empty() && agent.gateway.is_none() && !is_scripted {
        // Settings that we cannot see may send the agent to another endpoint. Then we have only its
        // own report.
        if let Some(error) = transcript.error.as_mut().filter(|it| is_api_error(it.cause)) {
            error.message += "; it never called the gateway, so if its own settings name an \
                              endpoint, set `gateway = false` in its table";
        }
        return;
    }
    let price = if is_scripted { Some(FREE) } else { agent.price };
    let usage = |exchanges: &[Exchange]| {
        let used = exchanges.iter().map(|it| it.usage).fold(Tokens::default(), Tokens::plus);
        let estimated = exchanges.iter().any(|it| it.usage_is_estimated);
        Usage { estimated, ..events::usage(used, price, None) }
    };
    let described = |one| to_request(one, usage(std::slice::from_ref(one)));
    let requests: Vec<_> = record.requests.iter().map(described).collect();
    let total = usage(&record.requests);
    transcript.usage = Usage { cost_usd: total.cost_usd.or(transcript.usage.cost_usd), ..total };

    let own = transcript.error.take();
    let is_irrelevant = |error: &TrialError| transcript.stopped && error.cause == Cause::Script;
    let refused =
        record.requests.iter().filter_map(fatal_refusal).find(|error| !is_irrelevant(error));
    transcript.error = match (own, refused) {
        // The agent mistakes the gateway's refusal for the provider's, so ours is the better error.
        (own, Some(ours)) if own.as_ref().is_none_or(|it| it.cause != Cause::Interrupted) => {
            Some(ours)
        }
        (own, _) => own
            .or_else(|| unrecovered_failure(&requests, provider))
            .or_else(|| change_of_model(&requests)),
    };
    let answering = || main_answers(&requests).filter_map(|it| it.model.as_ref());
    if is_scripted {
        (transcript.model, transcript.billing) = (Some(SCRIPTED_MODEL.into()), Billing::None);
    } else if !answering().any(|model| transcript.model.as_ref() == Some(model)) {
        transcript.model = answering().next().cloned().or(transcript.model.take());
    }
    (transcript.requests, transcript.steps_left) = (Some(requests), record.steps_left);
}

/// Whether the record would give the trial an error if the conversation ended now.
pub fn has_failed(record: &Record, provider: Provider) -> bool {
    let requests = requests_without_usage(record);
    should_give_up(record)
        || unrecovered_failure(&requests, provider).or_else(|| change_of_model(&requests)).is_some()
}

/// Whether to stop waiting for the agent. Some retry for minutes, or for ever, and cannot be told
/// not to.
pub fn should_give_up(record: &Record) -> bool {
    const MAX_FAILURES: usize = 3;
    let requests = requests_without_usage(record);
    let keeps_failing = |subagent: bool| {
        let own = without_side_requests(&requests).filter(|it| it.subagent == subagent);
        own.rev().take_while(|it| it.error.is_some()).count() >= MAX_FAILURES
    };
    record.requests.iter().any(|it| fatal_refusal(it).is_some())
        || [false, true].into_iter().any(keeps_failing)
}

fn requests_without_usage(record: &Record) -> Vec<Request> {
    record.requests.iter().map(|it| to_request(it, Usage::default())).collect()
}

pub fn out_of_budget_message(spent: f64, budget: f64) -> String {
    format!("the agent ran out of budget: it spent ${spent:.4} of ${budget:.4}")
}

/// The model that was asked for, if another one answered.
pub fn replaced_model(transcript: &Transcript) -> Option<String> {
    if transcript.steps_left.is_some() {
        return None;
    }
    if let Some(own) = transcript.vitals.as_ref().and_then(|vitals| vitals.asked_model.clone()) {
        return Some(own);
    }
    let first = main_answers(transcript.requests.as_deref()?).next()?;
    first.asked_model.clone().filter(|asked| first.model.iter().any(|it| !is_same_model(it, asked)))
}

fn to_request(exchange: &Exchange, usage: Usage) -> Request {
    let (outcome, error) = match &exchange.outcome {
        ExchangeOutcome::Answered => (RequestOutcome::Answered, None),
        ExchangeOutcome::Cut => (RequestOutcome::Cut, None),
        ExchangeOutcome::Failed(message) => (RequestOutcome::Failed, Some(message.clone())),
        ExchangeOutcome::Refused(refusal) => (RequestOutcome::Refused, Some(refusal.to_string())),
    };
    Request {
        turn: exchange.turn,
        subagent: exchange.requester == Requester::Subagent,
        asked_model: exchange.model_asked.clone(),
        model: exchange.model_answering.clone(),
        status: exchange.status,
        outcome,
        error,
        usage,
        tools: exchange.tools.clone(),
        calls: exchange.calls.clone(),
    }
}

pub(super) fn is_api_error(cause: Cause) -> bool {
    matches!(cause, Cause::Auth | Cause::ApiRefused | Cause::ApiUnavailable)
}

/// The error for a refusal that no retry can get past.
fn fatal_refusal(exchange: &Exchange) -> Option<TrialError> {
    let ExchangeOutcome::Refused(refusal) = &exchange.outcome else { return None };
    let cause = match refusal {
        Refusal::Budget(_) => Cause::Budget,
        Refusal::RecordFull | Refusal::TooLarge => Cause::Limit,
        Refusal::ScriptRanOut | Refusal::NoShell | Refusal::NotScripted => Cause::Script,
        _ => return None,
    };
    Some(TrialError::new(cause, refusal.to_string()))
}

/// Leaves out side requests, such as one for a title, which an agent can do without. They offer no
/// tools, whereas its conversations do.
fn without_side_requests(requests: &[Request]) -> impl DoubleEndedIterator<Item = &Request> {
    let has_tools = |request: &Request| request.tools.as_ref().is_some_and(|it| !it.is_empty());
    let any_has = requests.iter().any(has_tools);
    requests.iter().filter(move |request| !any_has || has_tools(request))
}

fn main_answers(requests: &[Request]) -> impl Iterator<Item = &Request> {
    without_side_requests(requests)
        .filter(|it| !it.subagent && it.outcome == RequestOutcome::Answered)
}

/// A failed request that was not followed by a successful one in the same turn.
fn unrecovered_failure(requests: &[Request], provider: Provider) -> Option<TrialError> {
    let mut failures = BTreeMap::new();
    for request in without_side_requests(requests) {
        let sender = (request.turn, request.subagent);
        match &request.error {
            Some(message) => drop(failures.insert(sender, (request.status, message))),
            None if request.outcome == RequestOutcome::Answered => drop(failures.remove(&sender)),
            None => {}
        }
    }
    let (status, message) = failures.into_values().next()?;
    let status = status.filter(|status| *status >= 300);
    let cause = status.map_or(Cause::ApiUnavailable, |it| failure::cause_of_status(it.into()));
    Some(failure::reported_error(cause, message, &format!("check {}", provider.key_variable())))
}

/// An agent may choose to switch models, but a fallback is an error. There are two kinds: the
/// endpoint answers the same name with another model, or the agent switches after a failure.
fn change_of_model(requests: &[Request]) -> Option<TrialError> {
    let (mut answered_by, mut failed) = (BTreeMap::new(), None);
    for request in without_side_requests(requests).filter(|it| !it.subagent) {
        let asked = &request.asked_model;
        if request.error.is_some() {
            failed.get_or_insert(asked);
        } else if let (Some(model), RequestOutcome::Answered) = (&request.model, request.outcome) {
            let before = *answered_by.entry(failed.take().unwrap_or(asked)).or_insert(model);
            if !is_same_model(before, model) {
                return Some(model_changed(before, model));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answered(asked: &str, answering: &str) -> Exchange {
        Exchange {
            model_asked: Some(asked.into()),
            model_answering: Some(answering.into()),
            outcome: ExchangeOutcome::Answered,
            tools: Some(vec!["Bash".into()]),
            ..Exchange::default()
        }
    }

    fn failed(status: u16) -> Exchange {
        Exchange {
            status: Some(status),
            outcome: ExchangeOutcome::Failed("no".into()),
            ..answered("m", "m")
        }
    }

    fn record(requests: &[Exchange]) -> Record {
        Record { requests: requests.into(), ..Record::default() }
    }

    #[test]
    fn only_a_later_answer_to_the_same_sender_and_turn_makes_up_for_a_failure() {
        let good = answered("m", "m");
        for (later, expected) in [
            (good.clone(), None),
            (Exchange { turn: 2, ..good.clone() }, Some(Cause::RateLimit)),
            (Exchange { requester: Requester::Subagent, ..good.clone() }, Some(Cause::RateLimit)),
            (Exchange { tools: None, ..good.clone() }, Some(Cause::RateLimit)),
            (Exchange { outcome: ExchangeOutcome::Cut, ..good.clone() }, Some(Cause::RateLimit)),
        ] {
            let requests = requests_without_usage(&record(&[failed(429), later.clone()]));
            let error = unrecovered_failure(&requests, Provider::Anthropic);
            assert_eq!(error.map(|it| it.cause), expected, "{later:?}");
        }
    }

    #[test]
    fn a_fallback_is_an_error_and_a_chosen_model_is_not() {
        let fails = |requests: &[Exchange]| has_failed(&record(requests), Provider::Anthropic);
        assert!(!fails(&[answered("m", "m"), answered("n", "n")]));
        assert!(fails(&[answered("m", "m"), answered("m", "n")]));
        assert!(fails(&[answered("m", "m"), failed(529), answered("n", "n")]));
    }

    #[test]
    fn three_failures_in_a_row_or_a_fatal_refusal_end_the_wait() {
        let gives_up = |requests: &[Exchange]| should_give_up(&record(requests));
        assert!(gives_up(&[500; 3].map(failed)));
        assert!(!gives_up(&[failed(500), answered("m", "m"), failed(500), failed(500)]));
        let ending = ExchangeOutcome::Refused(Refusal::ScriptRanOut);
        assert!(gives_up(&[Exchange { outcome: ending, ..Exchange::default() }]));
    }
}
