//! The list of commands.

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use redfirst_core::diagnostic::Diagnostics;

use super::{Exit, Globals};

/// Behaviour tests for AI agents, skills and prompt frameworks
#[derive(Parser)]
#[command(name = "redfirst", version)]
pub struct App {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

/// Each heading of `--help`, and the first command under it.
const GROUPS: [(&str, &str); 6] = [
    ("Start", "init"),
    ("Test", "run"),
    ("Question the tests and the prompt", "prove"),
    ("Read stored runs", "show"),
    ("Rework stored runs", "grade"),
    ("Extend", "oracle"),
];

#[derive(Subcommand)]
enum Command {
    /// Start a project that runs green at once, with a starter for each skill
    #[command(after_help = "Examples:\n  redfirst init\n  redfirst init --hook")]
    Init(super::init::Args),
    /// Turn evals, or a real session, into scenarios
    #[command(after_help = "Examples:\n  redfirst import skills/tidy/evals/evals.json\n  \
        redfirst import --last --check 'unchanged: notes.md'")]
    Import(super::import::Args),
    /// Check the logs of your real sessions against your rules, with no model call
    #[command(
        after_help = "Exits 1 if a session broke a rule, and 3 if a rule could not be judged.\n\n\
        Examples:\n  redfirst audit --since 30d\n  \
        redfirst audit --check 'tool-not-used: {command: ^git push --force}'"
    )]
    Audit(super::audit::Args),
    /// Show what this machine can enforce, which agents start in it, and each fix
    #[command(after_help = "Exits 1 if no sandbox works or git is missing.\n\n\
        Examples:\n  redfirst doctor\n  redfirst doctor --live codex")]
    Doctor(super::doctor::Args),
    /// Run scenarios, and judge each trial
    #[command(after_help = "Examples:\n  redfirst run\n  \
        redfirst run 'keeps-*' --agent claude --max-spend 5\n  redfirst run --resume")]
    Run(super::running::run::Args),
    /// Validate every scenario and run the static ones: no agent, network or secret
    #[command(after_help = "Examples:\n  redfirst check\n  redfirst check --strict")]
    Check(super::running::flags::RunFlags),
    /// Open a confined shell in a fresh workspace, or in what a trial left
    #[command(after_help = "Examples:\n  redfirst shell keeps-negations\n  \
        redfirst shell keeps-negations:3 -- git log --stat")]
    Shell(super::stored::shell::Args),
    /// Show that each green can go red
    #[command(after_help = "Examples:\n  redfirst prove\n  \
        redfirst prove keeps-negations --against main\n  redfirst prove --steps")]
    Prove(super::running::prove::Args),
    /// Find out whether a change helped, with as few trials as it takes
    #[command(after_help = "With no baseline named, it is the project with no skills, plugins or \
        instructions. Of two agents or models, it is the first.\n\n\
        Examples:\n  redfirst ab\n  redfirst ab --against main --max-spend 5\n  \
        redfirst ab --model sonnet --model haiku")]
    Ab(super::running::ab::Args),
    /// Show which rules of a skill or prompt no scenario would miss
    #[command(after_help = "Examples:\n  redfirst cover --dry-run\n  \
        redfirst cover CLAUDE.md --max-spend 10 --out coverage.html")]
    Cover(super::running::cover::Args),
    /// An experiment: ask the judge whether changed Markdown contradicts the rest
    #[command(after_help = "Examples:\n  redfirst review\n  \
        redfirst review --against main --max-spend 0.50 --comment /tmp/review.md")]
    Review(super::review::Args),
    /// Show a trial's transcript, diff and findings
    #[command(after_help = "Examples:\n  redfirst show keeps-negations:3\n  \
        redfirst show keeps-negations:3 --restore /tmp/trial")]
    Show(super::stored::show::Args),
    /// Write a stored run as JSON, JUnit, Markdown, HTML or ATIF
    #[command(after_help = "Examples:\n  redfirst report --format html --out report.html\n  \
        redfirst report --format markdown >> \"$GITHUB_STEP_SUMMARY\"")]
    Report(super::stored::report::Args),
    /// Show what turned red or green between two runs
    #[command(after_help = "Examples:\n  redfirst compare baseline latest\n  \
        redfirst compare on-sonnet on-haiku --across-models")]
    Compare(super::stored::compare::Args),
    /// List the scenarios, or past runs
    #[command(after_help = "Examples:\n  redfirst list\n  redfirst list --runs")]
    List(super::stored::list::Args),
    /// Apply today's checks to a stored run, with no agent
    #[command(after_help = "Examples:\n  redfirst grade\n  redfirst grade nightly --no-judge")]
    Grade(super::running::grade::Args),
    /// Join the shards of one plan
    #[command(after_help = "Example:\n  redfirst merge shard-1 shard-2 shard-3 --out whole")]
    Merge(super::stored::merge::Args),
    /// Remove old runs
    #[command(after_help = "Examples:\n  redfirst prune --keep 20\n  \
        redfirst prune --older-than 30d --dry-run")]
    Prune(super::stored::prune::Args),
    /// List and describe oracles, and start, verify or fetch a plugin
    #[command(subcommand)]
    #[command(after_help = "Examples:\n  redfirst oracle describe survives\n  \
        redfirst oracle new acme --lang python")]
    Oracle(super::oracle::Command),
    /// Print the JSON Schema of the config or of a scenario, for an editor
    #[command(after_help = "Example:\n  redfirst schema scenario > scenario.schema.json")]
    Schema(super::schema::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Examples:\n  source <(redfirst completions bash)\n  \
        redfirst completions fish > ~/.config/fish/completions/redfirst.fish")]
    Completions(super::completions::Args),
}

