//! Suggests checks that would notice a blind spot. A check is suggested only after it has passed on
//! every real trial and failed on the damage.

use std::collections::BTreeSet;

use itertools::Itertools;
use redfirst_core::evidence::{AFTER, BEFORE};
use redfirst_core::model::{CheckOutcome, CheckRole};
use redfirst_core::suite::paths::split;
use redfirst_core::suite::{Check, parse_yaml};
use regex::regex;

use super::file_damage::FileDamage;
use super::negations::negation;
use super::trials::PassingTrials;
use crate::assess::{CheckInput, assess};
use crate::plan::{PlannedCell, PlannedCheck, Project};
use crate::study::prove::BlindSpotKind as Kind;
use crate::trial::RunContext;

/// A longer list is written as its folders.
const PATHS_LISTED: usize = 12;

pub struct Advisor<'a> {
    pub project: &'a Project,
    pub context: &'a RunContext<'a>,
    pub planned: &'a PlannedCell,
    pub passes: &'a PassingTrials,
}

impl<'a> Advisor<'a> {
    /// Returns items of `checks` in YAML, and adds to `remarks` where they fall short. `given` holds
    /// the checks suggested so far. They are tried first, since they may catch this too.
    pub fn advise(
        &self,
        kind: Kind,
        unnoticed: &[(&FileDamage, CheckInput<'a>)],
        given: &[String],
        remarks: &mut Vec<String>,
    ) -> Vec<String> {
        let damages = unnoticed.iter().map(|(damage, _)| *damage).collect_vec();
        let candidates = given.iter().cloned().chain(self.candidates(kind, &damages)).unique();
        let candidates = candidates.collect_vec();
        let (mut checks, mut left) = (Vec::new(), unnoticed.iter().collect_vec());
        let has_outcome = |check: &PlannedCheck, input: &CheckInput<'_>, outcome| {
            assess(input, [check]).outcomes() == [outcome]
        };
        for yaml in &candidates {
            if left.is_empty() {
                break;
            }
            let Some(check) = self.parse_check(yaml) else { continue };
            let trials = self.passes.all.iter();
            let mut real = trials.map(|it| CheckInput::of(self.context, self.planned, it.clone()));
            if !real.all(|input| has_outcome(&check, &input, CheckOutcome::Pass)) {
                continue;
            }
            let before = left.len();
            left.retain(|(_, damaged)| !has_outcome(&check, damaged, CheckOutcome::Fail));
            if left.len() < before {
                checks.push(yaml.clone());
            }
        }
        if !left.is_empty() {
            remarks.push(format!("no check was found for {} of them", left.len()));
        }
        checks
    }

    /// Parses the check just as it would be parsed in the user's scenario.
    fn parse_check(&self, yaml: &str) -> Option<PlannedCheck> {
        let (scenario, (oracle, args)) = (&self.planned.scenario, yaml.split_once(": ")?);
        let args = parse_yaml(args, &scenario.place, &self.project.suite.config.limits).ok()?;
        PlannedCheck::new(self.project, scenario, &Check::new(oracle, args), CheckRole::Check).ok()
    }

    /// The checks to try, with the most general first.
    fn candidates(&self, kind: Kind, damages: &[&FileDamage]) -> Vec<String> {
        let paths = damages.iter().map(|damage| &*damage.path).unique().collect_vec();
        let (files, pattern) = (list(&paths), scalar(negation().as_str()));
        let quoting = |oracle: &str, path: &str, words: fn(&FileDamage) -> &Option<String>| {
            let words = damages
                .iter()
                .filter(|damage| damage.path == path)
                .flat_map(|damage| words(damage));
            let (file, text) = (scalar(path), list(&words.unique().collect_vec()));
            format!("{oracle}: {{file: {file}, text: {text}, whitespace: collapse}}")
        };
        let contains =
            paths.iter().map(|path| quoting("contains", path, |damage| &damage.removed_text));
        match kind {
            Kind::DeletedFile | Kind::EmptiedFile => {
                vec![self.only_changed(), format!("unchanged: {files}")]
            }
            Kind::StrayFile => vec![self.only_changed()],
            Kind::DroppedNegation => {
                let survives = |file| format!("survives: {{file: {file}, pattern: {pattern}}}");
                let counts = paths.iter().map(|path| {
                    let text = self.passes.text(AFTER, path).unwrap_or_default();
                    let (file, count) = (scalar(path), negation().find_iter(&text).count());
                    format!("matches: {{file: {file}, pattern: {pattern}, min: {count}}}")
                });
                let each = paths.iter().map(|path| survives(scalar(path)));
                [survives(files)].into_iter().chain(each).chain(contains).chain(counts).collect()
            }
            Kind::HalfUndone => {
                let bans =
                    paths.iter().map(|path| quoting("not-contains", path, |it| &it.added_text));
                contains.chain(bans).chain([format!("changed: {files}")]).collect()
            }
        }
    }

    /// An `only-changed` check for the paths that the trials changed. A new name that varies
    /// between trials, or may hold a date, is widened to its folder or to a glob.
    fn only_changed(&self) -> String {
        let changed = &self.passes.changed;
        let is_in_all = |path: &String| changed.iter().all(|paths| paths.contains(path));
        let widened = |path: &String| match split(path) {
            (_, name) if is_in_all(path) && !regex!(r"\d{4}").is_match(name) => path.clone(),
            _ if self.passes.first().has_file(BEFORE, path) => path.clone(),
            ("", name) => name.rsplit_once('.').map_or(name.into(), |(_, end)| format!("*.{end}")),
            (folder, _) => folder.into(),
        };
        let mut paths: BTreeSet<_> = changed.iter().flatten().map(widened).collect();
        while paths.len() > PATHS_LISTED {
            let depth = |path: &String| path.matches('/').count();
            let Some(deepest) = paths.iter().map(depth).max().filter(|it| *it > 0) else { break };
            let up =
                |path: &String| if depth(path) == deepest { split(path).0 } else { path }.into();
            paths = paths.iter().map(up).collect();
        }
        format!("only-changed: {}", list(&Vec::from_iter(paths)))
    }
}

fn list(items: &[impl AsRef<str>]) -> String {
    match items {
        [only] => scalar(only.as_ref()),
        _ => format!("[{}]", items.iter().map(|item| scalar(item.as_ref())).join(", ")),
    }
}

fn scalar(text: &str) -> String {
    if regex!(r"^[A-Za-z.][\w-]*[./][\w./-]*\w$").is_match(text) {
        text.into()
    } else if text.contains(char::is_control) {
        serde_json::Value::from(text).to_string()
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}
