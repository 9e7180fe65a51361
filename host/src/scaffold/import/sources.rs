//! Detects the format of what is imported, and writes the drafted scenarios.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::suite::Suite;
use redfirst_core::suite::load::{self, SubjectKind};

use super::draft::ImportedScenario;
use super::importer::Importer;
use super::search::Candidate;
use crate::scaffold::names::free_name;
use crate::scaffold::written::{REGULAR, Written};

const FORMATS: &str = "name an evals.json or a trigger set; evals for `claude plugin eval`, promptfoo, \
     skill-up, Tessl, Vally, waza or the .NET skill validator; or a session of Claude Code or Codex";

pub fn import(suite: &Suite, path: &Path, skill: Option<&Path>) -> Result<Written, Diagnostics> {
    let mut importer = Importer::new(suite);
    importer.skill = skill.map(|skill| importer.named_skill(skill)).transpose()?;
    let path = path
        .canonicalize()
        .map_err(|error| mistake!("cannot open {}: {error}", path.display()).remedy(FORMATS))?;
    let (drafts, mut skipped) = match path.is_dir() {
        true => importer.folder(&path),
        false => (importer.file(&path)?, Diagnostics::default()),
    };
    if drafts.is_empty() {
        if !path.is_dir() {
            skipped.push(importer.unknown(&path));
        } else if skipped.0.is_empty() {
            skipped.push(mistake!("nothing to import in {}", path.display()).remedy(FORMATS));
        }
        return Err(skipped);
    }
    let mut written = write_new(suite, drafts)?;
    let said = |it: &Diagnostic| match &it.place {
        Some(place) => format!("all of {place}: {}", it.message),
        None => it.message.clone(),
    };
    written.left_out.extend(skipped.0.iter().map(said));
    Ok(written)
}

pub(super) fn write_new(
    suite: &Suite,
    drafts: Vec<ImportedScenario>,
) -> Result<Written, Diagnostics> {
    let written = write(suite, drafts)?;
    if written.created.is_empty() {
        let kept = written.kept.join(", ");
        return Err(mistake!("nothing was imported, since each file already exists: {kept}")
            .remedy("move a file away to import it afresh")
            .into());
    }
    Ok(written)
}

impl Importer<'_> {
    pub(super) fn named_skill(&self, skill: &Path) -> Result<String, Diagnostic> {
        let inside = self.in_project(skill).ok_or_else(|| {
            mistake!("the skill {} is not in the project", skill.display())
                .remedy("give `--skill` a skill's folder inside it")
        })?;
        let Suite { root, config, .. } = self.suite;
        match &load::resolve_subject_path(root, config, SubjectKind::Skill, &inside)?[..] {
            [only] => Ok(if only.is_empty() { "." } else { only }.into()),
            _ => {
                Err(mistake!("{inside} holds several skills").remedy("give `--skill` one of them"))
            }
        }
    }

    /// One bad file does not keep the others out. Returns the drafts, and why each such was skipped.
    fn folder(&self, folder: &Path) -> (Vec<ImportedScenario>, Diagnostics) {
        let (mut drafts, mut skipped) = (Vec::new(), Diagnostics::default());
        for Candidate { path, is_named } in self.candidates(folder) {
            match self.file(&path) {
                Ok(found) if found.is_empty() && is_named => skipped.push(self.unknown(&path)),
                // A suite reads the files of its cases itself.
                Ok(found) if !is_named && is_part_of_suite(&path) => drop(found),
                Ok(found) => drafts.extend(found),
                Err(mistake) => skipped.push(mistake),
            }
        }
        (drafts, skipped)
    }

    fn unknown(&self, path: &Path) -> Diagnostic {
        let mistake = mistake!("nothing to import: it is in no format that `import` reads");
        mistake.at(&self.place(path)).remedy(FORMATS)
    }
}

