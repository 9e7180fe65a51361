//! Finds the evals and scenarios that people keep inside a skill or plugin. They contain the
//! expected answers, so the agent must not see them.

use std::collections::BTreeSet;
use std::io::Read;

use redfirst_core::evidence::EntryKind;
use redfirst_core::files::{decode, entries_under, join, strip_folder};
use redfirst_core::suite::Subject;
use serde_json::Value;

use super::Listing;

const EVAL_FOLDERS: [&str; 3] = ["evals", "eval", "evaluations"];
/// The files that mark a folder as a skill or a plugin.
const MANIFESTS: [&str; 4] =
    ["SKILL.md", ".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "plugin.json"];
const QUESTIONS: &str = "prompt query question";
const ANSWERS: &str = "expected_output expected_behavior expectedBehavior expected expectations \
                       assertions ground_truth should_trigger";
const LISTS: &str = "evals cases test_cases testCases prompts queries";
const SET_NAMES: [&str; 5] = ["eval", "trigger", "test-prompts", "test-cases", "promptfoo"];
/// The keys that hold the cases in other tools' YAML.
const SUITE_KEYS: [&str; 7] =
    ["stimuli:", "tasks:", "cases:", "tests:", "scenarios:", "quality_evals:", "should_trigger"];
const MAX_BYTES: u64 = 16 << 20;

/// Removes test material from the listing, except for paths that the subject names explicitly.
/// Returns the removed files that might not be test material.
pub fn withhold_test_material(listing: &mut Listing, subject: &Subject) -> Vec<String> {
    let (places, certain) = Search { listing, subject }.material();
    let mut uncertain = Vec::new();
    for place in &places {
        let named: Vec<_> =
            subject.paths().filter(|path| strip_folder(path, place).is_some()).collect();
        let is_named = |path: &str| {
            named
                .iter()
                .any(|one| strip_folder(path, one).is_some() || strip_folder(one, path).is_some())
        };
        let paths = entries_under(&listing.0, place).map(|(path, _)| path.clone());
        for path in paths.filter(|path| !is_named(path)).collect::<Vec<_>>() {
            let is_file = listing.0.remove(&path).is_some_and(|it| it.kind != EntryKind::Folder);
            if is_file && !certain.iter().any(|one| strip_folder(&path, one).is_some()) {
                uncertain.push(path);
            }
        }
    }
    uncertain
}

struct Search<'a> {
    listing: &'a Listing,
    subject: &'a Subject,
}

