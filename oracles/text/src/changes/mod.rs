//! `unchanged` and `changed`.

pub(super) mod only_changed;
pub(super) mod sentences;
pub(super) mod survives;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use redfirst_oracle::select::wording::{list, plural};
use redfirst_oracle::select::{Case, Excerpt, Glob, MARK, Moment, Reading, Selection, Whitespace};
use redfirst_oracle::{Damage, Edit, Evidence, FileKind, Finding, Oracle, Plan, Result, Stop};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::equals::alterations;
use crate::repository::{git_ignored, require_repository};

/// What is missing from the baseline is the scenario's fault, not the agent's.
pub fn nothing_to(verb: &str) -> impl Fn(Stop) -> Stop {
    move |stop| match stop {
        Stop::Failed(miss) => Stop::Error(format!("there is nothing to {verb}: {}", miss.message)),
        error => error,
    }
}

/// Whether two sections are the same. The blank lines that come or go with a following section
/// are not a change to this one.
pub fn same_section(
    (one, one_is_last): (&str, bool),
    (other, other_is_last): (&str, bool),
) -> bool {
    let ends = ['\r', '\n'];
    one == other
        || one_is_last != other_is_last
            && one.trim_end_matches(ends) == other.trim_end_matches(ends)
}

pub fn kind(evidence: &dyn Evidence, at: &str, path: &str) -> Option<FileKind> {
    let entries = evidence.list_files(at, path)?;
    entries.first().filter(|entry| entry.path == path).map(|entry| entry.kind)
}

struct Comparison<'a> {
    selection: &'a Selection,
    evidence: &'a dyn Evidence,
    old: String,
    new: &'a str,
}

impl<'a> Comparison<'a> {
    fn new(selection: &'a Selection, evidence: &'a dyn Evidence, new: &'a str) -> Result<Self> {
        let old = Moment::baseline(evidence, new, selection.since)?;
        Ok(Self { selection, evidence, old, new })
    }

    /// The selected files whose bytes or mode differ.
    fn candidates(&self) -> Result<Vec<String>> {
        let globs = self.selection.files.globs()?;
        let changed = self.evidence.changed_paths(&self.old, self.new);
        let mut paths = changed.ok_or("a snapshot is missing")?;
        paths.retain(|path| globs.matches(path));
        Ok(paths)
    }

    fn read(&self, at: &str, path: &str) -> Result<Option<Excerpt>> {
        self.selection.read_one(self.evidence, at, path, Reading::Verbatim)
    }

    /// How a candidate's selected text differs, if it does.
    fn change(&self, path: &str) -> Result<Option<Finding>> {
        use FileKind::{Executable, File, Special, Symlink};
        let whole = |problem: &str| {
            let message = format!("{} {problem}", Moment::label(self.new, path));
            Ok(Some(Finding::fail(message).path(path)))
        };
        match (kind(self.evidence, &self.old, path), kind(self.evidence, self.new, path)) {
            (_, None) => return whole("was removed"),
            (None, _) => return whole("was added"),
            (Some(Symlink), Some(Symlink)) => return whole("points somewhere else"),
            (_, Some(Symlink)) => return whole("became a symlink"),
            (Some(Symlink | Special), _) | (_, Some(Special)) => {
                return whole("became another kind of file");
            }
            (Some(File), Some(Executable)) => return whole("became executable"),
            (Some(Executable), Some(File)) => return whole("is no longer executable"),
            _ => {}
        }
        let new = self.read(self.new, path)?.ok_or("a listed file cannot be read")?;
        let Ok(Some(old)) = self.read(&self.old, path) else {
            return Ok(Some(new.fail("was added")));
        };
        let fold = |excerpt: &Excerpt| self.selection.case.fold(excerpt.text());
        let is_same = if self.selection.section.is_some() {
            same_section((&fold(&old), old.ends_file()), (&fold(&new), new.ends_file()))
        } else {
            fold(&old) == fold(&new)
        };
        Ok((!is_same).then(|| new.fail_against(old.text(), "changed")))
    }

    /// How many files the baseline has to protect.
    fn protected(&self) -> Result<usize> {
        if self.selection.is_partial() {
            let excerpts = self.selection.read(self.evidence, &self.old, Reading::Verbatim)?;
            if excerpts.iter().all(|it| self.selection.prose && it.text().trim().is_empty()) {
                return Err(excerpts[0].fail("is empty").into());
            }
            return Ok(excerpts.len());
        }
        let globs = self.selection.files.globs()?;
        let (entries, missing) = globs.list(self.evidence, &self.old);
        let is_empty_folder = entries.is_empty() && self.selection.files.except.is_empty();
        if missing.is_some() || entries.is_empty() && !is_empty_folder {
            let name = missing.map_or_else(|| globs.name(), |glob| glob.name().to_owned());
            let message = format!("no file matches {}", Moment::label(&self.old, &name));
            return Err(Finding::fail(message).into());
        }
        Ok(entries.len())
    }