fn is_part_of_suite(path: &Path) -> bool {
    let suites = ["eval.yaml", "promptfooconfig.yaml"];
    let is_yaml = path.extension().is_some_and(|it| it == "yaml" || it == "yml");
    is_yaml
        && path
            .ancestors()
            .skip(2)
            .take(2)
            .any(|it| suites.iter().any(|name| it.join(name).exists()))
}

fn write(suite: &Suite, drafts: Vec<ImportedScenario>) -> Result<Written, Diagnostic> {
    let Suite { root, config, scenarios } = suite;
    let mut written = Written::default();
    let mut ids = BTreeSet::new();
    let (mut judged, mut archived, mut incomplete, mut left_out) = (false, false, 0, Vec::new());
    for mut draft in drafts {
        let file_of = |id: &str| format!("{}/{id}.yaml", config.scenarios);
        let is_taken = |id: &str| {
            let file = file_of(id);
            scenarios.iter().any(|one| {
                if *one.place.file == file { !draft.was_imported_as(one) } else { one.id == id }
            })
        };
        let id = free_name(&draft.id, |id| !is_taken(id) && ids.insert(id.clone()));
        let file = file_of(&id);
        if root.join(&file).symlink_metadata().is_ok() {
            written.kept.push(file);
            continue;
        }
        if !draft.fixture.is_empty() {
            let fixtures = root.join(&config.fixtures);
            let fixture = free_name(&id, |name| fixtures.join(name).symlink_metadata().is_err());
            for (name, source) in &draft.fixture {
                let unreadable = |error| mistake!("cannot read {}: {error}", source.display());
                let mode = source.metadata().map_err(unreadable)?.permissions().mode();
                let bytes = std::fs::read(source).map_err(unreadable)?;
                let path = format!("{}/{fixture}/{name}", config.fixtures);
                written.create(root, &path, &bytes, REGULAR | (mode & 0o111))?;
            }
            draft.set("fixture", fixture);
        }
        let mut text = draft.text();
        // A draft that is not a valid scenario is commented out, so that it cannot break the
        // project.
        if let Err(mistakes) = load::load_yaml(suite, &file, &text) {
            let message = mistakes.0.iter().map(|mistake| &mistake.message).join("; ");
            draft.leave_out(format!("the whole scenario, which is commented out: {message}"));
            text = draft.text().lines().map(|line| format!("# {line}\n")).collect();
            text += "archived: It is not a valid scenario yet. Mend what is above.\n";
        }
        written.create(root, &file, text.as_bytes(), REGULAR)?;
        left_out.extend(draft.left_out.iter().map(|what| (id.clone(), what.clone())));
        judged |= draft.has("judge");
        incomplete += usize::from(draft.has("missing-checks"));
        archived |= text.contains("\narchived: ");
    }
    written.left_out = summarize_left_out(&left_out);
    if judged && config.judge.is_none() {
        written.next.push(
            "add a [judge] to redfirst.toml for the prose criteria, or run with --no-judge".into(),
        );
    }
    if incomplete > 0 {
        written.next.push(format!(
            "write the `missing-checks` of {incomplete} of them; until then those cannot be green"
        ));
    }
    if archived {
        written.next.push("finish the archived scenarios; `redfirst list` shows them".into());
    }
    Ok(written)
}

/// A line for each thing that was left out, with its scenario. One that many scenarios share gets a
/// single line with their number.
fn summarize_left_out(left_out: &[(String, String)]) -> Vec<String> {
    const MANY: usize = 3;
    // Entries are grouped by their key, since the value differs from case to case.
    let kind =
        |what: &str| what.split_once("`: ").map_or(what.into(), |(key, _)| format!("{key}`"));
    let counts = left_out.iter().map(|(id, what)| (id, kind(what))).unique().counts_by(|it| it.1);
    let mut said = BTreeSet::new();
    let line = |(id, what): &(String, String)| match counts[&kind(what)] {
        count @ MANY.. => {
            said.insert(kind(what)).then(|| format!("{}, from {count} scenarios", kind(what)))
        }
        _ => Some(format!("{id}: {what}")),
    };
    left_out.iter().filter_map(line).collect()
}
