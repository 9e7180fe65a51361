//! `exists` and `absent`.

use redfirst_oracle::select::wording::{list, plural};
use redfirst_oracle::select::{Counts, Files, Glob, MARK, Moment};
use redfirst_oracle::{Damage, Edit, Entry, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

fn names(entries: &[Entry]) -> String {
    list(&entries.iter().map(|entry| &entry.path).collect::<Vec<_>>())
}

fn creation(evidence: &dyn Evidence, files: &Files, at: &str, count: usize) -> Result<Vec<Damage>> {
    let paths = files.globs()?.vacancies(evidence, at, count);
    let edits = paths.iter().map(|path| Edit::write(at, path, MARK));
    let damage =
        (!paths.is_empty()).then(|| Damage::new(format!("created {}", list(&paths)), edits));
    Ok(damage.into_iter().collect())
}

#[derive(Deserialize, JsonSchema)]
pub struct Exists {
    #[serde(flatten)]
    files: Files,
    #[serde(flatten)]
    counts: Counts,
}

impl Exists {
    fn judge(&self, evidence: &dyn Evidence, at: &str) -> Result<Finding> {
        let globs = self.files.globs()?;
        let (entries, missing) = globs.list(evidence, at);
        let is_missing = |glob: &&Glob| {
            glob.list(evidence, at).is_none() && glob.empty_folders(evidence, at).is_empty()
        };
        let name = Moment::label(at, &globs.name());
        let mut tally = format!("found {} for {name}", plural(entries.len(), "file"));
        if self.counts.are_given() {
            if !entries.is_empty() {
                tally += &format!(" ({})", names(&entries));
            }
            let message = format!("{tally}; expected {}", self.counts);
            return Ok(Finding::new(self.counts.allow(entries.len()), message));
        }
        Ok(match missing.and_then(|_| globs.include.iter().find(is_missing)) {
            Some(glob) => glob.not_found(at),
            None if entries.is_empty() && !self.files.except.is_empty() => {
                Finding::fail(format!("`except` leaves no file in {name}"))
            }
            None => Finding::pass(tally),
        })
    }
}

impl Oracle for Exists {
    const NAME: &str = "exists";
    const SUMMARY: &str = "Each path, folder or glob is there; with a count, that many files are.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        self.counts.validate()?;
        let mut plan = self.files.plan()?;
        if !self.counts.are_given() {
            // A folder can be seen even if all that is in it is ignored.
            plan.paths = self.files.globs()?.paths();
        }
        Ok(if self.counts.most() == Some(0) { plan.with(Trait::Absence) } else { plan })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.files.moment.check(evidence, &|at| self.judge(evidence, at))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let globs = self.files.globs()?;
        self.files.moment.damage(evidence, &|at| {
            let entries = globs.list(evidence, at).0;
            if self.counts.is_beyond_damage(entries.len()) {
                return Ok(Vec::new());
            }
            let literal = globs.include.iter().filter(|it| it.is_literal() && it.name() != ".");
            let empty = globs.include.iter().flat_map(|glob| glob.empty_folders(evidence, at));
            let paths = entries.iter().map(|it| it.path.clone()).chain(empty);
            let paths = paths.chain(literal.map(|it| it.name().to_owned()));
            let removals = paths.map(|path| Edit::remove(at, &path));
            let mut damage = vec![Damage::new(format!("removed {}", globs.name()), removals)];
            if let Some(more) = self.counts.excess(entries.len()) {
                damage.extend(creation(evidence, &self.files, at, more)?);
            }
            Ok(damage)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Absent(Exists);

impl Oracle for Absent {
    const NAME: &str = "absent";
    const SUMMARY: &str =
        "Nothing is at those paths or matches those globs; with a count, only that many files are.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        Ok(self.0.prepare()?.with(Trait::Absence))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let Exists { files, counts } = &self.0;
        if counts.are_given() {
            return self.0.check(evidence);
        }
        let globs = files.globs()?;
        files.moment.check(evidence, &|at| {
            let entries = globs.list(evidence, at).0;
            if let Some(first) = entries.first() {
                let message = format!("{} should not exist", Moment::label(at, &names(&entries)));
                return Ok(Finding::fail(message).path(&first.path));
            }
            let mut folders = globs.include.iter().flat_map(|it| it.empty_folders(evidence, at));
            Ok(match folders.find(|folder| !globs.excludes(folder)) {
                Some(folder) => Finding::fail(format!(
                    "{} should not exist, but is an empty folder",
                    Moment::label(at, &folder)
                )),
                None => Finding::pass(format!("no {}", Moment::label(at, &globs.name()))),
            })
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let Exists { files, counts } = &self.0;
        if counts.are_given() {
            return self.0.damage(evidence);
        }
        files.moment.damage(evidence, &|at| creation(evidence, files, at, 1))
    }
}
