//! Loads one YAML or Markdown file, first into the keys of its scenarios.

use std::path::Path;

use super::discover::{ASSERT_SCRIPT, is_markdown_scenario};
use super::scenario::omissions;
use super::script::script_check;
use crate::diagnostic::{Diagnostic, Diagnostics, Place, mistake};
use crate::files::join;
use crate::suite::keys::{Name, ScenarioKeys};
use crate::suite::paths::split;
use crate::suite::read::{FromNode, Located};
use crate::suite::{Check, Config, Node, Sampling, Scenario, Value, parse_markdown, parse_yaml};

/// A scenario's keys, with its file's defaults applied.
pub struct Draft {
    pub id: String,
    pub place: Place,
    pub keys: ScenarioKeys,
    pub sampling: Sampling,
    /// Mistakes that are allowed only in an archived scenario.
    pub unfinished: Vec<Diagnostic>,
}

pub struct Loader<'a> {
    pub root: &'a Path,
    pub config: &'a Config,
    path: &'a str,
    pub mistakes: Diagnostics,
    /// Things that a scenario names but the project lacks. Allowed in an archived scenario.
    pub missing: Diagnostics,
}

pub fn load(root: &Path, config: &Config, path: &str, text: &str) -> (Vec<Scenario>, Diagnostics) {
    let (mistakes, missing) = Default::default();
    let mut loader = Loader { root, config, path, mistakes, missing };
    let drafts = if is_markdown_scenario(path) { loader.markdown(text) } else { loader.yaml(text) };
    // A misspelt `checks` must not also be reported as a scenario with nothing to check.
    let has_no_mistakes = loader.mistakes.0.is_empty();
    let mut scenarios = Vec::new();
    for draft in drafts.into_iter().flatten() {
        if has_no_mistakes && draft.keys.archived.is_none() {
            omissions(&draft, &mut loader.mistakes);
        }
        scenarios.push(loader.scenario(draft));
    }
    loader.mistakes.0.sort_by_key(|mistake| mistake.place.as_ref().map(|place| place.line));
    (scenarios, loader.mistakes)
}