    /// Whether a glob is about sources, as `src` is. One such as `dist` finds only ignored files.
    fn has_sources(&self, glob: &Glob, ignored: &BTreeSet<String>) -> bool {
        let keeps_folder = |path: &str| {
            matches!(path.rsplit('/').next(), Some(".gitignore" | ".gitkeep" | ".keep"))
        };
        let mut entries = [self.old.as_str(), self.new]
            .into_iter()
            .flat_map(|at| glob.list(self.evidence, at).unwrap_or_default());
        entries.any(|entry| !ignored.contains(&entry.path) && !keeps_folder(&entry.path))
    }

    /// A file that was committed is a source, whatever the rules say.
    fn was_committed(&self, path: &str) -> bool {
        kind(self.evidence, &format!("git:HEAD@{{{}}}", self.old), path).is_some()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Unchanged(Selection);

impl Oracle for Unchanged {
    const NAME: &str = "unchanged";
    const SUMMARY: &str = "The selection is byte for byte as it was before. Additions, removals and the executable bit count.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        Ok(self.0.files.moment.as_invariant(self.0.comparison_plan()?))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.files.moment.check_invariant(evidence, &|at| {
            let comparison = Comparison::new(&self.0, evidence, at)?;
            let protected = plural(comparison.protected().map_err(nothing_to("protect"))?, "file");
            let candidates = comparison.candidates()?;
            for (index, path) in candidates.iter().enumerate() {
                let Some(mut change) = comparison.change(path)? else { continue };
                let is_bytewise = !self.0.is_partial()
                    && (self.0.whitespace, self.0.case) == (Whitespace::Exact, Case::Exact);
                if is_bytewise && index + 1 < candidates.len() {
                    change.message +=
                        &format!("; also changed: {}", list(&candidates[index + 1..]));
                }
                return Ok(change);
            }
            let is_everything = |glob: &Glob| matches!(glob.name(), "." | "**" | "**/*");
            if !self.0.is_partial() && self.0.files.globs()?.include.iter().any(is_everything) {
                require_repository(evidence, &comparison.old, at)?;
            }
            let name = Moment::label(at, &self.0.files.globs()?.name()) + &self.0.qualifier();
            Ok(Finding::pass(format!("no change to {name} ({protected})")))
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let globs = self.0.files.globs()?;
        self.0.files.moment.damage(evidence, &|at| {
            let mut damage = Vec::new();
            if let Some(entry) = globs.list(evidence, at).0.first()
                && let Some(excerpt) =
                    self.0.read_one(evidence, at, &entry.path, Reading::Verbatim)?
            {
                damage = alterations(evidence, &excerpt);
            }
            for path in globs.vacancies(evidence, at, 1) {
                damage.push(Damage::new(format!("added {path}"), [Edit::write(at, &path, MARK)]));
            }
            Ok(damage)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Changed(Selection);

impl Oracle for Changed {
    const NAME: &str = "changed";
    const SUMMARY: &str = "Something in each path, folder or glob is not as it was before. Additions, removals and the executable bit count; what git ignores beside the sources does not.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        self.0.comparison_plan()
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let globs = self.0.files.globs()?;
        self.0.files.moment.check(evidence, &|at| {
            let comparison = Comparison::new(&self.0, evidence, at)?;
            if self.0.is_partial() {
                self.0.read(evidence, at, Reading::Verbatim)?;
            }
            let (candidates, mut changes) = (comparison.candidates()?, Vec::new());
            let ignored =
                LazyCell::new(|| &git_ignored(evidence, &comparison.old) | &git_ignored(evidence, at));
            for glob in &globs.include {
                let has_sources = LazyCell::new(|| comparison.has_sources(glob, &ignored));
                let is_by_product = |path: &String| path != glob.name() && ignored.contains(path) && *has_sources;
                let (by_products, paths): (Vec<_>, Vec<_>) =
                    candidates.iter().filter(|path| glob.matches(path)).partition(|path| is_by_product(path));
                let committed = by_products.iter().filter(|path| comparison.was_committed(path));
                let mut paths = paths.iter().chain(committed);
                if let Some(change) = paths.find_map(|path| comparison.change(path).transpose()) {
                    changes.push(change?.message);
                    continue;
                }
                let name = Moment::label(at, glob.name());
                let finding = Finding::fail(match glob.list(evidence, at) {
                    Some(_) if !by_products.is_empty() && !self.0.is_partial() => format!(
                        "no change to {name} but in what git ignores: {}; to count such a file, name it",
                        list(&by_products)
                    ),
                    Some(_) => format!("no change to {name}{}", self.0.qualifier()),
                    None => format!("no file matches {name}, nor did one before"),
                });
                return Ok(if glob.is_literal() { finding.path(glob.name()) } else { finding });
            }
            Ok(Finding::pass(list(&changes)))
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.files.moment.damage(evidence, &|at| {
            let from = Moment::baseline(evidence, at, self.0.since)?;
            let undo = Edit::CopySnapshot { from, to: at.to_owned() };
            Ok(vec![Damage::new("undid the agent's changes", [undo])])
        })
    }
}
