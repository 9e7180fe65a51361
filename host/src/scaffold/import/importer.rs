//! The project that is imported into, and the reading of source files.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use redfirst_core::diagnostic::{Diagnostic, Place, mistake};
use redfirst_core::model::LenientJson;
use redfirst_core::suite::load::files_below;
use redfirst_core::suite::paths::split;
use redfirst_core::suite::read::front_matter;
use redfirst_core::suite::{Suite, globs, parse_yaml, read_text};
use serde_json::Value as Json;

use super::fields::{Fields, from_yaml};
use super::subject::Skill;
use crate::scaffold::survey::Survey;

/// The limit is high because a conversation log holds images and every tool's output.
const MAX_BYTES: u64 = 1 << 30;

pub struct Importer<'a> {
    pub suite: &'a Suite,
    /// `--skill`, from the project's root.
    pub skill: Option<String>,
    skills: OnceCell<Vec<Skill>>,
}

impl<'a> Importer<'a> {
    pub fn new(suite: &'a Suite) -> Self {
        Self { suite, skill: None, skills: OnceCell::new() }
    }

    pub fn project_skills(&self) -> &[Skill] {
        let Suite { root, config, .. } = self.suite;
        let at = |folder: &String| Skill::at(&root.join(folder));
        self.skills.get_or_init(|| Survey::of(root, config).skills.iter().map(at).collect())
    }

    /// The path as a scenario would name it, if it is in the project.
    pub fn in_project(&self, path: &Path) -> Option<String> {
        let path = path.canonicalize().ok()?;
        let inside = path.strip_prefix(&self.suite.root).ok()?.to_str()?;
        Some(if inside.is_empty() { "." } else { inside }.into())
    }

    pub fn place(&self, path: &Path) -> Place {
        Place::file(&self.in_project(path).unwrap_or_else(|| path.to_string_lossy().into()))
    }

    pub fn read(&self, path: &Path) -> Result<String, Diagnostic> {
        read_text(&self.suite.root, &self.place(path).file, MAX_BYTES)
    }

    /// Null if the file cannot be read or parsed.
    pub fn json(&self, path: &Path) -> Json {
        self.read(path).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// YAML, JSON Lines or JSON, by its extension.
    pub fn document(&self, path: &Path) -> Result<Json, Diagnostic> {
        let (text, place) = (self.read(path)?, self.place(path));
        let json = |text: &str, above: usize| {
            serde_json::from_str(text).map_err(|error| {
                let place = Place { line: (above + error.line()) as u32, ..place.clone() };
                mistake!("not valid JSON: {error}")
                    .at(&place)
                    .remedy("correct it, and import it again")
            })
        };
        match path.extension().and_then(|it| it.to_str()) {
            Some("yaml" | "yml") => {
                Ok(from_yaml(&parse_yaml(&text, &place, &self.suite.config.limits)?))
            }
            Some("jsonl") => {
                let lines = text.lines().enumerate().filter(|it| !it.1.trim().is_empty());
                lines
                    .map(|(above, line)| json(line, above))
                    .collect::<Result<Vec<Json>, _>>()
                    .map(Into::into)
            }
            _ => json(&text, 0),
        }
    }

    /// The cases that `file` lists: each is a table, or a path or glob under `base`.
    pub fn listed(
        &self,
        file: &Path,
        base: &Path,
        items: Vec<Json>,
    ) -> Result<Vec<Fields>, Diagnostic> {
        let mut cases = Vec::new();
        for item in items {
            let Some(pattern) = item.as_str() else {
                cases.push(Fields::of(item));
                continue;
            };
            let pattern = pattern.trim_start_matches("file://").trim_start_matches("./");
            let top = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
            let mut names = match top == pattern {
                true => vec![pattern.to_owned()],
                false => files_below(base, split(top).0, &[], &mut Default::default()),
            };
            let glob = globs(&[pattern.into()]).unwrap_or_default();
            names.retain(|name| glob.is_match(name));
            let paths: Vec<_> = names.iter().filter_map(|it| real_path_inside(base, it)).collect();
            if paths.is_empty() {
                let mistake = mistake!("it lists {pattern}, and no such file is with it");
                return Err(mistake.at(&self.place(file)).remedy("correct the path, or remove it"));
            }
            for path in paths {
                cases.extend(self.document(&path)?.one_or_many().iter().cloned().map(Fields::of));
            }
        }
        Ok(cases)
    }

    pub fn yaml(&self, path: &Path, text: &str) -> Result<Fields, Diagnostic> {
        Ok(Fields::of(from_yaml(&parse_yaml(text, &self.place(path), &self.suite.config.limits)?)))
    }

    /// A Markdown file's front matter, and its body.
    pub fn markdown(&self, path: &Path) -> Result<(Fields, String), Diagnostic> {
        let text = self.read(path)?;
        let (front, body) = front_matter(&text).unwrap_or(("", &text));
        Ok((self.yaml(path, front)?, body.trim().into()))
    }
}

/// The real path of a file in `folder`. None if it leads out of the folder, since a link in someone
/// else's suite must not pull a private file into the project.
pub fn real_path_inside(folder: &Path, name: &str) -> Option<PathBuf> {
    folder.join(name).canonicalize().ok().filter(|real| real.starts_with(folder))
}
