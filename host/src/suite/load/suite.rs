//! The whole project, and what can only be wrong across files.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::discover;
use super::file::ScenarioFile;
use super::scenario::{Resolver, gaps};
use crate::diagnostic::{Diagnostic, Diagnostics, suggest};
use crate::suite::{Config, Scenario, Suite};

impl Suite {
    /// Reports every mistake in every file at once.
    pub fn load(root: &Path) -> Result<Self, Diagnostics> {
        let root = root
            .canonicalize()
            .map_err(|error| Diagnostic::new(format!("cannot open {}: {error}", root.display())))?;
        let mut mistakes = Diagnostics::default();
        let config = Config::read(&root, &mut mistakes)?;
        let mut scenarios = Vec::new();
        for path in discover::scenario_files(&root, &config, &mut mistakes) {
            let mut found = Diagnostics::default();
            let drafts =
                ScenarioFile { root: &root, config: &config, path: &path }.drafts(&mut found);
            // A misspelt `checks` is one mistake, not also a scenario with nothing to check.
            let read_whole = found.0.is_empty();
            for draft in drafts.into_iter().flatten() {
                gaps(&draft).into_iter().filter(|_| read_whole).for_each(|gap| found.push(gap));
                let resolver = Resolver {
                    root: &root,
                    config: &config,
                    mistakes: &mut found,
                    missing: Diagnostics::default(),
                };
                scenarios.push(resolver.scenario(draft));
            }
            found.0.sort_by_key(|mistake| mistake.place.as_ref().map(|place| place.line));
            mistakes.take(found.or(()));
        }
        let read_whole = mistakes.0.is_empty();
        duplicate_ids(&scenarios, &mut mistakes);
        if read_whole {
            unknown_expectations(&scenarios, &mut mistakes);
        }
        mistakes.or(Self { root, config, scenarios })
    }
}

fn duplicate_ids(scenarios: &[Scenario], mistakes: &mut Diagnostics) {
    let mut places = HashMap::new();
    for Scenario { id, place, .. } in scenarios {
        if let Some(other) = places.insert(id, place) {
            let mistake =
                Diagnostic::new(format!("duplicate id `{id}`: {other} has it too")).at(place);
            mistakes.push(mistake.remedy("give each scenario, and each case, an `id` of its own"));
        }
    }
}

fn unknown_expectations(scenarios: &[Scenario], mistakes: &mut Diagnostics) {
    let names = scenarios.iter().flat_map(|one| [&one.id].into_iter().chain(&one.category));
    let known: BTreeSet<&str> = names.map(String::as_str).collect();
    for control in
        scenarios.iter().filter(|one| one.archived.is_none()).flat_map(|one| one.controls.values())
    {
        let Some(expected) = &control.expect_red else { continue };
        if expected.is_empty() {
            let mistake =
                Diagnostic::new("`expect-red` is empty, so this control would prove nothing")
                    .at(&control.place);
            mistakes.push(
                mistake.remedy(
                    "list ids or categories, or remove the key to expect all but negatives",
                ),
            );
        }
        for name in expected.iter().filter(|name| !known.contains(name.as_str())) {
            let mistake = Diagnostic::new(format!(
                "`expect-red` names `{name}`, which is no scenario's id or category"
            ));
            mistakes.push(mistake.at(&control.place).remedy(suggest(name, known.iter().copied())));
        }
    }
}
