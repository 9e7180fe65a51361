//! One `codex exec` for each turn, the later ones resuming the first one's thread.

use std::collections::HashMap;
use std::io;

use super::launch;
use super::skills::Listed;
use super::stream::{Stream, TurnEnd, TurnOutput};
use super::toolset::Toolset;
use crate::agent::conversation::note_refused;
use crate::agent::driver::Program;
use crate::agent::home::Folder;
use crate::agent::subject::{Staged, not_loaded};
use crate::agent::{Conversation, failure};
use crate::evidence::{Breakdown, Cause, Transcript};

/// Rollouts are filed by year, month and day.
const ROLLOUT_DEPTH: u32 = 3;

struct Session<'a> {
    program: Program<'a>,
    staged: Staged,
    toolset: Option<Toolset>,
    codex_home: Folder,
    stream: Stream,
    /// How much of each rollout file has been read.
    offsets: HashMap<String, u64>,
    refused: Vec<String>,
}

pub fn converse(
    program: Program<'_>,
    mut conversation: Conversation<'_>,
    after_turn: &mut dyn FnMut(u32),
) -> Result<Transcript, Breakdown> {
    let staged = Staged::read(&conversation)?;
    let has_skills = !staged.skills.is_empty() || !staged.plugins.is_empty();
    let toolset = conversation.tools.map(|names| Toolset::new(names, has_skills)).transpose()?;
    let codex_home = launch::prepare(program, &mut conversation, &staged, toolset)?;
    let listed = staged
        .skills
        .iter()
        .map(|skill| Listed { name: skill.name.clone(), folder: skill.folder.clone() });
    let stream = Stream::assuming(listed.collect());
    let (offsets, refused) = Default::default();
    let mut session = Session { program, staged, toolset, codex_home, stream, offsets, refused };
    let outcome = conversation.turns.iter().zip(1..).try_for_each(|(prompt, number)| {
        if number > 1 {
            session.can_resume()?;
            after_turn(number - 1);
        }
        conversation.set("REDFIRST_TURN", number.to_string());
        session.hold_turn(&conversation, prompt)?;
        let budget = conversation.budget_after(number);
        program.over_budget(session.stream.usage(), budget).map_or(Ok(()), Err)
    });
    let mut transcript = session.stream.finish();
    transcript.usage = program.priced(transcript.usage);
    transcript.model = transcript.model.or_else(|| program.agent.model.clone());
    transcript.network.refused = session.refused;
    transcript.breakdown = outcome.err();
    if let Some(skills) = &mut transcript.skills {
        let unlisted = session.staged.skills.into_iter().filter(|skill| !skill.implicit);
        skills.loaded.extend(unlisted.map(|skill| skill.name));
    }
    Ok(transcript)
}

impl Session<'_> {
    fn can_resume(&self) -> Result<(), Breakdown> {
        let message = "Codex named no thread, so the conversation cannot go on";
        self.stream.thread().map(drop).ok_or_else(|| Breakdown::new(Cause::Crashed, message))
    }

    fn hold_turn(
        &mut self,
        conversation: &Conversation<'_>,
        prompt: &str,
    ) -> Result<(), Breakdown> {
        let launch = launch::turn(self.program, conversation, self.stream.thread());
        let finished = conversation.sandbox.run(&launch, prompt.as_bytes(), &conversation.bounds);
        let finished = finished.map_err(|error| failure::harness("start Codex", &error))?;
        note_refused(&mut self.refused, &finished.refused);

        let mut rollouts = Vec::new();
        let mut allowance = conversation.bounds.max_output;
        let read = match self.codex_home.open("sessions") {
            Ok(sessions) => {
                self.read_rollouts(&sessions, ROLLOUT_DEPTH, &mut allowance, &mut rollouts)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
        };
        let stdout = String::from_utf8_lossy(&finished.stdout);
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let output = TurnOutput { stdout: &stdout, stderr: &stderr, rollouts: &rollouts };
        let fault = match self.stream.read_turn(prompt, output) {
            TurnEnd::Completed => failure::ended_badly(&finished),
            TurnEnd::Failed(breakdown) => Some(breakdown),
            TurnEnd::Missing => Some(failure::unfinished(&finished)),
        };
        let fault = fault
            .or_else(|| read.err().map(|error| unread(&error)))
            .or_else(|| self.missing_subject(&stderr))
            .or_else(|| self.toolset?.overstepped(self.stream.calls()));
        fault.map_or(Ok(()), Err)
    }

    /// Collects the whole lines that each file has gained.
    fn read_rollouts(
        &mut self,
        folder: &Folder,
        depth: u32,
        allowance: &mut u64,
        found: &mut Vec<(String, String)>,
    ) -> io::Result<()> {
        let (folders, files) = folder.list()?;
        let is_rollout = |name: &String| name.starts_with("rollout-") && name.ends_with(".jsonl");
        for name in files.into_iter().filter(is_rollout) {
            let offset = self.offsets.entry(name.clone()).or_default();
            let bytes = folder.read_from(&name, *offset, *allowance)?;
            let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |newline| newline + 1);
            *offset += whole as u64;
            *allowance -= whole as u64;
            found.push((name, String::from_utf8_lossy(&bytes[..whole]).into_owned()));
        }
        for name in folders.iter().filter(|_| depth > 0) {
            self.read_rollouts(&folder.open(name)?, depth - 1, allowance, found)?;
        }
        Ok(())
    }

    fn missing_subject(&self, stderr: &str) -> Option<Breakdown> {
        let complaints =
            || stderr.lines().filter_map(|line| Some(line.split_once("failed to load skill ")?.1));
        for skill in &self.staged.skills {
            let file = format!("{}/SKILL.md: ", skill.path.display());
            if let Some((_, why)) = complaints().find_map(|said| said.split_once(&file)) {
                return Some(not_loaded("skill", &skill.written, why));
            }
            let lacks_it = |listed: &[Listed]| listed.iter().all(|one| one.folder != skill.folder);
            if skill.implicit && self.stream.listed().is_some_and(lacks_it) {
                return Some(not_loaded(
                    "skill",
                    &skill.written,
                    "Codex did not offer it to the model",
                ));
            }
        }
        self.staged.plugins.iter().find_map(|plugin| {
            let installed = format!("/plugins/cache/{}/{}/", launch::OURS, plugin.name);
            let said = complaints().find_map(|said| said.split_once(&installed))?.1;
            Some(not_loaded("plugin", &plugin.written, said))
        })
    }
}

fn unread(error: &io::Error) -> Breakdown {
    if error.kind() != io::ErrorKind::FileTooLarge {
        return failure::harness("read Codex's rollout files", error);
    }
    let message =
        "Codex's rollout files passed the limit for one turn; raise `output-bytes` in [limits]";
    Breakdown::new(Cause::Limit, message)
}
