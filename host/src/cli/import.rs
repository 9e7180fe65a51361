use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use redfirst_agents::logs::{Detail, FoundLogs, LogFiles};
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake, suggest};
use redfirst_core::suite::Suite;
use redfirst_runner::audit::working_folders;
use redfirst_runner::plan::Project;

use super::sessions::checks_as_scenarios;
use super::{Exit, Globals};
use crate::scaffold::{self, SessionImport};

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder of evals, or a session's log or id
    #[arg(required_unless_present = "last", conflicts_with = "last")]
    path: Option<PathBuf>,
    /// The skill under test [default: the one that the evals name or sit in]
    #[arg(long, value_name = "FOLDER")]
    skill: Option<PathBuf>,
    /// This project's latest session
    #[arg(long, help_heading = "Sessions")]
    last: bool,
    /// Only these turns, counted from 1 [default: all]
    #[arg(long, value_name = "A..B", value_parser = turns, help_heading = "Sessions")]
    turns: Option<RangeInclusive<u32>>,
    /// The new scenario's id
    #[arg(long, value_name = "NAME", help_heading = "Sessions")]
    id: Option<String>,
    /// A check for it, such as 'unchanged: notes.md'
    #[arg(long, value_name = "ORACLE: ARGS", help_heading = "Sessions")]
    check: Vec<String>,
    /// Give it the checks of this scenario
    #[arg(long, value_name = "SCENARIO", help_heading = "Sessions")]
    rule: Vec<String>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let root = globals.root()?;
    let locate = |path: &Path| if path.exists() { path.into() } else { root.join(path) };
    let (path, skill) = (args.path.as_deref().map(locate), args.skill.as_deref().map(locate));
    let written = match (session(&args, path.as_deref(), &root, globals)?, path) {
        (Some(files), _) => {
            let project = Project::open(&root, globals.agents.clone())?;
            let own = checks_as_scenarios(&project.suite, &args.check, "when: any")?;
            let named = args.rule.iter().map(|id| {
                let ids = project.suite.scenarios.iter().map(|it| &*it.id);
                project
                    .scenario(id)
                    .ok_or_else(|| mistake!("there is no scenario `{id}`").remedy(suggest(id, ids)))
            });
            let rules = named.chain(own.iter().map(Ok)).collect::<Result<Vec<_>, _>>()?;
            for check in own.iter().flat_map(|it| &it.checks) {
                project.registry.prepare(check)?;
            }
            let wanted = SessionImport { turns: args.turns, id: args.id.as_deref(), rules, skill };
            scaffold::import_session(&project, &files, &wanted)?
        }
        _ if args.turns.is_some()
            || args.id.is_some()
            || !args.check.is_empty()
            || !args.rule.is_empty() =>
        {
            Err(mistake!("that is not a session of this project")
                .remedy("`--turns`, `--id`, `--check` and `--rule` need a session's log or id"))?
        }
        (None, path) => {
            let suite = Suite::load(&root, globals.agents.profiles())?;
            scaffold::import(&suite, &path.unwrap_or_default(), skill.as_deref())?
        }
    };
    globals.print(&written, &written.text());
    Ok(Exit::GREEN)
}

/// None if the argument names something else.
fn session(
    args: &Args,
    path: Option<&Path>,
    root: &Path,
    globals: &Globals,
) -> Result<Option<LogFiles>, Diagnostic> {
    if let Some(path) = path.filter(|it| it.exists()) {
        let mut found =
            FoundLogs::at(&globals.agents, &Vec::from_iter(path.is_file().then(|| path.into())));
        let is_log = path.extension().is_some_and(|it| it == "jsonl" || it == "zst");
        let is_named_as_evals = path.file_name().is_some_and(|it| {
            ["eval", "trigger"].iter().any(|word| it.to_string_lossy().contains(word))
        });
        return match found.unreadable.pop() {
            Some((_, why)) if is_log && !is_named_as_evals => {
                Err(mistake!("cannot import {}: {why}", path.display())
                    .remedy("name a session's log; `redfirst import --last` finds the latest"))
            }
            _ => Ok(found.sessions.pop()),
        };
    }
    let mut all = FoundLogs::of_project(&globals.agents, &working_folders(root)).sessions;
    let Some(id) = args.path.as_ref().map(|it| it.to_string_lossy()) else {
        all.sort_by_cached_key(|it| it.path().metadata().and_then(|it| it.modified()).ok());
        let last = all.into_iter().rfind(|it| it.read(Detail::Calls).is_ok());
        let none =
            || mistake!("this project has no session").remedy("name a log of Claude Code or Codex");
        return last.ok_or_else(none).map(Some);
    };
    all.retain(|it| it.head().id.starts_with(&*id));
    match all.len() {
        0 | 1 => Ok(all.pop()),
        count => {
            Err(mistake!("the ids of {count} sessions start with {id}").remedy("give more of it"))
        }
    }
}

fn turns(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let number =
        |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
    let range = number(first, 1).zip(number(last, u32::MAX)).map(|(first, last)| first..=last);
    range
        .filter(|it| *it.start() > 0 && !it.is_empty())
        .ok_or("give A..B, such as 2..4, counted from 1")
}
