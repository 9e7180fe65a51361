//! `exists` and `absent`.

use redfirst_oracle::select::wording::{list, plural};
use redfirst_oracle::select::{
    Ban, Counts, Files, Glob, Globs, MARK, Moment, composed, locate, resolve_path,
};
use redfirst_oracle::{
    Damage, Edit, Entry, Evidence, FileKind, Finding, Oracle, Plan, Result, Stop, Trait,
};
use schemars::JsonSchema;
use serde::Deserialize;

fn names(entries: &[Entry]) -> String {
    list(&entries.iter().map(|entry| &entry.path).collect::<Vec<_>>())
}

fn creation(evidence: &dyn Evidence, files: &Files, at: &str, count: usize) -> Result<Vec<Damage>> {
    let paths = files.globs()?.vacancies(evidence, at, count);
    let edits = paths.iter().map(|path| Edit::write(at, path, MARK));
    let damage = Damage::new(format!("created {}", list(&paths)), edits);
    Ok(if paths.is_empty() { Vec::new() } else { vec![damage] })
}

/// Why a symlink does not show that something is there.
fn leads_nowhere(evidence: &dyn Evidence, at: &str, entry: &Entry) -> Option<Stop> {
    let Entry { path, kind, .. } = entry;
    if *kind != FileKind::Symlink || locate(evidence, at, path).is_some() {
        return None;
    }
    let target = evidence.read_text(at, path).unwrap_or_default();
    let link = format!("{} is a symlink to {target}", Moment::label(at, path));
    let leaves = target.starts_with('/') || resolve_path(&format!("{path}/.."), &target).is_none();
    Some(if leaves {
        format!("{link}, which is outside the evidence; use `run: test -e` or `test -L`").into()
    } else {
        let message = format!(
            "{link}, which leads nowhere in the evidence; use `run: test -L` to accept that"
        );
        Finding::fail(message).path(path).into()
    })
}

/// The files that are not selected, though their names read as if they were: an accent has two
/// encodings, and programs differ in which they write.
fn namesakes(evidence: &dyn Evidence, files: &Files, at: &str) -> Result<Vec<Entry>> {
    let (globs, written) = (files.globs()?, files.file.as_deref().unwrap_or_default());
    if written.iter().all(|glob| glob.is_ascii()) {
        return Ok(Vec::new());
    }
    let all = |globs: &[String]| globs.iter().map(|it| composed(it)).collect::<Vec<_>>();
    let alike = Globs::new("file", &all(written), &all(&files.except))?;
    let mut entries = evidence.list_files(at, "").unwrap_or_default();
    entries.retain(|it| !globs.matches(&it.path) && alike.matches(&composed(&it.path)));
    Ok(entries)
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
            // A link to nothing counts against a ceiling, but not towards a floor.
            let spare =
                entries.len().checked_sub(self.counts.least()).filter(|_| self.counts.least() > 0);
            let mut dead = entries.iter().filter_map(|entry| leads_nowhere(evidence, at, entry));
            if let Some(stop) = spare.and_then(|spare| dead.nth(spare)) {
                return Err(stop);
            }
            if let Some(room) = self.counts.most().and_then(|most| most.checked_sub(entries.len()))
                && let Some(Entry { path, .. }) = namesakes(evidence, &self.files, at)?.get(room)
            {
                let message = format!("{tally}, and {path} is one too many{}", Ban::REMARK);
                return Ok(Finding::fail(message).path(path).lasting(true));
            }
            let message = format!("{tally}; expected {}", self.counts);
            let finding = Finding::new(self.counts.allow(entries.len()), message);
            return Ok(finding.lasting(self.counts.is_exceeded(entries.len())));
        }
        for glob in &globs.include {
            let own = |entry: &&Entry| glob.matches(&entry.path);
            let dead = |entry: &Entry| {
                // A folder is there, whatever is in it.
                let is_folder = glob.is_literal() && glob.name() != entry.path;
                if is_folder { None } else { leads_nowhere(evidence, at, entry) }
            };
            let all_dead: Option<Vec<_>> = entries.iter().filter(own).map(dead).collect();
            if let Some(stop) = all_dead.and_then(|stops| stops.into_iter().next()) {
                return Err(stop);
            }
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
        self.files.moment.check_ceiling(evidence, &|at| self.judge(evidence, at))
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
        files.moment.check_ceiling(evidence, &|at| {
            let (mut entries, mut remark) = (globs.list(evidence, at).0, "");
            if entries.is_empty() {
                (entries, remark) = (namesakes(evidence, files, at)?, Ban::REMARK);
            }
            if let Some(first) = entries.first() {
                let name = Moment::label(at, &names(&entries));
                let message = format!("{name} should not exist{remark}");
                return Ok(Finding::fail(message).path(&first.path).lasting(true));
            }
            let mut folders = globs.include.iter().flat_map(|it| it.empty_folders(evidence, at));
            Ok(match folders.find(|folder| !globs.excludes(folder)) {
                Some(folder) => Finding::fail(format!(
                    "{} should not exist, but is an empty folder",
                    Moment::label(at, &folder)
                ))
                .lasting(true),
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
