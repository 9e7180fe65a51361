//! `redfirst init`: writes the scenarios that a project can have before anyone has thought of one.

mod hook;
mod loads;

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::suite::load::holds_scenarios;
use redfirst_core::suite::paths::{SKILL_FILE, split};
use redfirst_core::suite::{
    AgentProfile, AgentProfiles, CONFIG_FILE, Config, Schema, Suite, skill_name,
};
use redfirst_runner::plan::is_on_path;
use serde_json::json;

use super::names::{free_name, slug};
use super::survey::Survey;
use super::written::{EXECUTABLE, REGULAR, Written};
use super::yaml::yaml_document;
use hook::plan_hook;
use loads::or_dot;

/// Inside the scenarios folder, so that they are committed with it and no agent sees them.
const SCHEMAS: &str = ".schemas";
const FALLBACK_FOLDER: &str = "redfirst-scenarios";
const AUTHORING_SKILL: &str = "redfirst-scenarios";

pub struct InitOptions {
    pub hook: bool,
    pub with_skill: bool,
    /// Whether agents have logged sessions in this project.
    pub has_sessions: bool,
}

/// In an existing project it adds only the missing files or, with an option, only what that adds.
pub fn init(
    root: &Path,
    options: &InitOptions,
    profiles: AgentProfiles,
) -> Result<Written, Diagnostics> {
    let mut written = Written::default();
    let hook = options.hook.then(|| plan_hook(root)).transpose()?;
    let installed = profiles.iter().filter(|it| it.is_preset && is_on_path(it.name)).collect_vec();
    let is_project = root.join(CONFIG_FILE).symlink_metadata().is_ok();
    if !(options.hook || options.with_skill) || !is_project {
        let suite = if is_project {
            Suite::load(root, profiles)?
        } else {
            fresh_suite(root, Config::new(profiles))?
        };
        let mut survey = Survey::of(root, &suite.config);
        survey.skills.retain(|it| split(it).1 != AUTHORING_SKILL);
        let scenarios = scenarios(&suite, &survey, &installed);
        written.next = next_steps(&scenarios, &suite, options);
        if !is_project && suite.config.scenarios == FALLBACK_FOLDER {
            let note = format!(
                "write scenarios in {FALLBACK_FOLDER}/, since scenarios/ seems to be another tool's"
            );
            written.next.insert(0, note);
        }
        for (path, text) in files(&suite, scenarios) {
            written.create(root, &path, text.as_bytes(), REGULAR)?;
        }
    }
    if options.with_skill {
        for home in skill_homes(&installed) {
            let path = format!("{home}/{AUTHORING_SKILL}/{SKILL_FILE}");
            written.create(root, &path, include_bytes!("../templates/skill/SKILL.md"), REGULAR)?;
        }
        written
            .next
            .push("tell your agent what went wrong, and ask it for a redfirst scenario".into());
    }
    if let Some((path, script)) = hook {
        written.create(root, &path, script.as_bytes(), EXECUTABLE)?;
    }
    Ok(written)
}

/// Claude Code reads only the first, and the other programs all read the second.
fn skill_homes(installed: &[&AgentProfile]) -> Vec<&'static str> {
    let home =
        |it: &&AgentProfile| if it.name == "claude" { ".claude/skills" } else { ".agents/skills" };
    let homes = installed.iter().map(home).unique().collect_vec();
    if homes.is_empty() { vec![".claude/skills", ".agents/skills"] } else { homes }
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

/// A scenario file's name, and its text.
type NewFile = (&'static str, String);

fn scenarios(suite: &Suite, survey: &Survey, installed: &[&AgentProfile]) -> Vec<NewFile> {
    let (mut files, has_parts) = (Vec::new(), survey.has_parts(AUTHORING_SKILL));
    if suite.scenarios.is_empty() && !has_parts && survey.skills.is_empty() {
        files.push(("example", include_str!("../templates/example.yaml").into()));
        files.push(("example-static", include_str!("../templates/example-static.yaml").into()));
    }
    if has_parts && !suite.scenarios.iter().flat_map(|it| &it.checks).any(|it| it.oracle == "lint")
    {
        files.push(("lint", include_str!("../templates/lint.yaml").into()));
    }
    let mut ids: HashSet<_> = suite.scenarios.iter().map(|it| it.id.clone()).collect();
    let loads = installed.iter().filter_map(|agent| loads::case(&suite.root, survey, agent));
    let loads = loads.filter(|it| it["id"].as_str().is_some_and(|id| ids.insert(id.into())));
    let loads = loads.collect_vec();
    ids.extend(["lint", "loads", "starters"].map(String::from));
    let for_models = suite.scenarios.iter().filter(|it| !it.is_scripted());
    let tested: HashSet<_> = for_models.flat_map(|it| &it.subject.skills).collect();
    let starters = survey.skills.iter().filter(|it| !tested.contains(it)).map(|folder| {
        let name = skill_name(&suite.root.join(folder));
        let id = free_name(&slug(&name), |id| ids.insert(id.clone()));
        json!({ "id": id, "skills": or_dot(folder), "requires": { "skill-used": name } })
    });
    for (name, head, cases) in [
        ("loads", include_str!("../templates/loads.yaml"), loads),
        ("starters", include_str!("../templates/starters.yaml"), starters.collect()),
    ] {
        if !cases.is_empty() {
            files.push((name, format!("{head}\n{}", yaml_document(&json!({ "cases": cases })))));
        }
    }
    files
}

fn next_steps(new: &[NewFile], suite: &Suite, options: &InitOptions) -> Vec<String> {
    let wrote = |name: &str| new.iter().any(|it| it.0 == name);
    let starters = format!("fill in a case of {}/starters.yaml", suite.config.scenarios);
    let steps = [
        (wrote("lint"), "redfirst check   finds what an agent would fail to load"),
        (wrote("loads"), "redfirst run     starts your agents with these files; no key, no cost"),
        (wrote("example"), "redfirst run     runs the examples, with a stand-in for the agent"),
        (wrote("example"), "redfirst prove   shows that they can fail"),
        (
            options.has_sessions,
            "redfirst audit   shows what your agent did in its past sessions here",
        ),
        (wrote("starters"), &starters),
    ];
    let steps = steps.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect_vec();
    if steps.is_empty() { vec!["redfirst run".into()] } else { steps }
}

fn files(suite: &Suite, scenarios: Vec<NewFile>) -> Vec<(String, String)> {
    let folder = &suite.config.scenarios;
    let mut config = format!("#:schema ./{folder}/{SCHEMAS}/{}\n", Schema::Config.file_name());
    config += include_str!("../templates/config.toml");
    if *folder != Config::new(AgentProfiles::default()).scenarios {
        config = config.replacen("\n\n", &format!("\n\nscenarios = \"{folder}\"\n"), 1);
    }
    let mut files = vec![(CONFIG_FILE.into(), config)];
    let file_of = |name: &str| format!("{folder}/{name}.yaml");
    let is_free = |name: &String| {
        !suite.root.join(file_of(name)).exists() && suite.scenarios.iter().all(|it| it.id != *name)
    };
    let mode_line =
        format!("# yaml-language-server: $schema={SCHEMAS}/{}\n", Schema::Scenario.file_name());
    for (name, text) in scenarios {
        files.push((file_of(&free_name(name, is_free)), mode_line.clone() + &text));
    }
    for schema in [Schema::Config, Schema::Scenario] {
        let path = format!("{folder}/{SCHEMAS}/{}", schema.file_name());
        files.push((path, schema.text(&suite.config.profiles)));
    }
    files
}