impl Search<'_> {
    /// Returns the files and folders to exclude, and the parts of them that are certainly test
    /// material.
    fn material(&self) -> (BTreeSet<String>, Vec<String>) {
        let (mut places, mut certain) = (BTreeSet::new(), Vec::new());
        places.extend(self.listing.0.keys().filter(|it| self.is_unused_evals(it)).cloned());
        let files = self.listing.0.iter().filter(|(_, listed)| listed.kind != EntryKind::Folder);
        for path in files.map(|(path, _)| path.as_str()) {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let name = name.to_lowercase();
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            if !matches!(extension, "json" | "jsonl" | "md" | "yaml" | "yml") {
                continue;
            }
            let evals = parents(path).filter(|folder| self.is_eval_folder(folder)).last();
            if self.is_eval_set(path, &name, evals.is_some()) {
                places.insert(evals.unwrap_or(path).into());
                certain.push(path.into());
                certain.extend(evals.map(|evals| join(evals, "files")));
            } else if (evals.is_some() || self.is_subject(folder)) && self.is_suite(path, &name) {
                // waza keeps a suite's cases in `tasks`.
                places.insert(evals.unwrap_or(path).into());
                places.extend(self.text(path).contains("tasks/").then(|| join(folder, "tasks")));
                certain.push(path.into());
            } else if let Some(evals) = evals.filter(|evals| *evals != folder)
                && matches!(&*name, "case.yaml" | "prompt.md" | "criteria.json")
            {
                places.insert(evals.into());
                if name == "case.yaml" || self.has(folder, "graders") {
                    certain.push(folder.into());
                }
            } else if self.is_scenario(path, &name, extension) {
                let owns_folder = extension == "md" && !self.is_subject(folder);
                let own = if owns_folder && !self.holds_subject(folder) { folder } else { path };
                places.insert(own.into());
            }
        }
        (places, certain)
    }

    fn has(&self, folder: &str, name: &str) -> bool {
        self.listing.0.contains_key(&join(folder, name))
    }

    fn is_subject(&self, folder: &str) -> bool {
        self.subject.plugins.iter().chain(&self.subject.skills).any(|path| path == folder)
            || MANIFESTS.iter().any(|manifest| self.has(folder, manifest))
    }

    fn holds_subject(&self, folder: &str) -> bool {
        entries_under(&self.listing.0, folder).any(|(path, _)| path.ends_with("/SKILL.md"))
    }

    /// The name is not enough, because a skill or a command may itself be called `evals`.
    fn is_eval_folder(&self, folder: &str) -> bool {
        let (parent, name) = folder.rsplit_once('/').unwrap_or(("", folder));
        EVAL_FOLDERS.iter().any(|one| one.eq_ignore_ascii_case(name))
            && !self.is_subject(folder)
            && (parent.is_empty()
                || self.is_subject(parent)
                || self.subject.mount.iter().any(|path| path == parent))
    }

    /// Evals come in many formats, so a folder called `evals` counts unless the skill refers to it.
    fn is_unused_evals(&self, path: &str) -> bool {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        name.eq_ignore_ascii_case("evals")
            && self.listing.0[path].kind == EntryKind::Folder
            && self.is_subject(parent)
            && !self.is_subject(path)
            && !(self.has(parent, "SKILL.md")
                && self.text(&join(parent, "SKILL.md")).contains(&format!("{name}/")))
    }

    fn is_eval_set(&self, path: &str, name: &str, is_among_evals: bool) -> bool {
        if is_among_evals && name == "evals.json" {
            return true;
        }
        let could_be = is_among_evals || SET_NAMES.iter().any(|it| name.contains(it));
        could_be && (name.ends_with(".json") || name.ends_with(".jsonl")) && {
            let text = self.text(path);
            let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
            documents.next().is_some_and(|first| first.is_ok_and(|first| holds_answers(&first)))
        }
    }

    fn is_suite(&self, path: &str, name: &str) -> bool {
        (name.ends_with(".yaml") || name.ends_with(".yml"))
            && SET_NAMES.iter().any(|it| name.contains(it))
            && self.text(path).lines().any(|line| SUITE_KEYS.iter().any(|it| line.starts_with(it)))
    }

    /// Whether the file is a scenario that belongs to another project, or that this project does
    /// not load.
    fn is_scenario(&self, path: &str, name: &str, extension: &str) -> bool {
        let is_candidate = name == "scenario.md" || matches!(extension, "yaml" | "yml");
        if !is_candidate || !parents(path).any(|folder| self.is_subject(folder)) {
            return false;
        }
        let text = self.text(path).to_lowercase();
        let has = |starts: &[&str]| {
            text.lines().any(|line| starts.iter().any(|start| line.starts_with(start)))
        };
        match extension {
            "md" => has(&["## when"]) && has(&["## then"]),
            _ => has(&["when:"]) && has(&["checks:", "expected:", "judge:", "cases:"]),
        }
    }

    /// Errors are ignored here. An unreadable file is reported later, when the listing is hashed.
    fn text(&self, path: &str) -> String {
        let mut bytes = Vec::new();
        let opened = self.listing.0[path].open();
        let _ = opened.and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
        decode(&bytes).0
    }
}

fn holds_answers(document: &Value) -> bool {
    let has = |keys: &str| keys.split(' ').any(|key| document.get(key).is_some());
    match document {
        Value::Array(items) => items.iter().any(holds_answers),
        _ => {
            (has(QUESTIONS) && has(ANSWERS))
                || LISTS.split(' ').filter_map(|key| document.get(key)).any(holds_answers)
        }
    }
}

/// The folders above a path, nearest first. The last is the root, as an empty string.
fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain([""])
}
