//! Transcripts in the Agent Trajectory Interchange Format, version 1.8: one trajectory a trial.

use std::path::Path;
use std::{fs, io};

use redfirst_core::evidence::{TimelineEvent, Transcript, TrialRecord, timeline};
use serde_json::{Value, json};

use super::json;
use crate::json_text::to_text;
use crate::output::write_line;
use crate::text::serde_name;
use crate::{RunView, proof};

/// A JSON array.
pub fn render(view: &RunView) -> io::Result<String> {
    let all = trajectories(view).map(|one| one.map(|(_, trajectory)| trajectory));
    Ok(to_text(&all.collect::<io::Result<Vec<_>>>()?))
}

/// Writes a file for each trial, `SCENARIO.TRIAL.json`, since ATIF's validator reads one
/// trajectory from each file.
pub fn write_trajectories(view: &RunView, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    trajectories(view).try_for_each(|one| {
        let (trial, trajectory) = one?;
        // A stored run may come from anyone, and its ids must not lead out of the folder.
        let scenario = trial.id.cell.name().replace('%', "%25").replace('/', "%2F");
        let file = fs::File::create(folder.join(format!("{scenario}.{}.json", trial.id.number)))?;
        write_line(file, &to_text(&trajectory))
    })
}

/// A static scenario, or a trial that never reached its agent, has no trajectory.
fn trajectories(view: &RunView) -> impl Iterator<Item = io::Result<(&TrialRecord, Value)>> {
    let run = &view.run;
    let trials = run.manifest.scenarios.iter().flat_map(|planned| {
        let trials = run.ledger.trials_of(&planned.cell());
        trials.filter_map(|trial| Some((planned.agent.as_ref()?, trial)))
    });
    trials.filter_map(|(agent, trial)| match run.evidence(trial).transpose()? {
        Ok(evidence) if evidence.transcript().turns.is_empty() => None,
        Ok(evidence) => Some(Ok((trial, trajectory(view, agent, trial, evidence.transcript())))),
        Err(error) => Some(Err(error)),
    })
}

fn trajectory(view: &RunView, agent: &str, trial: &TrialRecord, transcript: &Transcript) -> Value {
    let (run, cell) = (&view.run.manifest.id, &trial.id.cell);
    let proof = view.proof_of(&cell.name()).map(proof::to_json);
    let id = format!("{run}/{}", trial.id);
    let steps: Vec<_> = (1..).zip(timeline(transcript)).map(|(id, one)| step(id, one)).collect();
    let usage = &transcript.usage;
    json!({
        "schema_version": "ATIF-v1.8",
        "session_id": id,
        "trajectory_id": id,
        "agent": without_nulls(json!({
            "name": agent,
            "version": transcript.version.as_deref().unwrap_or("unknown"),
            "model_name": transcript.model,
        })),
        "steps": steps,
        "final_metrics": without_nulls(json!({
            "total_prompt_tokens": usage.input_tokens,
            "total_completion_tokens": usage.output_tokens,
            "total_cached_tokens": usage.cached_tokens,
            "total_cost_usd": usage.cost_usd,
            "total_steps": steps.len(),
        })),
        "extra": without_nulls(json!({
            "run": run, "scenario": cell.scenario, "trial": json::trial(trial), "proof": proof,
        })),
    })
}

fn step(id: u32, moment: TimelineEvent) -> Value {
    let said =
        |source, message: &str| json!({ "step_id": id, "source": source, "message": message });
    match moment {
        TimelineEvent::Prompt { text, .. } | TimelineEvent::Answer(text) => said("user", text),
        TimelineEvent::Hook(hook) => {
            let message =
                format!("hook {} ({}): {}", hook.event, serde_name(hook.outcome), hook.output);
            said("system", &message)
        }
        TimelineEvent::Reply(text) => said("agent", text),
        TimelineEvent::Stderr(text) => said("system", &format!("stderr: {text}")),
        TimelineEvent::Exit(code) => said("system", &format!("exit {code}")),
        TimelineEvent::Call(call) => {
            let call_id = format!("call-{id}");
            // ATIF requires an object, but a free-form tool's input is a string.
            let arguments = match &call.input {
                Value::Object(_) => call.input.clone(),
                input => json!({ "input": input }),
            };
            let mut step = said("agent", "");
            step["tool_calls"] = json!([{
                "tool_call_id": call_id, "function_name": call.name, "arguments": arguments,
                "extra": without_nulls(json!({ "status": call.status, "subagent": call.subagent, "by": call.by })),
            }]);
            step["observation"] =
                json!({ "results": [{ "source_call_id": call_id, "content": call.output }] });
            step
        }
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_fall_between_the_replies_that_they_fell_between() {
        let transcript = json!({
            "turns": [{ "prompt": "go", "replies": ["first", "last"] }, { "prompt": "again" }],
            "tool_calls": [
                { "turn": 1, "after_replies": 1, "name": "Read", "input": { "path": "a" }, "output": "A" },
                { "turn": 2, "after_replies": 0, "name": "patch", "input": "free text" },
            ],
        });
        let transcript = serde_json::from_value(transcript).unwrap();
        let steps: Vec<_> =
            (1..).zip(timeline(&transcript)).map(|(id, one)| step(id, one)).collect();
        let messages: Vec<_> = steps.iter().map(|step| &step["message"]).collect();
        assert_eq!(messages, ["go", "first", "", "last", "again", ""]);
        let (call, result) = (&steps[2]["tool_calls"][0], &steps[2]["observation"]["results"][0]);
        assert_eq!([&call["function_name"], &result["content"]], ["Read", "A"]);
        assert_eq!(call["tool_call_id"], result["source_call_id"]);
        assert_eq!(steps[5]["tool_calls"][0]["arguments"], json!({ "input": "free text" }));
    }
}
