//! Transcripts in the Agent Trajectory Interchange Format, version 1.8: one trajectory a trial.

use std::path::Path;
use std::{fs, io};

use redfirst_core::evidence::{Moment, Transcript, TrialRecord, moments};
use serde_json::{Value, json};

use super::json;
use crate::text::name_of;
use crate::{Reading, proof, write_line};

/// A JSON array.
pub fn render(reading: &Reading) -> io::Result<String> {
    let mut trajectories = Vec::new();
    each_trajectory(reading, |_, trajectory| {
        trajectories.push(trajectory);
        Ok(())
    })?;
    Ok(json::to_text(&trajectories))
}

/// A file for each, named `SCENARIO.TRIAL.json`, which is how the format's validator takes them.
pub fn write_trajectories(reading: &Reading, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    each_trajectory(reading, |trial, trajectory| {
        // A stored run may come from anyone, and its ids must not lead out of the folder.
        let scenario = trial.id.cell.name().replace('%', "%25").replace('/', "%2F");
        let file = fs::File::create(folder.join(format!("{scenario}.{}.json", trial.id.number)))?;
        write_line(file, &json::to_text(&trajectory))
    })
}

/// A static scenario, or a trial that never reached its agent, has none.
fn each_trajectory(
    reading: &Reading,
    mut take: impl FnMut(&TrialRecord, Value) -> io::Result<()>,
) -> io::Result<()> {
    let run = &reading.run;
    for planned in &run.manifest.scenarios {
        let Some(agent) = &planned.agent else { continue };
        for trial in run.ledger.trials_of(&planned.cell()) {
            let evidence = run.evidence(trial)?;
            let transcript = evidence.as_ref().map(|evidence| evidence.transcript());
            let begun = transcript.filter(|transcript| !transcript.turns.is_empty());
            let Some(told) = begun else { continue };
            let mut trajectory = trajectory(&run.manifest.id, agent, trial, told);
            if let Some(proof) = reading.proof_of(&planned.cell().name()) {
                trajectory["extra"]["proof"] = proof::told(proof);
            }
            take(trial, trajectory)?;
        }
    }
    Ok(())
}

fn trajectory(run: &str, agent: &str, trial: &TrialRecord, transcript: &Transcript) -> Value {
    let id = format!("{run}/{}", trial.id);
    let steps: Vec<_> = (1..).zip(moments(transcript)).map(|(id, one)| step(id, one)).collect();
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
        "extra": { "run": run, "scenario": trial.id.cell.scenario, "trial": json::trial(trial) },
    })
}

fn step(id: u32, moment: Moment) -> Value {
    let said =
        |source, message: &str| json!({ "step_id": id, "source": source, "message": message });
    match moment {
        Moment::Prompt { text, .. } | Moment::Answer(text) => said("user", text),
        Moment::Hook(hook) => {
            let message =
                format!("hook {} ({}): {}", hook.event, name_of(hook.outcome), hook.output);
            said("system", &message)
        }
        Moment::Reply(text) => said("agent", text),
        Moment::Stderr(text) => said("system", &format!("stderr: {text}")),
        Moment::Exit(code) => said("system", &format!("exit {code}")),
        Moment::Call(call) => {
            let call_id = format!("call-{id}");
            // The format wants an object, and a free-form tool takes a string.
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
            (1..).zip(moments(&transcript)).map(|(id, one)| step(id, one)).collect();
        let messages: Vec<_> = steps.iter().map(|step| &step["message"]).collect();
        assert_eq!(messages, ["go", "first", "", "last", "again", ""]);
        let (call, result) = (&steps[2]["tool_calls"][0], &steps[2]["observation"]["results"][0]);
        assert_eq!([&call["function_name"], &result["content"]], ["Read", "A"]);
        assert_eq!(call["tool_call_id"], result["source_call_id"]);
        assert_eq!(steps[5]["tool_calls"][0]["arguments"], json!({ "input": "free text" }));
    }
}
