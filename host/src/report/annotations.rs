//! Findings as GitHub Actions workflow commands, which appear beside the lines of a pull request.

use std::env;
use std::path::{Component, Path, PathBuf};

use super::finding::{Finding, Subject, findings};
use super::text::printable;
use crate::diagnostic::Place;
use crate::evidence::{Outcome, PlannedScenario, StoredRun};
use crate::verdict::{Lane, Summary, Verdict};

/// GitHub shows only a few for each step, and the summary holds the rest.
const MOST: usize = 50;

/// Empty anywhere but under GitHub Actions, and for a control, whose reds are wanted.
pub(super) fn for_this_runner(run: &StoredRun, summary: &Summary, root: &Path) -> String {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|set| set != "true")
        || run.manifest.control.is_some()
    {
        return String::new();
    }
    let workspace =
        env::var_os("GITHUB_WORKSPACE").and_then(|dir| Path::new(&dir).canonicalize().ok());
    let folder = workspace.and_then(|dir| root.strip_prefix(dir).ok().map(PathBuf::from));
    let folder = folder.unwrap_or_default();
    let mut all = annotations(run, summary, root);
    all.sort_by_key(|annotation| annotation.level);
    all.iter().take(MOST).map(|annotation| annotation.command(&folder)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Error,
    Warning,
}

struct Annotation {
    level: Level,
    place: Option<Place>,
    title: String,
    message: String,
}

fn annotations(run: &StoredRun, summary: &Summary, root: &Path) -> Vec<Annotation> {
    let breaches = run.manifest.breaches.iter().map(|breach| Annotation {
        level: Level::Error,
        place: breach.place.clone(),
        title: "redfirst".to_owned(),
        message: breach.to_string(),
    });
    let mut all: Vec<_> = breaches.collect();
    for (planned, one) in run.manifest.scenarios.iter().zip(&summary.scenarios) {
        let blocks = one.gate(run.manifest.options.strict) == Verdict::Red;
        let level = if blocks { Level::Error } else { Level::Warning };
        if one.outgrew_marker() {
            all.push(Annotation {
                level,
                place: Some(planned.place.clone()),
                title: one.id.clone(),
                message: "it is green now; remove its `known-red` marker".to_owned(),
            });
        }
        if one.verdict == Verdict::Green {
            continue;
        }
        let room = if one.lane == Lane::Static { MOST } else { 3 };
        let found = findings(run.ledger.trials_of(&one.id));
        all.extend(found.iter().take(room).map(|finding| Annotation {
            level: if finding.outcome == Outcome::Fail { level } else { Level::Warning },
            place: Some(place(finding, planned, root)),
            title: format!("{}: {}", one.id, finding.title()),
            message: finding.body(),
        }));
    }
    all
}

/// A static finding is about a file that the project holds. An agent's is about a workspace that
/// is gone, so it is shown at its check.
fn place(finding: &Finding, planned: &PlannedScenario, root: &Path) -> Place {
    let Subject::Check(check) = finding.subject else { return planned.place.clone() };
    let is_in_project = |path: &&str| {
        Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
            && root.join(path).is_file()
    };
    match check.details.path.as_deref().filter(|_| planned.agent.is_none()).filter(is_in_project) {
        Some(path) => Place { line: check.details.line.unwrap_or(0), ..Place::file(path) },
        None => check.place.clone(),
    }
}

impl Annotation {
    /// `folder` leads from the repository's root to the project's.
    fn command(&self, folder: &Path) -> String {
        let mut properties = Vec::new();
        if let Some(place) = &self.place {
            let file = folder.join(&*place.file);
            properties.push(format!("file={}", property(&file.to_string_lossy())));
            properties.extend((place.line > 0).then(|| format!("line={}", place.line)));
        }
        properties.push(format!("title={}", property(&self.title)));
        let level = match self.level {
            Level::Error => "error",
            Level::Warning => "warning",
        };
        format!("::{level} {}::{}\n", properties.join(","), data(&self.message))
    }
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
