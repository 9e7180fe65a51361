//! Findings as GitHub Actions workflow commands, which appear beside the lines of a pull request.

use std::path::{Component, Path};
use std::{env, fs};

use redfirst_core::diagnostic::{Diagnostic, Place};
use redfirst_core::evidence::{PlannedScenario, StoredRun};
use redfirst_core::model::Outcome;
use redfirst_core::verdict::{Lane, Summary, Verdict};

use crate::finding::{ReportedProblem, findings};
use crate::text::escape;

/// GitHub shows only a few for each step, and the summary holds the rest.
const MOST: usize = 50;

/// Empty outside GitHub Actions. Also empty for a control or a study, where reds are expected.
pub fn for_github(run: &StoredRun, summary: &Summary, root: Option<&Path>) -> String {
    if !is_on_github() || run.manifest.control.is_some() || run.manifest.study.is_some() {
        return String::new();
    }
    let mut all: Vec<_> = run.manifest.breaches.iter().map(Annotation::of).collect();
    for (planned, one) in run.manifest.scenarios.iter().zip(&summary.scenarios) {
        let blocks = one.gate(run.manifest.options.strict) == Verdict::Red;
        let level = if blocks { Level::Error } else { Level::Warning };
        if one.has_stale_known_red() {
            all.push(Annotation {
                level,
                place: Some(planned.place.clone()),
                title: Some(one.name.clone()),
                message: "it is green now; remove its `known-red` marker".to_owned(),
            });
        }
        if one.verdict == Verdict::Green {
            continue;
        }
        let lane = if one.lane == Lane::Scripted { " (scripted)" } else { "" };
        let limit = if one.lane == Lane::Static { MOST } else { 3 };
        let found = findings(run, &one.cell);
        all.extend(found.iter().take(limit).map(|finding| Annotation {
            level: if finding.outcome == Outcome::Fail { level } else { Level::Warning },
            place: Some(place(finding, planned, root)),
            title: Some(format!("{}{lane}: {}", one.name, finding.title())),
            message: finding.body(),
        }));
    }
    all.sort_by_key(|annotation| annotation.level);
    all.iter().take(MOST).map(|annotation| annotation.command(root) + "\n").collect()
}

/// The annotation for an error that stopped a command. Empty outside GitHub Actions.
pub fn diagnostic_annotation(mistake: &Diagnostic, root: Option<&Path>) -> String {
    if is_on_github() { Annotation::of(mistake).command(root) } else { String::new() }
}

fn is_on_github() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Level {
    Error,
    Warning,
}

struct Annotation {
    level: Level,
    place: Option<Place>,
    title: Option<String>,
    message: String,
}

/// A static scenario's finding points at the project's file that it is about. An agent's workspace
/// no longer exists, so its finding points at the check.
fn place(finding: &ReportedProblem, planned: &PlannedScenario, root: Option<&Path>) -> Place {
    let Some(check) = finding.check else { return planned.place.clone() };
    let path = if planned.agent.is_none() { check.details.path.as_ref() } else { None };
    let path =
        path.map(|path| Path::new(planned.fixture.as_deref().unwrap_or_default()).join(path));
    let in_project = path.filter(|path| {
        path.components().all(|part| matches!(part, Component::Normal(_)))
            && root.is_some_and(|root| root.join(path).is_file())
    });
    in_project.map_or(check.place.clone(), |path| Place {
        line: check.details.line.unwrap_or(0),
        ..Place::file(&path.to_string_lossy())
    })
}

impl Annotation {
    fn of(Diagnostic { message, place, remedy }: &Diagnostic) -> Self {
        let remedy = remedy.as_ref().map(|remedy| format!("\n{remedy}")).unwrap_or_default();
        let message = format!("{message}{remedy}");
        Self { level: Level::Error, place: place.clone(), title: None, message }
    }

    /// The workflow command. Its path is relative to the checkout, which may be above the project.
    fn command(&self, root: Option<&Path>) -> String {
        let mut properties = Vec::new();
        if let Some(place) = &self.place {
            let checkout =
                env::var_os("GITHUB_WORKSPACE").and_then(|dir| fs::canonicalize(dir).ok());
            let below = root.zip(checkout).and_then(|(root, dir)| root.strip_prefix(dir).ok());
            let file = below.unwrap_or(Path::new("")).join(&*place.file);
            properties.push(format!("file={}", escape_property(&file.to_string_lossy())));
            properties.extend((place.line > 0).then(|| format!("line={}", place.line)));
        }
        properties
            .extend(self.title.iter().map(|title| format!("title={}", escape_property(title))));

        let command = format!("{} {}", self.level, properties.join(","));
        format!("::{}::{}", command.trim_end(), escape_data(&self.message))
    }
}

fn escape_data(text: &str) -> String {
    escape(text).replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
