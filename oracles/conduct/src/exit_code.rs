//! `exit-code`.

use redfirst_oracle::select::wording::tail;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls;

#[derive(Deserialize, JsonSchema)]
pub struct ExitCode {
    /// The exit code of the last turn. An earlier turn may exit with this or with 0.
    code: u8,
    /// Checks this turn alone, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
}

impl Oracle for ExitCode {
    const NAME: &str = "exit-code";
    const SUMMARY: &str = "The command agent exited with this code.";
    const SHORTHAND: Option<&str> = Some("code");

    fn prepare(&self) -> Result<Plan, String> {
        Ok(calls::plan(self.turn)?.with(Trait::AcceptsExit))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        calls::require_turn(evidence, Some(self.turn.unwrap_or(1)))?;
        let (turns, expected) = (evidence.turns()?, i32::from(self.code));
        let last = self.turn.map_or(turns.len(), |turn| turn as usize);
        let checked = |number: usize| self.turn.is_none() || number == last;
        for (turn, number) in turns.iter().zip(1..).filter(|it| checked(it.1)) {
            let code = turn.exit_code.ok_or("only a command agent that exits has an exit code")?;
            if code != expected && (number == last || code != 0) {
                let which =
                    if turns.len() > 1 { format!("turn {number}") } else { "the agent".into() };
                let stderr = tail("stderr", turn.stderr.as_deref().unwrap_or_default());
                return Ok(Finding::fail(format!("{which} exited {code}, not {expected}{stderr}")));
            }
        }
        Ok(Finding::pass(format!("exited {expected}")))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let (mut turns, other) = (evidence.turns()?, i32::from(self.code == 0));
        turns.iter_mut().for_each(|turn| turn.exit_code = Some(other));
        Ok(vec![Damage::new(format!("made it exit {other}"), [Edit::document("turns", &turns)])])
    }
}
