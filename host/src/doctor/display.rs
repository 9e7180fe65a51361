//! What `doctor` prints.

use itertools::Itertools;
use redfirst_report::escape;
use redfirst_report::style::{BOLD, GREEN, YELLOW, paint};

use super::examine::{AgentHealth, Diagnosis, Health, ProgramHealth};

impl Health {
    pub fn text(&self) -> String {
        let mut text = String::new();
        for backend in &self.backends {
            let is_chosen = self.sandbox == Some(backend.name);
            let state = if is_chosen { "works, and is the default" } else { "works" };
            let enforced = backend.enforced.iter().flatten();
            let details = enforced.map(|(topic, sentence)| format!("{topic}: {sentence}"));
            text += &entry(&backend.name.to_string(), state, &backend.diagnosis, details.collect());
        }
        text += &program("git", &self.git, Vec::new());
        for agent in &self.agents {
            text += &program(&agent.name, &agent.program, vec![credentials(agent)]);
        }
        let cache = &self.cache;
        let (path, megabytes) =
            (cache.path.as_deref().unwrap_or_default(), cache.bytes as f64 / 1e6);
        text +=
            &entry("cache", &format!("{path}, {megabytes:.1} MB"), &cache.diagnosis, Vec::new());
        if self.sandbox.is_none() {
            text += "\nNo sandbox works, so agents run only with `--sandbox none`, unconfined.\n";
        }
        text
    }
}

fn program(name: &str, health: &ProgramHealth, details: Vec<String>) -> String {
    entry(name, &health.version.iter().chain(&health.path).join(", "), &health.diagnosis, details)
}

fn credentials(agent: &AgentHealth) -> String {
    let names = |wanted: bool| -> Vec<_> {
        agent.credentials.iter().filter(|(_, set)| **set == wanted).map(|(name, _)| *name).collect()
    };
    match names(true)[..] {
        [] if agent.credentials.is_empty() => "credentials: only those that its table gives".into(),
        [] => format!("credentials: none of {} is set", names(false).join(", ")),
        [one] => format!("credentials: {one} is set"),
        ref several => format!("credentials: {} are set", several.join(", ")),
    }
}

fn entry(name: &str, state: &str, diagnosis: &Diagnosis, details: Vec<String>) -> String {
    let (mark, state) = match &diagnosis.problem {
        Some(problem) => (paint(YELLOW, "no"), problem.as_str()),
        None => (paint(GREEN, "ok"), state),
    };
    let fix = diagnosis.fix.iter().map(|fix| format!("fix: {fix}"));
    let details: String =
        fix.chain(details).map(|line| format!("      {}\n", escape(&line))).collect();
    format!("{mark}  {} {}\n{details}", paint(BOLD, &format!("{name:<11}")), escape(state))
}
