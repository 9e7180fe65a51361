//! Each step as calls of an agent's own tools.

use serde_json::json;

use super::script::{Step, call};

pub fn for_claude(step: &Step) -> Vec<Step> {
    match step {
        Step::Shell(script) => vec![call("Bash", json!({ "command": script }))],
        Step::Write { path, content } => {
            vec![call("Write", json!({ "file_path": path, "content": content }))]
        }
        Step::Edit { path, old, new } => vec![
            call("Read", json!({ "file_path": path })),
            call("Edit", json!({ "file_path": path, "old_string": old, "new_string": new })),
        ],
        Step::Skill(name) => vec![call("Skill", json!({ "skill": name }))],
        Step::Delegate(prompt) => {
            vec![call("Agent", json!({ "description": "help", "prompt": prompt }))]
        }
        _ => vec![step.clone()],
    }
}

pub fn for_codex(step: &Step) -> Vec<Step> {
    let run = |script: &str| vec![call("exec_command", json!({ "cmd": script }))];
    let patch = |body: String| {
        vec![call("apply_patch", format!("*** Begin Patch\n{body}*** End Patch\n").into())]
    };
    let marked = |mark: &str, text: &str| {
        text.lines().map(|line| [mark, line, "\n"].concat()).collect::<String>()
    };
    match step {
        Step::Shell(script) => run(script),
        Step::Write { path, content } => {
            patch(format!("*** Add File: {path}\n{}", marked("+", content)))
        }
        Step::Edit { path, old, new } => {
            patch(format!("*** Update File: {path}\n@@\n{}{}", marked("-", old), marked("+", new)))
        }
        Step::Skill(name) => run(&match name.split_once(':') {
            Some((plugin, name)) => {
                format!("cat \"$CODEX_HOME\"/plugins/cache/*/{plugin}/*/skills/{name}/SKILL.md")
            }
            None => format!("cat \"$CODEX_HOME/skills/{name}/SKILL.md\""),
        }),
        Step::Delegate(prompt) => vec![
            call("collaboration.spawn_agent", json!({ "message": prompt, "task_name": "help" })),
            call("collaboration.wait_agent", json!({ "timeout_ms": 60_000 })),
        ],
        _ => vec![step.clone()],
    }
}

pub fn for_gemini(step: &Step) -> Vec<Step> {
    vec![match step {
        Step::Shell(script) => call("run_shell_command", json!({ "command": script })),
        Step::Write { path, content } => {
            call("write_file", json!({ "file_path": path, "content": content }))
        }
        Step::Edit { path, old, new } => {
            let input = json!({ "file_path": path, "instruction": "edit", "old_string": old, "new_string": new });
            return vec![call("read_file", json!({ "file_path": path })), call("replace", input)];
        }
        Step::Skill(name) => call("activate_skill", json!({ "name": name })),
        Step::Delegate(prompt) => {
            call("invoke_agent", json!({ "agent_name": "generalist", "prompt": prompt }))
        }
        _ => step.clone(),
    }]
}

/// Its sub-agent must end with a call.
pub fn for_geminis_subagent(step: &Step) -> Vec<Step> {
    match step {
        Step::Say(text) => {
            vec![step.clone(), call("complete_task", json!({ "result": { "response": text } }))]
        }
        _ => for_gemini(step),
    }
}

pub fn for_opencode(step: &Step) -> Vec<Step> {
    let patch = || match for_codex(step).remove(0) {
        Step::Call { name, input } => call(&name, json!({ "patchText": input })),
        _ => unreachable!(),
    };
    vec![match step {
        Step::Shell(script) => call("bash", json!({ "command": script })),
        Step::Write { .. } => patch(),
        Step::Edit { path, .. } => return vec![call("read", json!({ "filePath": path })), patch()],
        Step::Skill(name) => call("skill", json!({ "name": name })),
        Step::Delegate(prompt) => call(
            "task",
            json!({ "description": "help", "subagent_type": "general", "prompt": prompt }),
        ),
        _ => step.clone(),
    }]
}

pub fn for_copilot(step: &Step) -> Vec<Step> {
    vec![match step {
        Step::Shell(script) => call("bash", json!({ "command": script, "description": "a step" })),
        Step::Write { .. } => return for_codex(step),
        Step::Edit { path, .. } => {
            return [vec![call("view", json!({ "path": path }))], for_codex(step)].concat();
        }
        Step::Skill(name) => call("skill", json!({ "skill": name })),
        Step::Delegate(prompt) => call(
            "task",
            json!({ "description": "help", "name": "help", "agent_type": "general-purpose", "prompt": prompt }),
        ),
        _ => step.clone(),
    }]
}
