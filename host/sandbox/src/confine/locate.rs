//! Finds a program as a confined process would, and explains why one cannot be started.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use redfirst_core::diagnostic::{Diagnostic, mistake};

use super::grants::closed_to_others;
use super::toolchains::{installation_of, is_program};
use super::view::{Access, View, resolve};
use super::{Ending, Finished, Policy, Sandbox};

/// A shell's exit codes for a program that it cannot start.
const CANNOT_EXECUTE: i32 = 126;
const NOT_FOUND: i32 = 127;

impl Sandbox {
    /// The program that confined code would start by this name or absolute path.
    /// `remedy` is for when there is none at all.
    pub fn locate(
        &self,
        program: &str,
        policy: &Policy,
        remedy: &str,
    ) -> Result<PathBuf, Diagnostic> {
        let view = self.view(policy);
        let check = |candidate: PathBuf| {
            self.check_access(&candidate, &view)?;
            self.check_interpreter(&candidate, &view).map(|()| candidate)
        };
        let found = self.candidates(program).into_iter().map(check).find_or_first(Result::is_ok);
        found.unwrap_or_else(|| Err(mistake!("cannot find the program `{program}`").remedy(remedy)))
    }

    /// If the sandbox stopped a shell from starting a program, appends the reason to its stderr.
    pub fn explain_start_failure(&self, mut finished: Finished, policy: &Policy) -> Finished {
        if let Ending::Exited(CANNOT_EXECUTE | NOT_FOUND) = finished.ending
            && let Some(problem) = self.explain(&finished.stderr, policy)
        {
            finished.stderr.extend(format!("redfirst: {problem}\n").bytes());
        }
        finished
    }

    /// Finds the program that a shell's last error names. If it exists but the sandbox blocks it,
    /// returns the reason.
    fn explain(&self, stderr: &[u8], policy: &Policy) -> Option<Diagnostic> {
        let last_line = stderr.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
        let parts = str::from_utf8(last_line).ok()?.rsplit(": ").take(4);
        let names = parts.map(|part| part.trim_matches(['\'', '‘', '’']));
        let mut programs = names.filter(|name| !name.contains('/') || name.starts_with('/'));
        programs
            .find_map(|name| self.candidates(name).first().and(self.locate(name, policy, "").err()))
    }

    fn candidates(&self, program: &str) -> Vec<PathBuf> {
        let mut paths = match program.contains('/') {
            true => vec![PathBuf::from(program)],
            false => self.grants.toolchains.search.iter().map(|it| it.join(program)).collect(),
        };
        paths.retain(|path| is_program(path));
        paths
    }

    fn check_access(&self, program: &Path, view: &View) -> Result<(), Diagnostic> {
        let mut links = Default::default();
        let real = resolve(program, &mut links).unwrap_or_else(|| program.into());
        let hidden_link = links
            .keys()
            .find(|link| view.access(link) == Access::Hidden && !view.links.contains_key(*link));
        let hidden_file = (view.access(&real) == Access::Hidden).then_some(&real);
        let shown = program.display();
        if let Some(hidden) = hidden_file.or(hidden_link) {
            let missing = installation_of(hidden).display();
            return Err(mistake!("{shown} is out of the sandbox's reach")
                .remedy(format!("add `expose = [\"{missing}\"]` to the agent")));
        }
        let Some((uid, _)) = self.owner() else { return Ok(()) };
        let Some(closed) = closed_to_others(program) else { return Ok(()) };
        let closed = closed.display();
        Err(mistake!(
            "agents run as uid {uid} here, to which {closed} is closed, so {shown} cannot start"
        )
        .remedy(format!("run `chmod o+x {closed}`, or install the program under /usr/local")))
    }

    /// Checks that the interpreter on a script's `#!` line is accessible too.
    fn check_interpreter(&self, script: &Path, view: &View) -> Result<(), Diagnostic> {
        let mut start = Vec::new();
        let _ = fs::File::open(script).and_then(|file| file.take(256).read_to_end(&mut start));
        let start = String::from_utf8_lossy(&start);
        let line = start.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let mut words = line.unwrap_or_default().split_whitespace();
        let is_name = |word: &&str| !word.ends_with("/env") && !word.starts_with('-');
        let candidates = words.find(is_name).map(|name| self.candidates(name)).unwrap_or_default();
        let attempts = candidates.iter().map(|interpreter| self.check_access(interpreter, view));
        attempts.find_or_first(Result::is_ok).unwrap_or(Ok(()))
    }
}
