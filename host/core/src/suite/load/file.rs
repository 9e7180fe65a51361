//! Reads one YAML or Markdown file into the keys of its scenarios.

use std::path::Path;

use super::discover::{ASSERT_SCRIPT, is_markdown_scenario};
use super::script::script_check;
use crate::diagnostic::{Diagnostic, Diagnostics, Place, mistake};
use crate::files::join;
use crate::suite::keys::{Name, ScenarioKeys};
use crate::suite::paths::split;
use crate::suite::read::{FromNode, Located};
use crate::suite::{Config, Node, Sampling, Value, parse_markdown, parse_yaml};

/// A scenario's keys, with its file's defaults applied.
pub struct Draft {
    pub id: String,
    pub place: Place,
    pub keys: ScenarioKeys,
    pub sampling: Sampling,
    /// Mistakes that are allowed only in an archived scenario.
    pub unfinished: Vec<Diagnostic>,
}

pub struct ScenarioFile<'a> {
    pub root: &'a Path,
    pub config: &'a Config,
    pub path: &'a str,
}

impl ScenarioFile<'_> {
    pub fn drafts(&self, text: &str, mistakes: &mut Diagnostics) -> Option<Vec<Draft>> {
        if is_markdown_scenario(self.path) {
            Some(vec![self.markdown(text, mistakes)?])
        } else {
            self.yaml(text, mistakes)
        }
    }

    fn sampling(&self, keys: &ScenarioKeys, mistakes: &mut Diagnostics) -> Sampling {
        let Config { limits, defaults, .. } = self.config;
        defaults.sampling.overridden_by(&keys.trials, &keys.bar, limits, mistakes)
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

    fn markdown(&self, text: &str, mistakes: &mut Diagnostics) -> Option<Draft> {
        let parts = mistakes.ok_or_record(parse_markdown(text, self.path, &self.config.limits))?;
        let mut keys = match &parts.front_matter {
            Some(node) => ScenarioKeys::read(node, "the front matter", mistakes)?,
            None => ScenarioKeys::default(),
        };
        let list = |items| Node { value: Value::List(items), place: self.top() };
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
        let unmet = if parts.checks.is_empty() {
            parts.deterministic_prose.or(parts.remarked_prose)
        } else {
            parts.remarked_prose
        };
        if !has_script && let Some(place) = unmet {
            let mistake = mistake!("nothing implements these deterministic bullets").at(&place);
            unfinished.push(mistake.remedy(
                "add a ```yaml block of checks below them, or an assert.sh beside this file; \
                 criteria go under `## Then — judged`",
            ));
        }
        let checks = keys.checks.get_or_insert_default();
        checks.extend(Vec::read(&list(parts.checks), "checks", mistakes)?);
        if has_script {
            let chafe = keys.source.clone().map(Into::into);
            match script_check(self.root, &script, self.config.limits.file_bytes, chafe) {
                Ok(check) => checks.push(check),
                Err(mistake) => unfinished.push(mistake),
            }
        }
        let criteria = Vec::read(&list(parts.criteria), "Then — judged", mistakes)?;
        keys.judge.get_or_insert_default().extend(criteria);
        let sampling = self.sampling(&keys, mistakes);
        Some(Draft { unfinished, ..self.draft(keys, sampling, self.top()) })
    }

    fn yaml(&self, text: &str, mistakes: &mut Diagnostics) -> Option<Vec<Draft>> {
        let mut node = mistakes.ok_or_record(parse_yaml(
            text,
            &Place::file(self.path),
            &self.config.limits,
        ))?;
        let Value::Map(entries) = &mut node.value else {
            let mistake = mistake!("this file holds no scenario").at(&self.top());
            mistakes.push(mistake.remedy(
                "give keys such as `when:` and `checks:`, or list several scenarios under `cases:`",
            ));
            return None;
        };
        let cases =
            entries.iter().position(|(key, _)| key.text == "cases").map(|at| entries.remove(at));
        let misspellings = ["case", "cases", "caes", "csaes", "tests", "scenarios"];
        if let Some((key, _)) =
            entries.iter().find(|it| misspellings.contains(&&*it.0.text.to_lowercase()))
        {
            mistakes.add(
                &key.place,
                format!("unknown key `{}`", key.text),
                "did you mean `cases`?",
            );
            return None;
        }
        let defaults = ScenarioKeys::read(&node, "a scenario", mistakes)?;
        let sampling = self.sampling(&defaults, mistakes);
        let Some((key, cases)) = cases else {
            return Some(vec![self.draft(defaults, sampling, self.top())]);
        };
        let cases = if cases.is_blank() { &[] } else { cases.items() };
        mistakes.ok_or_record(
            self.check_case_count(cases.len(), &node).map_err(|mistake| mistake.at(&key.place)),
        )?;
        Some(cases.iter().filter_map(|case| self.case(case, &defaults, mistakes)).collect())
    }

    /// Each case gets a copy of the defaults, so a small file could expand as it can with aliases.
    fn check_case_count(&self, cases: usize, defaults: &Node) -> Result<(), Diagnostic> {
        const COPIES: u64 = 32;
        let size = serde_json::to_vec(defaults).map_or(0, |bytes| bytes.len() as u64);
        if cases == 0 {
            Err(mistake!("`cases` is empty").remedy("list at least one, or remove the key"))
        } else if size.saturating_mul(cases as u64)
            > self.config.limits.file_bytes.saturating_mul(COPIES)
        {
            Err(mistake!("the file's defaults are too large to copy into {cases} cases")
                .remedy("move `files` to a fixture, or raise `file-bytes` under `[limits]` in redfirst.toml"))
        } else {
            Ok(())
        }
    }

    fn case(
        &self,
        case: &Node,
        defaults: &ScenarioKeys,
        mistakes: &mut Diagnostics,
    ) -> Option<Draft> {
        let mut case = case.clone();
        let mut cleared = Vec::new();
        if let Value::Map(entries) = &mut case.value {
            let nulls = entries.extract_if(.., |(key, value)| {
                value.is_null() && ScenarioKeys::KEYS.contains(&&*key.text.replace('-', "_"))
            });
            cleared.extend(nulls.map(|(key, _)| key.text.replace('-', "_")));
        }
        let mut keys = ScenarioKeys::read(&case, "cases", mistakes)?;
        let is_cleared = |key: &str| cleared.iter().any(|cleared| cleared == key);
        let trials = if is_cleared("trials") { &None } else { &defaults.trials };
        let bar = if is_cleared("bar") { &None } else { &defaults.bar };
        let Config { limits, defaults: project, .. } = self.config;
        let shared = project.sampling.overridden_by(trials, bar, limits, mistakes);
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
