use std::path::PathBuf;

use itertools::Itertools;
use jiff::Timestamp;
use redfirst_agents::logs::FoundLogs;
use redfirst_core::diagnostic::{Diagnostics, mistake};
use redfirst_core::shell::shell_word;
use redfirst_core::suite::{Config, Suite, skill_name};
use redfirst_oracle::OracleRegistry;
use redfirst_report::{self as report, Format};
use redfirst_runner::audit::{AuditVerdict, Rules, Scope, audit, working_folders};
use redfirst_runner::plan::Project;

use super::sessions::checks_as_scenarios;
use super::stored::prune::age;
use super::{Exit, Globals};
use crate::scaffold::Survey;

#[derive(clap::Args)]
pub struct Args {
    /// Logs, or folders of them [default: this project's, where Claude Code and Codex keep them]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this rule
    #[arg(long, value_name = "ID-OR-GLOB")]
    scenario: Vec<String>,
    /// Only rules with this tag, or with any of several
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    tag: Vec<String>,
    /// Only sessions that began since then, such as 30d or 2027-01-01
    #[arg(long, value_name = "AGE-OR-DATE", value_parser = since)]
    since: Option<Timestamp>,
    /// Make this check, in place of the project's rules
    #[arg(long, value_name = "ORACLE: ARGS")]
    check: Vec<String>,
    /// Also write the report to this .md, .html or .json file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let format = |file: &PathBuf| {
        let known = Format::from_extension(file).filter(|it| {
            matches!(it, Format::Markdown | Format::Html | Format::Json | Format::Text)
        });
        known.ok_or_else(|| {
            mistake!("cannot write an audit as {}", file.display())
                .remedy("name a .md, .html, .json or .txt file")
        })
    };
    let format = args.out.as_ref().map(format).transpose()?;
    let project = open_project(globals)?;
    let (suite, own) =
        (&project.suite, checks_as_scenarios(&project.suite, &args.check, "sessions: true")?);
    let mut chosen = Vec::new();
    if !args.scenario.is_empty() || !args.tag.is_empty() {
        chosen = suite.select_any(&args.scenario, &args.tag)?;
        chosen.retain(|it| it.sessions);
        if chosen.is_empty() {
            Err(mistake!("none of the chosen scenarios is a rule for sessions")
                .remedy("give it `sessions: true`"))?;
        }
    } else if own.is_empty() {
        chosen.extend(suite.scenarios.iter().filter(|it| it.sessions && it.archived.is_none()));
    }
    chosen.extend(&own);
    let rules = Rules::new(&project, &chosen)?;

    if let Some(missing) = args.paths.iter().find(|it| !it.exists()) {
        Err(mistake!("cannot open {}", missing.display())
            .remedy("name a session's log, or a folder of them"))?;
    }
    let found = match args.paths.is_empty() {
        true => FoundLogs::of_project(&globals.agents, &working_folders(&suite.root)),
        false => FoundLogs::at(&globals.agents, &args.paths),
    };
    let folders = Survey::of(&suite.root, &suite.config).skills;
    let skills = folders.iter().map(|it| skill_name(&suite.root.join(it))).unique().collect_vec();
    let import_flags = &|id: &str| {
        format!(
            "--{} {}",
            if args.check.iter().any(|it| it == id) { "check" } else { "rule" },
            shell_word(id)
        )
    };
    let progress = report::SessionProgress::new(found.sessions.len());
    let scope = Scope {
        on_session: &|| progress.advance(),
        since: args.since,
        skills: &skills,
        names_logs: !args.paths.is_empty(),
        import_flags,
    };
    let result = audit(suite, &rules, found, &scope);
    drop(progress);
    if result.sessions == 0 {
        let why = result.unreadable.first().map(|it| format!("; {}: {}", it.log, it.reason));
        Err(mistake!("there is no session to audit{}", why.unwrap_or_default())
            .remedy("work in this project with Claude Code or Codex first, name a folder of logs, or widen `--since`"))?;
    }
    if let Some((file, format)) = args.out.zip(format) {
        let written =
            report::audit_report(&result, format).and_then(|text| std::fs::write(&file, text));
        written.map_err(|error| mistake!("cannot write {}: {error}", file.display()))?;
    }
    globals.print(&result, &report::audit_text(&result, globals.verbose));
    Ok(match result.verdict {
        AuditVerdict::Red => Exit::RED,
        AuditVerdict::Undecided => Exit::UNDECIDED,
        AuditVerdict::Green | AuditVerdict::Measured => Exit::GREEN,
    })
}

/// With no `redfirst.toml`, the folder is taken for a project that has no scenario.
fn open_project(globals: &Globals) -> Result<Project, Diagnostics> {
    let agents = globals.agents.clone();
    if let Ok(root) = globals.root() {
        return Project::open(&root, agents);
    }
    let suite = Suite {
        root: globals.folder()?,
        config: Config::new(agents.profiles()),
        scenarios: Vec::new(),
    };
    Ok(Project { registry: OracleRegistry::new(&suite.root, &suite.config)?, suite, agents })
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    let day = format!("{text}T00:00Z").parse().ok();
    let ago = || Timestamp::now().checked_sub(age(text).ok()?).ok();
    day.or_else(ago).ok_or("give an age such as 30d, or a date such as 2027-01-01")
}
