use std::time::Duration;

use redfirst_core::diagnostic::{Diagnostic, Diagnostics};
use redfirst_core::evidence::{AFTER, PlanOptions, TrialEvidence};
use redfirst_core::model::{Cause, TrialError, Variant};
use redfirst_report::{self as report, RunView};
use redfirst_runner::plan::{Parameters, Plan, is_on_path};
use redfirst_runner::run::{Purpose, Resources, RunOptions, Runner};
use redfirst_runner::trial::{Environment, require_within_limits};
use redfirst_sandbox::confine::{Backend, Bounds, Ending, Finished, Launch, LaunchMode};

use super::show;
use super::terminal::Streams;
use crate::cli::running::flags::{open_runner, warn};
use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// A scenario's id and, to get the files that a trial left, its number
    #[arg(value_name = "ID[:TRIAL]")]
    wanted: String,
    /// The run that holds the trial [default: the latest that holds the scenario]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
    /// The confinement to use [default: the best that works here, never none]
    #[arg(long, value_name = "BACKEND")]
    sandbox: Option<Backend>,
    /// A program with its arguments, or one script [default: bash, or else sh]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    if globals.json && args.command.is_empty() {
        Err(Diagnostic::new("`--json` needs a command").remedy("give one after `--`"))?;
    }
    let options = RunOptions { sandbox: args.sandbox, ..RunOptions::default() };
    let runner = open_runner(options, globals)?;
    // An id may itself hold a colon.
    let is_fresh = runner.project.scenario(&args.wanted).is_some() || !args.wanted.contains(':');
    let (id, parameters, left) = if is_fresh && args.run.is_none() {
        (args.wanted.clone(), Parameters::new(PlanOptions::default(), None, None, None), None)
    } else {
        stored_trial(&runner, &args)?
    };
    let chosen = runner.project.choose(std::slice::from_ref(&id), &[], None)?;
    if chosen.len() > 1 {
        Err(Diagnostic::new(format!("`{id}` names {} scenarios", chosen.len())).remedy("name one"))?;
    }
    let plan = Plan::new(&runner.project, &chosen, parameters)?;
    let (resources, planned) = (Resources::new(&runner, &plan, Purpose::Shell)?, &plan.cells[0]);
    let cell = resources.cell(planned);
    let visit = |environment: Environment<'_>| {
        let finished =
            run_in_shell(environment, &planned.scenario.cwd, &args.command, globals.json)?;
        let code = match finished.ending {
            Ending::Exited(code) => code,
            Ending::Signalled(signal) => 128 + signal,
            Ending::Cancelled | Ending::TimedOut | Ending::OutputLimit => {
                let why = "the command was interrupted, or printed more than `output-bytes`";
                return Err(TrialError::new(Cause::Limit, why));
            }
        };
        Ok((code, finished))
    };
    let visited = match &left {
        Some(evidence) => cell.with_stored_workspace(evidence, |slot, _| {
            visit(cell.environment(slot, &evidence.capture.trial)?)
        }),
        None => {
            cell.with_fresh_workspace(&cell.context.trial_document(planned, 1), |_, it| visit(it))
        }
    };
    if let Some(signal) = runner.signal() {
        return Ok(signal.into());
    }
    let (code, finished) = visited.map_err(|error| Diagnostic::new(error.message))?;
    let [stdout, stderr] =
        [finished.stdout, finished.stderr].map(|it| cell.context.redactor.text(it));
    if !finished.refused.is_empty() {
        warn(&format!("the sandbox refused {}", report::short_list(&finished.refused)));
    }
    globals.print(serde_json::json!({ "exit_code": code, "stdout": stdout, "stderr": stderr }), "");
    Ok(Exit(code as u8))
}

fn stored_trial(
    runner: &Runner,
    args: &Args,
) -> Result<(String, Parameters, Option<TrialEvidence>), Diagnostic> {
    let reading = RunView::of(show::open(&runner.runs, args.run.as_deref(), Some(&args.wanted))?);
    let (run, trial) = (&reading.run, show::select_trial(&reading, Some(&args.wanted))?);
    let id = trial.id.cell.scenario.clone();
    let evidence = run.evidence(trial).map_err(|error| show::unreadable(run, &error))?;
    let is_whole = |it: &TrialEvidence| {
        it.capture.fixture.is_some() && it.capture.snapshots.contains_key(AFTER)
    };
    let evidence = evidence.filter(is_whole).ok_or_else(|| {
        Diagnostic::new(format!("{} left no workspace: it is static, or it broke off", trial.id))
            .remedy(format!("`redfirst shell {id}` gives a fresh one"))
    })?;
    if evidence.capture.incomplete {
        warn("the files under `ignore` were not stored, and are missing here");
    }
    if run.manifest.study.is_some() && trial.id.cell.variant != Variant::Unaltered {
        warn("the files are those that the trial left, but the subject is today's, whole");
    }
    let mut parameters = Parameters::of(&run.manifest);
    let mut columns = parameters.options.columns();
    columns.retain(|it| {
        parameters.options.matrix.is_empty() || trial.id.cell.is_in_column(&it.label())
    });
    parameters.options.set_columns(columns);
    Ok((id, parameters, Some(evidence)))
}

/// Runs the command with no timeout. It uses the user's terminal unless `is_collected` is set.
fn run_in_shell(
    mut environment: Environment<'_>,
    cwd: &str,
    command: &[String],
    is_collected: bool,
) -> Result<Finished, TrialError> {
    let script = match command {
        [] if is_on_path("bash") => "exec bash --norc",
        [] => "exec sh",
        [script] => script,
        _ => "exec \"$@\"",
    };
    let mut env = environment.env.clone();
    env.extend(std::env::var("TERM").map(|name| ("TERM".to_owned(), name)));
    env.insert("PS1".into(), "redfirst$ ".into());
    let cwd = environment.workspace.join(cwd);
    let mut launch = Launch::shell(script, env, cwd, environment.policy.clone());
    if command.len() > 1 {
        launch.args.extend(["sh".to_owned()].iter().chain(command).cloned());
    }
    environment.bounds.deadline = Bounds::no_deadline();
    let Environment { sandbox, bounds, .. } = &environment;
    let finished = if is_collected {
        sandbox.run(&launch, &[], bounds)?
    } else {
        let (_streams, lent) = Streams::open()?;
        sandbox.spawn_as(LaunchMode::Interactive(lent), &launch, bounds)?.finish(Duration::MAX)
    };
    require_within_limits("the command", &environment.meter).map(|()| finished)
}
