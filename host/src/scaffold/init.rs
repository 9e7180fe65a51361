//! `redfirst init`: writes a starter project whose scenarios pass at once.

use std::collections::HashSet;
use std::path::Path;

use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::files::{join, strip_folder};
use redfirst_core::suite::load::holds_scenarios;
use redfirst_core::suite::paths::{SKILL_FILE, names_in, project_files, split};
use redfirst_core::suite::{AgentProfiles, CONFIG_FILE, Config, Schema, Suite, skill_name};

use super::hook::plan_hook;
use super::names::{free_name, slug};
use super::written::{EXECUTABLE, REGULAR, Written};
use super::yaml::yaml_text;

/// Inside the scenarios folder, so that they are committed with it and no agent sees them.
const SCHEMAS: &str = ".schemas";
const FALLBACK_FOLDER: &str = "redfirst-scenarios";
/// Where agents look for skills, whether or not git ignores them.
const SKILL_FOLDERS: [&str; 4] = [".claude/skills", ".agents/skills", ".codex/skills", "skills"];
const EXAMPLES: [(&str, &str); 2] = [
    ("example", include_str!("templates/example.yaml")),
    ("example-static", include_str!("templates/example-static.yaml")),
];

/// In an existing project it adds only the missing files or, with `hook`, only the hook.
pub fn init(root: &Path, hook: bool, profiles: AgentProfiles) -> Result<Written, Diagnostics> {
    let mut written = Written::default();
    let hook = hook.then(|| plan_hook(root)).transpose()?;
    let is_project = root.join(CONFIG_FILE).symlink_metadata().is_ok();
    if hook.is_none() || !is_project {
        let suite = if is_project {
            Suite::load(root, profiles)?
        } else {
            fresh_suite(root, Config::new(profiles))?
        };
        for (path, text) in files(&suite) {
            written.create(root, &path, text.as_bytes(), REGULAR)?;
        }
        written.next = ["redfirst run", "redfirst prove"].map(Into::into).into();
        if !is_project && suite.config.scenarios == FALLBACK_FOLDER {
            let note = format!(
                "write scenarios in {FALLBACK_FOLDER}/, since scenarios/ seems to be another tool's"
            );
            written.next.insert(0, note);
        }
    }
    if let Some((path, script)) = hook {
        written.create(root, &path, script.as_bytes(), EXECUTABLE)?;
    }
    Ok(written)
}

/// The suite of a new project. If `scenarios/` belongs to another tool, a different folder is used.
fn fresh_suite(root: &Path, defaults: Config) -> Result<Suite, Diagnostics> {
    let load = |config| Suite::load_with(root, config, Diagnostics::default());
    load(defaults.clone()).or_else(|mut mistakes| {
        if !holds_scenarios(root, &defaults) {
            return load(Config { scenarios: FALLBACK_FOLDER.into(), ..defaults });
        }
        let remedy = format!(
            "mend them; or, if that folder is another tool's, put `scenarios = \
             \"{FALLBACK_FOLDER}\"` in {CONFIG_FILE}"
        );
        mistakes
            .push(mistake!("nothing was written, since scenarios/ has mistakes").remedy(remedy));
        Err(mistakes)
    })
}

fn files(suite: &Suite) -> Vec<(String, String)> {
    let folder = &suite.config.scenarios;
    let mut config = format!("#:schema ./{folder}/{SCHEMAS}/{}\n", Schema::Config.file_name());
    config += include_str!("templates/config.toml");
    if *folder != Config::new(AgentProfiles::default()).scenarios {
        config = config.replacen("\n\n", &format!("\n\nscenarios = \"{folder}\"\n"), 1);
    }
    let mut files = vec![(CONFIG_FILE.into(), config)];
    let examples = if suite.scenarios.is_empty() { &EXAMPLES[..] } else { &[] };
    let examples = examples.iter().map(|(id, text)| (id.to_string(), text.to_string()));
    let mut ids: HashSet<String> =
        suite.scenarios.iter().map(|scenario| scenario.id.clone()).collect();
    for (name, text) in examples.chain(starters(suite)) {
        let id = free_name(&name, |id| ids.insert(id.clone()));
        let mode_line =
            format!("# yaml-language-server: $schema={SCHEMAS}/{}\n", Schema::Scenario.file_name());
        files.push((format!("{folder}/{id}.yaml"), mode_line + &text));
    }
    for schema in [Schema::Config, Schema::Scenario] {
        let path = format!("{folder}/{SCHEMAS}/{}", schema.file_name());
        files.push((path, schema.text(&suite.config.profiles)));
    }
    files
}

/// For each skill that no scenario loads yet: a name, and a scenario to fill in.
fn starters(suite: &Suite) -> impl Iterator<Item = (String, String)> {
    let untested = skill_folders(&suite.root, &suite.config).into_iter().filter(|folder| {
        !suite.scenarios.iter().any(|scenario| scenario.subject.skills.contains(folder))
    });
    untested.map(|folder| {
        let name = skill_name(&suite.root.join(&folder));
        let text = include_str!("templates/starter.yaml")
            .replace("@NAME@", &yaml_text(&name))
            .replacen("@FOLDER@", &yaml_text(if folder.is_empty() { "." } else { &folder }), 1);
        (slug(&name), text)
    })
}

pub fn skill_folders(root: &Path, config: &Config) -> Vec<String> {
    let mut files = project_files(root);
    for home in SKILL_FOLDERS {
        let names = names_in(&root.join(home)).unwrap_or_default();
        let paths = names.iter().map(|name| join(&join(home, name), SKILL_FILE));
        // Links are skipped: one leads either out of the project or to a skill that is found
        // anyway.
        files.extend(paths.filter(|path| {
            root.join(path).canonicalize().is_ok_and(|real| real == root.join(path))
        }));
    }
    files.sort();
    files.dedup();
    let folders =
        files.iter().map(|file| split(file)).filter(|it| it.1 == SKILL_FILE).map(|it| it.0);
    let stageable = |folder: &&str| {
        strip_folder(folder, &config.scenarios).is_none()
            && strip_folder(folder, &config.fixtures).is_none()
            && !folder.contains('\\')
    };
    folders.filter(stageable).map(Into::into).collect()
}
