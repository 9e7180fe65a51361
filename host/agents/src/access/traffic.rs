//! What the gateway saw, set against the agent's own account.

use std::collections::BTreeMap;

use redfirst_core::documents::{Request, RequestOutcome, Usage};
use redfirst_core::evidence::{Billing, Transcript};
use redfirst_core::model::{Cause, TrialError};
use redfirst_core::suite::{Agent, Price, Provider, SCRIPTED_MODEL, Tokens};
use redfirst_sandbox::net::gateway::{self, Count, Ending, Exchange, Record, Refusal, Speaker};

use crate::failure;
use crate::reading::models::{changed, same};

const FREE: Price = Price { input: 0.0, cached_input: 0.0, cache_write: None, output: 0.0 };

pub fn add_traffic(
    transcript: &mut Transcript,
    record: &Record,
    agent: &Agent,
    provider: Provider,
) {
    let is_scripted = record.steps_left.is_some();
    if record.requests.is_empty() && agent.gateway.is_none() && !is_scripted {
        // Settings that we cannot see may send it elsewhere. Then its own account is all there is.
        if let Some(error) = transcript.error.as_mut().filter(|it| is_of_api(it.cause)) {
            error.message += "; it never called the gateway, so if its own settings name an \
                              endpoint, set `gateway = false` in its table";
        }
        return;
    }
    let price = if is_scripted { Some(FREE) } else { agent.price };
    let usage = |exchanges: &[Exchange]| {
        let used: gateway::Usage = exchanges.iter().map(|it| it.usage).sum();
        Usage {
            cost_usd: price.map(|price| cost(price, used, provider)),
            input_tokens: Some(used.input),
            cached_tokens: Some(used.cached),
            output_tokens: Some(used.output),
            estimated: exchanges.iter().any(|it| it.count == Count::Estimated),
        }
    };
    let described = |one| describe(one, usage(std::slice::from_ref(one)));
    let requests: Vec<_> = record.requests.iter().map(described).collect();
    let total = usage(&record.requests);
    transcript.usage = Usage { cost_usd: total.cost_usd.or(transcript.usage.cost_usd), ..total };

    let own = transcript.error.take();
    let is_moot = |error: &TrialError| transcript.stopped && error.cause == Cause::Script;
    let refused = record.requests.iter().filter_map(refusal).find(|error| !is_moot(error));
    transcript.error = match (own, refused) {
        // The agent takes our refusal for the provider's.
        (own, Some(ours)) if own.as_ref().is_none_or(|it| it.cause != Cause::Interrupted) => {
            Some(ours)
        }
        (own, _) => own
            .or_else(|| hidden_failure(&requests, provider))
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

/// Whether `add_traffic` would find an error, were the conversation to end now.
pub fn has_failed(record: &Record, provider: Provider) -> bool {
    let requests = unpriced(record);
    is_hopeless(record)
        || hidden_failure(&requests, provider).or_else(|| change_of_model(&requests)).is_some()
}

/// Some agents retry for minutes, or for ever, and cannot be told not to.
pub fn is_hopeless(record: &Record) -> bool {
    const TRIES: usize = 3;
    let requests = unpriced(record);
    let keeps_failing = |subagent: bool| {
        let own: Vec<_> =
            of_conversations(&requests).filter(|it| it.subagent == subagent).collect();
        own.iter().rev().take_while(|it| it.error.is_some()).count() >= TRIES
    };
    record.requests.iter().any(|it| refusal(it).is_some())
        || [false, true].into_iter().any(keeps_failing)
}

fn unpriced(record: &Record) -> Vec<Request> {
    record.requests.iter().map(|it| describe(it, Usage::default())).collect()
}

pub(super) fn cost(price: Price, used: gateway::Usage, provider: Provider) -> f64 {
    let gateway::Usage { input, cached, written, written_for_an_hour, output } = used;
    let tokens = Tokens { input, cached, output, ..Tokens::default() };
    price.of(match provider {
        Provider::Anthropic => Tokens {
            written_for_minutes: written.saturating_sub(written_for_an_hour),
            written_for_hour: written_for_an_hour,
            ..tokens
        },
        _ => Tokens { written, ..tokens },
    })
}

pub fn out_of_budget(spent: f64, budget: f64) -> String {
    format!("the agent ran out of budget: it spent ${spent:.4} of ${budget:.4}")
}

/// The model that was asked for, if another one answered.
pub fn passed_over(transcript: &Transcript) -> Option<String> {
    let seen = || {
        let first = main_answers(transcript.requests.as_deref()?).next()?;
        first.asked_model.clone().filter(|asked| first.model.iter().any(|it| !same(it, asked)))
    };
    let own = transcript.vitals.as_ref().and_then(|vitals| vitals.asked_model.clone());
    own.or_else(seen).filter(|_| transcript.steps_left.is_none())
}

fn describe(exchange: &Exchange, usage: Usage) -> Request {
    let (outcome, error) = match &exchange.ending {
        Ending::Answered => (RequestOutcome::Answered, None),
        Ending::Cut => (RequestOutcome::Cut, None),
        Ending::Failed(words) => (RequestOutcome::Failed, Some(words.clone())),
        Ending::Refused(refusal) => (RequestOutcome::Refused, Some(refusal.to_string())),
    };
    Request {
        turn: exchange.turn,
        subagent: exchange.speaker == Speaker::Subagent,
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

pub(super) fn is_of_api(cause: Cause) -> bool {
    matches!(cause, Cause::Auth | Cause::ApiRefused | Cause::ApiUnavailable)
}

/// One that no retry can get past.
fn refusal(exchange: &Exchange) -> Option<TrialError> {
    let Ending::Refused(refusal) = &exchange.ending else { return None };
    let cause = match refusal {
        Refusal::Budget(_) => Cause::Budget,
        Refusal::RecordFull | Refusal::TooLarge => Cause::Limit,
        Refusal::ScriptRanOut | Refusal::NoShell | Refusal::NotScripted => Cause::Script,
        _ => return None,
    };
    Some(TrialError::new(cause, refusal.to_string()))
}

/// Leaves out the requests of helpers, such as one for a title, which an agent can do without.
/// They offer no tools, where its conversations do.
fn of_conversations(requests: &[Request]) -> impl Iterator<Item = &Request> + Clone {
    let has_tools = |request: &Request| request.tools.as_ref().is_some_and(|it| !it.is_empty());
    let any_has = requests.iter().any(has_tools);
    requests.iter().filter(move |request| !any_has || has_tools(request))
}

fn main_answers(requests: &[Request]) -> impl Iterator<Item = &Request> {
    of_conversations(requests).filter(|it| !it.subagent && it.outcome == RequestOutcome::Answered)
}

/// A failure that no later answer in the same turn made good.
fn hidden_failure(requests: &[Request], provider: Provider) -> Option<TrialError> {
    let mut open = BTreeMap::new();
    for request in of_conversations(requests) {
        let speaker = (request.turn, request.subagent);
        match &request.error {
            Some(said) => drop(open.insert(speaker, (request.status, said))),
            None if request.outcome == RequestOutcome::Answered => drop(open.remove(&speaker)),
            None => {}
        }
    }
    let (status, said) = open.into_values().next()?;
    let status = status.filter(|status| *status >= 300);
    let cause = status.map_or(Cause::ApiUnavailable, |it| failure::cause_of_status(it.into()));
    Some(failure::reported(cause, said, &format!("check {}", provider.key_variable())))
}

/// An agent may choose another model. A fallback is no choice: neither the endpoint's, which
/// answers the same name with another model, nor the agent's after a failure.
fn change_of_model(requests: &[Request]) -> Option<TrialError> {
    let (mut answered_by, mut failed) = (BTreeMap::new(), None);
    for request in of_conversations(requests).filter(|it| !it.subagent) {
        let asked = &request.asked_model;
        if request.error.is_some() {
            failed.get_or_insert(asked);
        } else if let (Some(model), RequestOutcome::Answered) = (&request.model, request.outcome) {
            let before = *answered_by.entry(failed.take().unwrap_or(asked)).or_insert(model);
            if !same(before, model) {
                return Some(changed(before, model));
            }
        }
    }
    None
}
