//! The paths that a scenario names in the project: its fixture and its subject.

use std::path::Path;

use crate::diagnostic::{Diagnostic, mistake, nearest};
use crate::files::{join, strip_folder};
use crate::suite::paths::{SKILL_FILE, names_in, split};
use crate::suite::{Config, Fixture};

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum SubjectKind {
    Skill,
    Plugin,
    #[strum(to_string = "instructions file")]
    Instructions,
    #[strum(to_string = "path to mount")]
    Mount,
}

pub fn fixture(root: &Path, config: &Config, name: &str) -> Result<Fixture, Diagnostic> {
    if name.is_empty() {
        return Ok(Fixture::Project);
    }
    let mut path = join(&config.fixtures, name);
    if strip_folder(name, &config.fixtures).is_some() && !root.join(&path).exists() {
        path = name.into();
    }
    require_in_project(root, &path, "fixture")?;
    if !root.join(&path).is_dir() {
        return Err(
            mistake!("the fixture {path} is a file").remedy("name a folder, or use `files`")
        );
    }
    Ok(Fixture::Folder(path))
}

/// Resolves one entry of the subject. A folder of skills resolves to several paths.
pub fn resolve_subject_path(
    root: &Path,
    config: &Config,
    role: SubjectKind,
    path: &str,
) -> Result<Vec<String>, Diagnostic> {
    let what: &str = role.into();
    require_in_project(root, path, what)?;
    let hidden = [&config.scenarios, &config.fixtures, ".redfirst"];
    if let Some(hidden) = hidden.into_iter().find(|hidden| strip_folder(path, hidden).is_some()) {
        return Err(mistake!("the {what} {path} cannot be staged: the agent never sees {hidden}/")
            .remedy("move it out of that folder"));
    }
    let is_folder = root.join(path).is_dir();
    match role {
        SubjectKind::Skill => skills(root, path),
        SubjectKind::Plugin if !is_folder => {
            Err(mistake!("the plugin {path} is a file").remedy("name its folder"))
        }
        SubjectKind::Instructions if is_folder => {
            Err(mistake!("`instructions` takes files, and {path}/ is a folder")
                .remedy("list the files in it"))
        }
        _ => Ok(vec![path.into()]),
    }
}

fn skills(root: &Path, path: &str) -> Result<Vec<String>, Diagnostic> {
    let is_skill = |folder: &str| root.join(folder).join(SKILL_FILE).is_file();
    if let (folder, SKILL_FILE) = split(path) {
        return Ok(vec![folder.into()]);
    }
    if is_skill(path) {
        return Ok(vec![path.into()]);
    }
    let children = names_in(&root.join(path)).unwrap_or_default();
    let found: Vec<String> =
        children.iter().map(|name| join(path, name)).filter(|child| is_skill(child)).collect();
    if found.is_empty() {
        return Err(mistake!("no {SKILL_FILE} in {path}, or in a folder directly inside it")
            .remedy(format!(
                "name a skill's folder; its file must be called {SKILL_FILE}, in that letter case"
            )));
    }
    Ok(found)
}

fn require_in_project(root: &Path, path: &str, what: &str) -> Result<(), Diagnostic> {
    match root.join(path).canonicalize() {
        Ok(real) if real.starts_with(root) => Ok(()),
        Ok(_) => Err(mistake!("the {what} {path} is a link that leads outside the project")
            .remedy("copy it into the project")),
        Err(_) => {
            let (folder, name) = split(path);
            let siblings = names_in(&root.join(folder)).unwrap_or_default();
            let remedy = match nearest(name, siblings.iter().map(String::as_str)) {
                Some(near) if near != name => format!("did you mean `{}`?", join(folder, near)),
                _ => "create it, or correct the path, which starts at the project's root".into(),
            };
            Err(mistake!("the {what} {path} does not exist").remedy(remedy))
        }
    }
}
