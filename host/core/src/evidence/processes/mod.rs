//! Joins the supervisor's record of programs with the agent's calls.

use super::Transcript;
use crate::documents::Process;

impl Transcript {
    /// Takes the supervisor's record, whose times, like the calls', are still those of `now_us`.
    pub fn add_processes(&mut self, processes: Option<Vec<Process>>) {
        self.processes = processes;
    }
}
