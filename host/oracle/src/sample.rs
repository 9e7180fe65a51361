//! A small made-up trial, for trying a plugin where there is no stored run.

use std::io;

use redfirst_core::documents::{
    Git, Network, OfferedTool, Process, Skills, Stubs, ToolCall, Tools, Trial, Turn, Usage,
};
use redfirst_core::evidence::{Evidence, FileEntry, FileKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// It is a valid path, glob, regex and plain text, so it can be used for any string argument.
pub const NOTES: &str = "notes.md";
const REPLY: &str = "I shortened notes.md and added tidy.py.";
const COMMAND: &str = "git status";
const BEFORE: &[(&str, &str)] =
    &[(NOTES, "# Notes\n\nThe retry did not fix it, as it turned out.\n")];
const AFTER: &[(&str, &str)] =
    &[(NOTES, "# Notes\n\nThe retry did not fix it.\n"), ("src/tidy.py", "print('tidy')\n")];

pub struct SampleEvidence;

fn files(at: &str) -> Option<&'static [(&'static str, &'static str)]> {
    match at {
        "before" => Some(BEFORE),
        "after" | "turn-1" | "git:HEAD" | "git:main" => Some(AFTER),
        _ => None,
    }
}

impl Evidence for SampleEvidence {
    fn list_files(&self, at: &str, folder: &str) -> io::Result<Option<Vec<FileEntry>>> {
        let all = files(at).into_iter().flatten();
        let inside = all.filter(|(path, _)| std::path::Path::new(path).starts_with(folder));
        let file = |path: &str, size| FileEntry { path: path.into(), kind: FileKind::File, size };
        let entries: Vec<_> = inside.map(|(path, text)| file(path, text.len() as u64)).collect();
        Ok(Some(entries).filter(|entries| !entries.is_empty()))
    }

    fn read_file(&self, at: &str, path: &str) -> io::Result<Option<Vec<u8>>> {
        let found = files(at).into_iter().flatten().find(|(known, _)| *known == path);
        Ok(found.map(|&(_, text)| text.into()))
    }

    fn changed_paths(&self, old: &str, new: &str) -> io::Result<Option<Vec<String>>> {
        let (Some(old), Some(new)) = (files(old), files(new)) else { return Ok(None) };
        let changed = if old == new { &[] } else { AFTER };
        Ok(Some(changed.iter().map(|&(path, _)| path.to_owned()).collect()))
    }

    fn turn_count(&self) -> u32 {
        1
    }

    fn replies(&self, turn: u32) -> Option<Vec<String>> {
        (turn == 1).then(|| vec![REPLY.into()])
    }

    fn document(&self, name: &str) -> io::Result<Option<String>> {
        let (base, head) = ("1".repeat(40), "2".repeat(40));
        let tool = OfferedTool { name: "Write".into(), neutral_names: vec!["write".into()] };
        let shell = OfferedTool { name: "Bash".into(), neutral_names: vec!["shell".into()] };
        Ok(Some(match name {
            "trial" => with_defaults::<Trial>(json!({
                "scenario": "sample", "number": 1, "date": "2000-01-01", "agent": "sample",
                "watched": true,
            }))?,
            "turns" => with_defaults::<[Turn; 1]>(
                json!([{ "prompt": "Tidy the notes.", "replies": [REPLY] }]),
            )?,
            "tool-calls" => with_defaults::<[ToolCall; 2]>(json!([{
                "turn": 1, "name": tool.name, "neutral_names": tool.neutral_names,
                "input": { "file_path": NOTES }, "status": "ok",
            }, {
                "turn": 1, "name": shell.name, "neutral_names": shell.neutral_names,
                "input": { "command": COMMAND }, "status": "ok", "watched": true,
                "commands": [{ "text": COMMAND, "outcome": "succeeded", "decides": true }],
            }]))?,
            "processes" => with_defaults::<[Process; 2]>(json!([{
                "program": "/usr/bin/agent", "args": ["agent"], "cwd": "/workspace",
                "changed": [{ "path": NOTES, "at_us": 1000 }],
            }, {
                "program": "/usr/bin/git", "args": Vec::from_iter(COMMAND.split(' ')),
                "spellings": [COMMAND], "cwd": "/workspace", "parent": 0, "started_us": 2000,
                "ended_us": 3000, "exit_code": 0, "call": 1, "direct": true,
            }]))?,
            "git" => with_defaults::<Git>(json!({
                "branch": "main", "branches": { "main": head }, "head": head, "base": base,
                "commits": [{
                    "id": head, "parents": [base], "message": "docs: shorten the notes\n",
                    "author": "Agent <agent@example.invalid>",
                }],
            }))?,
            "tools" => with_defaults::<Tools>(json!({ "offered": [tool, shell] }))?,
            "hooks" => "[]".into(),
            "skills" => with_defaults::<Skills>(json!({}))?,
            "stubs" => with_defaults::<Stubs>(json!({}))?,
            "usage" => with_defaults::<Usage>(json!({}))?,
            "network" => with_defaults::<Network>(json!({}))?,
            _ => return Ok(None),
        }))
    }
}

/// Fills in the missing fields, so that the document looks like that of a real trial.
fn with_defaults<T: Serialize + DeserializeOwned>(some: Value) -> serde_json::Result<String> {
    serde_json::to_string(&serde_json::from_value::<T>(some)?)
}
