//! One turn with an agent outside any trial: no fixture, no subject, and an empty folder.

use std::io;

use redfirst_core::evidence::Transcript;
use redfirst_core::files::Scratch;
use redfirst_core::suite::{ScriptStep, Subject};
use redfirst_sandbox::confine::{Bounds, Place, Sandbox};

use super::{Conversation, Driver};

impl Driver {
    pub fn run_single_turn(
        &self,
        sandbox: &Sandbox,
        prompt: String,
        tools: Option<&[String]>,
        script: Option<&[ScriptStep]>,
        bounds: Bounds,
    ) -> io::Result<Transcript> {
        let scratch = Scratch::new()?;
        let [empty, home, temp] =
            ["empty", "home", "tmp"].map(|it| sandbox.folder_in(&scratch, it));
        let folders = [empty?, home?, temp?];
        let mut policy = self.grants.policy.clone();
        policy.write.extend_from_slice(&folders);
        let places = folders.iter().zip([Place::Work, Place::Home, Place::Temp]);
        places
            .filter(|_| sandbox.has_mounts())
            .for_each(|(it, place)| policy.mounts.add(it, place));
        let [empty, home, temp] = &folders.map(|folder| policy.mounts.shown(&folder));
        let mut env = sandbox.basic_env(home, temp);
        env.extend(self.grants.env.clone());
        let conversation = Conversation {
            sandbox,
            policy,
            env,
            cwd: empty.clone(),
            home,
            subject_root: empty,
            subject: &Subject::default(),
            turns: &[prompt],
            script,
            mode: None,
            answers: &[],
            mcp: &Default::default(),
            tools,
            budget: None,
            budget_is_share: false,
            account: None,
            guessed_price: None,
            max_requests: None,
            bounds,
            accepts_exit: false,
            reads_questions: false,
            keys: &Default::default(),
            traced: &[],
        };
        Ok(self.converse(conversation, &mut ()).join())
    }
}
