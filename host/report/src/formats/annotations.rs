//! Findings as GitHub Actions workflow commands, which appear beside the lines of a pull request.

use std::path::{Component, Path};
use std::{env, fs};

use redfirst_core::diagnostic::{Diagnostic, Place};
use redfirst_core::evidence::{PlannedScenario, StoredRun};
use redfirst_core::model::Outcome;
use redfirst_core::verdict::{Lane, Summary, Verdict};

use crate::finding::{Finding, Subject, findings};
use crate::text::harmless;

/// GitHub shows only a few for each step, and the summary holds the rest.
const MOST: usize = 50;

/// Empty anywhere but under GitHub Actions, and for a control or a study, whose reds are wanted.
pub fn for_this_runner(run: &StoredRun, summary: &Summary, root: Option<&Path>) -> String {
    if !is_on_github() || run.manifest.control.is_some() || run.manifest.study.is_some() {
        return String::new();
    }
    let mut all = annotations(run, summary, root);
    all.sort_by_key(|annotation| annotation.level);
    all.iter().take(MOST).map(|annotation| annotation.command(root) + "\n").collect()
}

/// The annotation for a mistake that stopped a command. Empty anywhere but under GitHub Actions.
pub fn mistake_annotation(mistake: &Diagnostic, root: Option<&Path>) -> String {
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

fn annotations(run: &StoredRun, summary: &Summary, root: Option<&Path>) -> Vec<Annotation> {
    let mut all: Vec<_> = run.manifest.breaches.iter().map(Annotation::of).collect();
    for (planned, one) in run.manifest.scenarios.iter().zip(&summary.scenarios) {
        let blocks = one.gate(run.manifest.options.strict) == Verdict::Red;
        let level = if blocks { Level::Error } else { Level::Warning };
        if one.outgrew_marker() {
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
        let room = if one.lane == Lane::Static { MOST } else { 3 };
        let found = findings(run.ledger.trials_of(&one.cell));
        all.extend(found.iter().take(room).map(|finding| Annotation {
            level: if finding.outcome == Outcome::Fail { level } else { Level::Warning },
            place: Some(place(finding, planned, root)),
            title: Some(format!("{}{lane}: {}", one.name, finding.title())),
            message: finding.body(),
        }));
    }
    all
}

/// A static finding is about a file that the project holds. An agent's is about a workspace that
/// is gone, so it is shown at its check.
fn place(finding: &Finding, planned: &PlannedScenario, root: Option<&Path>) -> Place {
    let Subject::Check(check) = finding.subject else { return planned.place.clone() };
    let path = check.details.path.as_ref().filter(|_| planned.agent.is_none());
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

    /// Its path starts at the checkout, which the project's root may lie below.
    fn command(&self, root: Option<&Path>) -> String {
        let mut properties = Vec::new();
        if let Some(place) = &self.place {
            let checkout =
                env::var_os("GITHUB_WORKSPACE").and_then(|dir| fs::canonicalize(dir).ok());
            let below = root.zip(checkout).and_then(|(root, dir)| root.strip_prefix(dir).ok());
            let file = below.unwrap_or(Path::new("")).join(&*place.file);
            properties.push(format!("file={}", property(&file.to_string_lossy())));
            properties.extend((place.line > 0).then(|| format!("line={}", place.line)));
        }
        properties.extend(self.title.iter().map(|title| format!("title={}", property(title))));

        let command = format!("{} {}", self.level, properties.join(","));
        format!("::{}::{}", command.trim_end(), data(&self.message))
    }
}

fn data(text: &str) -> String {
    harmless(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