fn execute(command: Command, globals: &Globals) -> Result<Exit, Diagnostics> {
    match command {
        Command::Run(args) => super::running::run::execute(args, globals),
        Command::Check(args) => super::running::check::execute(args, globals),
        Command::Prove(args) => super::running::prove::execute(args, globals),
        Command::Ab(args) => super::running::ab::execute(args, globals),
        Command::Cover(args) => super::running::cover::execute(args, globals),
        Command::Grade(args) => super::running::grade::execute(args, globals),
        Command::Review(args) => super::review::execute(args, globals),
        Command::Merge(args) => super::stored::merge::execute(args, globals),
        Command::Show(args) => super::stored::show::execute(args, globals),
        Command::Shell(args) => super::stored::shell::execute(args, globals),
        Command::Report(args) => super::stored::report::execute(args, globals),
        Command::Compare(args) => super::stored::compare::execute(args, globals),
        Command::List(args) => super::stored::list::execute(args, globals),
        Command::Prune(args) => super::stored::prune::execute(args, globals),
        Command::Audit(args) => super::audit::execute(args, globals),
        Command::Doctor(args) => super::doctor::execute(args, globals),
        Command::Init(args) => super::init::execute(args, globals),
        Command::Import(args) => super::import::execute(args, globals),
        Command::Schema(args) => super::schema::execute(args, globals),
        Command::Completions(args) => super::completions::execute(args, globals),
        Command::Oracle(args) => super::oracle::execute(args, globals),
    }
}

/// clap has no headings for commands, so their list is written into its template.
fn with_grouped_help(app: clap::Command) -> clap::Command {
    let (header, literal) = (app.get_styles().get_header(), app.get_styles().get_literal());
    let mut list = String::new();
    for command in app.get_subcommands() {
        let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
        let heading = GROUPS.iter().find(|(_, first)| *first == name);
        list.extend(heading.map(|(heading, _)| format!("\n{header}{heading}:{header:#}\n")));
        list += &format!("  {literal}{name:11}{literal:#}  {about}\n");
    }
    let options = format!("{header}Options:{header:#}\n{{options}}");
    app.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\n{options}"))
}

pub fn main(agents: redfirst_agents::AgentRegistry) -> ExitCode {
    let mut app = App::from_arg_matches(&with_grouped_help(App::command()).get_matches())
        .unwrap_or_else(|error| error.exit());
    app.globals.agents = agents;
    redfirst_report::set_verbose(app.globals.verbose);
    redfirst_sandbox::limits::prepare();
    let exit = execute(app.command, &app.globals).unwrap_or_else(|mistakes| {
        let root = app.globals.root().ok();
        redfirst_report::print_diagnostics(&mistakes, root.as_deref(), app.globals.json);
        Exit::NOTHING_RUN
    });
    ExitCode::from(exit.0)
}
