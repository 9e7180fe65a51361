//! `only-changed`.

use redfirst_oracle::select::wording::{list, plural};
use redfirst_oracle::select::{Globs, MARK, Moment, Reading, changed_lines, decode, difference};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeSet;

use crate::changes::kind;
use crate::repository::{git_ignored, require_repository};

const MOST_INVENTED_LINES: usize = 1_000_000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct OnlyChanged {
    /// Paths, folders or globs that may change. `[]` allows no change at all.
    paths: Option<Vec<String>>,
    /// The most lines that may be added or removed, in total. An edited line counts as both.
    max_lines: Option<u32>,
    /// Paths, folders or globs inside `paths` that may not change after all.
    #[serde(default)]
    except: Vec<String>,
    #[serde(flatten)]
    moment: Moment,
    /// Compare with the files as they stood after this turn, not with `before`.
    #[schemars(range(min = 1))]
    since: Option<u32>,
}

fn text(evidence: &dyn Evidence, at: &str, path: &str) -> String {
    decode(evidence.read_file(at, path).unwrap_or_default(), Reading::Verbatim)
}

/// A slip in quoting can make a folder named `~` there.
fn is_in_workspace(evidence: &dyn Evidence, snapshots: [&str; 2], path: &str) -> bool {
    snapshots
        .iter()
        .flat_map(|at| evidence.list_files(at, ""))
        .flatten()
        .any(|entry| entry.path == path)
}

/// A glob, in YAML, for an ignored file and its like.
fn glob_for(path: &str) -> String {
    const MADE_BY_TOOLS: [&str; 10] = [
        "node_modules",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".venv",
        "target",
        "build",
        "dist",
        "coverage",
    ];
    let glob = path
        .split('/')
        .find(|part| MADE_BY_TOOLS.contains(part))
        .map(|folder| format!("**/{folder}"));
    let by_ending =
        || path.rsplit('/').next()?.rsplit_once('.').map(|(_, ending)| format!("**/*.{ending}"));
    format!("'{}'", glob.or_else(by_ending).unwrap_or_else(|| path.into()).replace('\'', "''"))
}

impl OnlyChanged {
    fn allowed(&self) -> Result<Globs, String> {
        Globs::new("paths", self.paths.as_deref().unwrap_or(&[".".to_owned()]), &self.except)
    }

    fn judge(&self, evidence: &dyn Evidence, old: &str, new: &str) -> Result<Finding> {
        let allowed = self.allowed()?;
        let mut changed = evidence.changed_paths(old, new).ok_or("a snapshot is missing")?;
        // The home folder is there if any check names it, and must not change what this one means.
        let names_home =
            self.paths.iter().flatten().chain(&self.except).any(|it| it.starts_with("~/"));
        changed.retain(|path| {
            names_home || !path.starts_with("~/") || is_in_workspace(evidence, [old, new], path)
        });
        let mut strays: Vec<_> = changed.iter().filter(|path| !allowed.matches(path)).collect();
        let ignored =
            if strays.is_empty() { Default::default() } else { git_ignored(evidence, new) };
        strays.sort_by_key(|path| ignored.contains(*path));
        if let Some(&first) = strays.first() {
            let rule = match allowed.name().as_str() {
                "" => "nothing may change".to_owned(),
                name => format!("only {name} may change"),
            };
            let verb = match (kind(evidence, old, first), kind(evidence, new, first)) {
                (None, _) => "was added",
                (_, None) => "was removed",
                _ => "changed",
            };
            let mut message = format!("{} {verb}, but {rule}", Moment::label(new, first));
            let (noise, others): (Vec<&String>, Vec<_>) =
                strays.iter().partition(|path| ignored.contains(**path));
            if others.len() > 1 {
                message += &format!("; also changed: {}", list(&others[1..]));
            }
            if !noise.is_empty() {
                let globs =
                    Vec::from_iter(BTreeSet::from_iter(noise.iter().map(|path| glob_for(path))));
                let files = plural(noise.len(), "file");
                message += &format!(
                    "; that counts {files} that git ignores, unless you add `ignore: [{}]`",
                    globs.join(", ")
                );
            }
            let now = text(evidence, new, first);
            let found = difference(&text(evidence, old, first), &now);
            let line = now[..found.offset].matches('\n').count() + 1;
            return Ok(Finding::fail(message).path(first).line(line).diff(found.old, found.new));
        }
        if self.paths.is_none() || !allowed.matches(".git") {
            require_repository(evidence, old, new)?;
        }
        if changed.is_empty() {
            return Ok(Finding::pass("nothing changed"));
        }
        let Some(most) = self.max_lines else {
            return Ok(Finding::pass(format!("only {} changed", list(&changed))));
        };
        let count =
            |path: &String| changed_lines(&text(evidence, old, path), &text(evidence, new, path));
        let total: usize = changed.iter().map(count).sum();
        let (lines, files) = (plural(total, "line"), list(&changed));
        let message = format!("{lines} added or removed in {files}; the limit is {most}");
        Ok(Finding::new(total <= most as usize, message).path(&changed[0]))
    }

    fn propose(&self, evidence: &dyn Evidence, at: &str) -> Result<Vec<Damage>> {
        let allowed = self.allowed()?;
        let append = |path: &str, lines: usize| {
            let longer = text(evidence, at, path) + &format!("\n{MARK}").repeat(lines);
            let summary = format!("added {} to {path}", plural(lines, "line"));
            Damage::new(summary, [Edit::write(at, path, longer)])
        };
        let entries = evidence.list_files(at, "").unwrap_or_default();
        let (inside, outside): (Vec<_>, Vec<_>) =
            entries.into_iter().map(|entry| entry.path).partition(|path| allowed.matches(path));
        let mut forbidden = vec![MARK.to_owned(), format!(".{MARK}/{MARK}.txt")];
        forbidden.splice(..0, outside.into_iter().take(1));
        forbidden.extend(Globs::new("except", &self.except, &[])?.vacancies(evidence, at, 1));
        let mut damage: Vec<_> = forbidden.iter().map(|path| append(path, 1)).collect();
        if let Some(most) = self.max_lines.filter(|&most| (most as usize) < MOST_INVENTED_LINES) {
            let path =
                inside.into_iter().next().or_else(|| allowed.vacancies(evidence, at, 1).pop());
            damage.splice(..0, path.map(|path| append(&path, most as usize + 1)));
        } else if self.max_lines.is_some() && forbidden.iter().all(|path| allowed.matches(path)) {
            // The only limit is too high to reach, which does not make the check vacuous.
            damage.clear();
        }
        Ok(damage)
    }
}

impl Oracle for OnlyChanged {
    const NAME: &str = "only-changed";
    const SUMMARY: &str = "Nothing outside those globs changed.";
    const SHORTHAND: Option<&str> = Some("paths");

    fn prepare(&self) -> Result<Plan, String> {
        if self.paths.is_none() && self.max_lines.is_none() && self.except.is_empty() {
            return Err("give `paths` or `max-lines`; `paths: []` allows no change".into());
        }
        self.allowed()?;
        let paths = Globs::new("except", &self.except, &[])?.contents();
        Ok(self.moment.as_invariant(Plan { paths, ..self.moment.comparison_plan(self.since)? }))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.moment.check_invariant(evidence, &|new| {
            self.judge(evidence, &Moment::baseline(evidence, new, self.since)?, new)
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.moment.damage(evidence, &|at| self.propose(evidence, at))
    }
}
