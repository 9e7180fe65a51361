use std::path::{Path, PathBuf};
use std::{fs, io};

use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_report::{self as report, Format, RunView};
use serde_json::json;

use crate::cli::{Exit, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// A run's id or folder [default: latest]
    run: Option<String>,
    /// What to write [default: by the extension of --out, else text]
    #[arg(long, value_name = "F", ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, not to stdout. For atif, also a folder, ending in /
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn execute(args: Args, globals: &Globals) -> Result<Exit, Diagnostics> {
    let out = args.out.as_deref().filter(|out| *out != Path::new("-"));
    let format = match (args.format.or(out.and_then(Format::from_extension)), out) {
        (Some(format), None) if globals.json && !matches!(format, Format::Json | Format::Atif) => {
            Err(mistake!("`--json` keeps stdout for JSON, and this format is not JSON")
                .remedy("drop `--json`, or add `--out FILE`"))?
        }
        (Some(format), _) => format,
        (None, _) if globals.json => Format::Json,
        (None, None) => Format::Text,
        (None, Some(out)) => Err(mistake!("{} names no format", out.display())
            .remedy("add `--format` with json, junit, markdown, html, lcov or atif"))?,
    };
    let runs = globals.runs(args.run.as_deref())?;
    let view = RunView::of(runs.open(args.run.as_deref(), |_| true)?);
    let render = || format.render(&view, &runs);
    let Some(out) = out else {
        let text =
            if format == Format::Text { report::fit_to_stdout(&render()?) } else { render()? };
        let written = report::write_line(anstream::stdout(), &text);
        written.map_err(|error| unwritable(Path::new("stdout"), &error))?;
        return Ok(Exit::GREEN);
    };
    let name = out.to_string_lossy();
    if format == Format::Atif && (name.ends_with('/') || out.is_dir()) {
        report::write_trajectories(&view, out).map_err(|error| unwritable(out, &error))?;
    } else {
        write(out, &render()?)?;
    }
    if !globals.json {
        report::print_stderr(&report::escape(&format!("wrote {name}")));
    }
    let (run, verdict) = (&view.run.manifest.id, view.summary.verdict_name());
    let proof = view.proof.as_ref().map(|proof| proof.verdict);
    globals.print(json!({ "run": run, "verdict": verdict, "proof": proof, "out": name }), "");
    Ok(Exit::GREEN)
}

pub fn write(file: &Path, text: &str) -> Result<(), Diagnostic> {
    require_writable(file)?;
    let opened = fs::File::create(file).map(anstream::StripStream::new);
    opened
        .and_then(|stream| report::write_line(stream, text))
        .map_err(|error| unwritable(file, &error))
}

/// Creates the file's folder, and refuses a path that is a folder. Call it before paying for
/// trials.
pub fn require_writable(file: &Path) -> Result<(), Diagnostic> {
    let made = file.parent().map_or(Ok(()), fs::create_dir_all);
    let is_folder = || if file.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(()) };
    made.and_then(|()| is_folder()).map_err(|error| unwritable(file, &error))
}

fn unwritable(place: &Path, error: &io::Error) -> Diagnostic {
    mistake!("cannot write the report to {}: {error}", place.display())
        .remedy("name a file that can be written with `--out FILE`")
}