impl Loader<'_> {
    fn sampling(&mut self, keys: &ScenarioKeys) -> Sampling {
        let Config { limits, sampling, .. } = self.config;
        sampling.overridden_by(&keys.trials, &keys.bar, limits, &mut self.mistakes)
    }

    fn draft(&self, keys: ScenarioKeys, sampling: Sampling, place: Place) -> Draft {
        let (folder, name) = split(self.path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let named_by_folder =
            is_markdown_scenario(name) || (stem == "scenario" && folder != self.config.scenarios);
        let id = match &keys.id {
            Some(Located { value: Name(id), .. }) => id,
            None if named_by_folder => split(folder).1,
            None => stem,
        };
        Draft { id: id.into(), place, keys, sampling, unfinished: Vec::new() }
    }

    fn top(&self) -> Place {
        Place { line: 1, ..Place::file(self.path) }
    }

    fn markdown(&mut self, text: &str) -> Option<Vec<Draft>> {
        let (top, mistakes) = (self.top(), &mut self.mistakes);
        let parts = mistakes.ok_or_record(parse_markdown(text, self.path, &self.config.limits))?;
        let mut keys = match &parts.front_matter {
            Some(node) => ScenarioKeys::read(node, "the front matter", mistakes)?,
            None => ScenarioKeys::default(),
        };
        let list = |items| Node { value: Value::List(items), place: top.clone() };
        let mut unfinished = Vec::new();
        if let Some(place) = &parts.when {
            if let Some(when) = &keys.when {
                let message = "turns are given both here and under the When heading";
                mistakes.add(&when.place, message, "keep them in one place");
            } else if parts.turns.is_empty() {
                let remedy = "list what the user says: `1. \"...\"`";
                unfinished.push(place.mistake("there is no turn under When", remedy));
            }
            keys.when = FromNode::read(&list(parts.turns), "When", mistakes);
        }
        let script = join(split(self.path).0, ASSERT_SCRIPT);
        let has_script = self.root.join(&script).symlink_metadata().is_ok();
        let unmet = parts.deterministic_prose.filter(|_| parts.checks.is_empty());
        if !has_script && let Some(place) = unmet.or(parts.remarked_prose) {
            let mistake = mistake!("nothing implements these deterministic bullets").at(&place);
            unfinished.push(mistake.remedy(
                "add a ```yaml block of checks below them, or an assert.sh beside this file; \
                 criteria go under `## Then — judged`",
            ));
        }
        let checks = keys.checks.get_or_insert_default();
        checks.extend(Vec::read(&list(parts.checks), "checks", mistakes)?);
        if has_script {
            // The script has no keys of its own, so the scenario's `source` is its `chafe`.
            let chafe = keys.source.clone().map(Into::into);
            match script_check(self.root, &script, self.config.limits.file_bytes) {
                Ok(check) => checks.push(Check { chafe, ..check }),
                Err(mistake) => unfinished.push(mistake),
            }
        }
        let criteria = Vec::read(&list(parts.criteria), "Then — judged", mistakes)?;
        keys.judge.get_or_insert_default().extend(criteria);
        let sampling = self.sampling(&keys);
        Some(vec![Draft { unfinished, ..self.draft(keys, sampling, top) }])
    }

    fn yaml(&mut self, text: &str) -> Option<Vec<Draft>> {
        let node = parse_yaml(text, &Place::file(self.path), &self.config.limits);
        let mut node = self.mistakes.ok_or_record(node)?;
        let Value::Map(entries) = &mut node.value else {
            let remedy =
                "give keys such as `when:` and `checks:`, or list several scenarios under `cases:`";
            self.mistakes.add(&self.top(), "this file holds no scenario", remedy);
            return None;
        };
        let cases =
            entries.iter().position(|(key, _)| key.text == "cases").map(|at| entries.remove(at));
        let misspellings = ["case", "cases", "caes", "csaes", "tests", "scenarios"];
        if let Some((key, _)) =
            entries.iter().find(|it| misspellings.contains(&&*it.0.text.to_lowercase()))
        {
            let message = format!("unknown key `{}`", key.text);
            self.mistakes.add(&key.place, message, "did you mean `cases`?");
            return None;
        }
        let defaults = ScenarioKeys::read(&node, "a scenario", &mut self.mistakes)?;
        let sampling = self.sampling(&defaults);
        let Some((key, cases)) = cases else {
            return Some(vec![self.draft(defaults, sampling, self.top())]);
        };
        let cases = if cases.is_blank() { &[] } else { cases.items() };
        // Each case gets a copy of the defaults, so a small file could expand as with aliases.
        const COPIES: u64 = 32;
        let size = serde_json::to_vec(&node).map_or(0, |bytes| bytes.len() as u64);
        let (count, most) = (cases.len() as u64, self.config.limits.file_bytes);
        if count == 0 {
            let remedy = "list at least one, or remove the key";
            self.mistakes.add(&key.place, "`cases` is empty", remedy);
        } else if size.saturating_mul(count) > most.saturating_mul(COPIES) {
            let message = format!("the file's defaults are too large to copy into {count} cases");
            let remedy = "move `files` to a fixture, or raise `file-bytes` under `[limits]` in redfirst.toml";
            self.mistakes.add(&key.place, message, remedy);
            return None;
        }
        Some(cases.iter().filter_map(|case| self.case(case, &defaults)).collect())
    }

    fn case(&mut self, case: &Node, defaults: &ScenarioKeys) -> Option<Draft> {
        let mut case = case.clone();
        let mut cleared = Vec::new();
        if let Value::Map(entries) = &mut case.value {
            let nulls = entries.extract_if(.., |(key, value)| {
                value.is_null() && ScenarioKeys::KEYS.contains(&&*key.text.replace('-', "_"))
            });
            cleared.extend(nulls.map(|(key, _)| key.text.replace('-', "_")));
        }
        let (limits, mistakes) = (&self.config.limits, &mut self.mistakes);
        let mut keys = ScenarioKeys::read(&case, "cases", mistakes)?;
        let is_cleared = |key: &str| cleared.iter().any(|cleared| cleared == key);
        let trials = if is_cleared("trials") { &None } else { &defaults.trials };
        let bar = if is_cleared("bar") { &None } else { &defaults.bar };
        let shared = self.config.sampling.overridden_by(trials, bar, limits, mistakes);
        let sampling = shared.overridden_by(&keys.trials, &keys.bar, limits, mistakes);
        if let (Some(own), Some(shared)) = (&mut keys.env, &defaults.env) {
            *own = shared.clone().into_iter().chain(std::mem::take(own)).collect();
        }
        if let (Some(own), Some(shared)) = (&mut keys.files, &defaults.files) {
            own.value =
                shared.value.clone().into_iter().chain(std::mem::take(&mut own.value)).collect();
        }
        keys.inherit(defaults, &cleared);
        Some(self.draft(keys, sampling, Place { column: 0, ..case.place }))
    }
}
