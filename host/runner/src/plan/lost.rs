//! Skills that a variant takes away, and what in a scenario names them.

use std::path::Path;

use redfirst_core::evidence::{CLINGING, leading_command};
use redfirst_core::suite::{Subject, skill_name};

use super::Planned;

/// All that a subject's skills, and its plugins' skills and commands, can be called.
pub(super) fn skill_names(root: &Path, subject: &Subject) -> Vec<String> {
    let of_plugins = |part: &'static str| {
        let folders = subject.plugins.iter().map(move |plugin| root.join(plugin).join(part));
        folders.flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path())
    };
    let folders: Vec<_> =
        subject.skills.iter().map(|skill| root.join(skill)).chain(of_plugins("skills")).collect();
    let by_file = folders.iter().cloned().chain(of_plugins("commands"));
    let by_file = by_file.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
    by_file.chain(folders.iter().map(|folder| skill_name(folder))).collect()
}

/// Whatever plugin it is written with, and in any letter case.
pub(super) fn is_among(skill: &str, names: &[String]) -> bool {
    let own = skill.rsplit(':').next().unwrap_or(skill);
    names.iter().any(|name| name.eq_ignore_ascii_case(own))
}

impl Planned {
    /// A lost skill that a turn types, or whose use a check or `stop-when` asks for.
    pub fn needed_lost_skill(&self) -> Option<&str> {
        let checked =
            self.checks.iter().chain(&self.stop_when).flat_map(|it| &it.prepared.plan.skills);
        let typed = self.scenario.turns.iter().filter_map(|turn| leading_command(turn));
        let typed = typed.map(|command| command[1..].trim_end_matches(CLINGING));
        checked.map(String::as_str).chain(typed).find(|skill| is_among(skill, &self.lost_skills))
    }
}
