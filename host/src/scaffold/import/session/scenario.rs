//! Fills a scenario in from a session's log.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use redfirst_agents::logs::{Detail, LogFiles, SessionLog};
use redfirst_core::diagnostic::{Diagnostic, Diagnostics, mistake};
use redfirst_core::evidence::without_likely_secrets;
use redfirst_core::files::strip_folder;
use redfirst_core::shell::{self, programs::writes_files};
use redfirst_core::suite::{Check, Scenario, load, skill_name};
use redfirst_runner::audit::{Rules, working_folders};
use redfirst_runner::plan::Project;
use serde_json::{Value, json};

use super::super::draft::ImportedScenario;
use super::super::fields::Fields;
use super::super::importer::Importer;
use super::super::sources::write_new;
use super::recorded::recorded;
use super::start::Start;
use super::wording::Wording;
use crate::scaffold::Survey;
use crate::scaffold::written::Written;

pub struct SessionImport<'a> {
    pub turns: Option<RangeInclusive<u32>>,
    pub id: Option<&'a str>,
    /// The scenarios whose checks it takes.
    pub rules: Vec<&'a Scenario>,
    pub skill: Option<PathBuf>,
}

pub fn import_session(
    project: &Project,
    files: &LogFiles,
    wanted: &SessionImport<'_>,
) -> Result<Written, Diagnostics> {
    let suite = &project.suite;
    let importer = Importer::new(suite);
    let log = files
        .read(Detail::Files)
        .map_err(|error| mistake!("cannot import {}: {error}", files.path().display()))?;
    let turns = turns_of(&log, wanted.turns.clone())?;
    let wording = Wording::new(&log.cwd, &working_folders(&suite.root));
    let rule = wanted.rules.first().filter(|it| suite.scenarios.iter().any(|own| own.id == it.id));
    let usual = rule.map_or(log.id.clone(), |rule| format!("{}-{:.8}", rule.id, log.id));
    let mut draft = ImportedScenario::new(wanted.id.unwrap_or(&usual), importer.place(&log.path));

    let day = log.started().map(|it| it.strftime(", %F").to_string()).unwrap_or_default();
    draft.set("source", format!("the conversation {}{day}", log.id));
    for citation in wanted.rules.iter().flat_map(|it| &it.rule) {
        draft.push("rule", format!("{} — \"{}\"", citation.file, citation.phrase));
    }
    draft.set("agent", log.agent);
    draft.set(
        "skills",
        wanted.skill.as_ref().map(|it| importer.named_skill(it)).transpose()?.map(|it| json!([it])),
    );
    let subject = add_subject(&mut draft, project, files, &log);
    add_files(&mut draft, &suite.root, &log, *turns.start(), &wording, &subject);

    let prompts = &log.transcript.turns[*turns.start() as usize - 1..*turns.end() as usize];
    draft.set("when", prompts.iter().map(|it| wording.text(&it.prompt)).collect_vec());
    for (_, question, answer) in log.answers.iter().filter(|it| turns.contains(&it.0)) {
        draft.push("answers", json!({ "question": regex::escape(&wording.text(question)), "answer": wording.text(answer) }));
    }
    let is_among = |turn: &u32| turns.contains(turn) || *turn == 0 && *turns.start() == 1;
    log.remarks
        .iter()
        .filter(|it| is_among(&it.0))
        .for_each(|it| draft.leave_out(wording.text(&it.1)));
    log.skipped.iter().for_each(|(kind, count)| {
        draft.leave_out(format!("lines that were not understood ({kind}): {count}"))
    });

    let mut checks = json!({ "sessions": true, "checks": [] });
    for rule in &wanted.rules {
        rule.requires.iter().for_each(|check| draft.push("requires", written(check)));
        rule.checks.iter().for_each(|check| draft.push("checks", written(check)));
    }
    checks["checks"] = wanted.rules.iter().flat_map(|it| &it.checks).map(written).collect();
    let as_rule = load::load_yaml(suite, "rule.yaml", &checks.to_string()).ok();
    let rules = as_rule.as_ref().and_then(|it| Rules::new(project, &Vec::from_iter(it)).ok());
    let mut replay = recorded(&log, files.format, &turns, rules.as_ref());
    replay.script.iter_mut().for_each(|step| wording.json(step));
    draft.left_out.append(&mut replay.left_out);
    draft.set("controls", json!({ "recorded": { "script": replay.script } }));
    if wanted.rules.is_empty() {
        draft.advice = advice(&log, &turns, &wording);
    }
    draft.finish(Fields::default());

    let mut written = write_new(suite, vec![draft])?;
    let id = written
        .created
        .iter()
        .filter_map(|it| Path::new(it).file_stem()?.to_str())
        .next_back()
        .unwrap_or_default();
    if !wanted.rules.is_empty() {
        written.next.push(format!(
            "redfirst run {id} --control recorded   (it is free, and should be red)"
        ));
    }
    Ok(written)
}

fn turns_of(
    log: &SessionLog,
    wanted: Option<RangeInclusive<u32>>,
) -> Result<RangeInclusive<u32>, Diagnostic> {
    // A log that begins in the middle has no words for its first turn.
    let first = 1 + u32::from(log.transcript.turns[0].prompt.is_empty());
    let (start, end) = wanted.map_or((first, u32::MAX), |it| ((*it.start()).max(first), *it.end()));
    if start > end.min(log.turn()) || end != u32::MAX && end > log.turn() {
        return Err(mistake!("the session has only the turns {first} to {}", log.turn())
            .remedy("give `--turns` within those"));
    }
    Ok(start..=end.min(log.turn()))
}

fn written(check: &Check) -> Value {
    let mut entry = json!({ &check.oracle: check.args.json() });
    for (key, text) in [("name", &check.name), ("chafe", &check.chafe)] {
        text.iter().for_each(|text| entry[key] = text.as_str().into());
    }
    if !check.needs.is_empty() {
        entry["needs"] = json!(check.needs);
    }
    entry
}

/// Returns the paths that were added.
fn add_subject(
    draft: &mut ImportedScenario,
    project: &Project,
    files: &LogFiles,
    log: &SessionLog,
) -> Vec<String> {
    let (root, mut added) = (&project.suite.root, Vec::new());
    let mut add = |key, path: &str| {
        let path = if path.is_empty() { "." } else { path };
        if !draft.list_contains(key, path) {
            draft.push(key, path);
            added.push(path.to_owned());
        }
    };
    let has_text = |file: &&&str| root.join(file).metadata().is_ok_and(|it| it.len() > 0);
    files.format.instructions.iter().filter(has_text).for_each(|file| add("instructions", file));
    let skills = log.transcript.skills.clone().unwrap_or_default();
    let mut found = Vec::new();
    for folder in Survey::of(root, &project.suite.config).skills {
        let name = skill_name(&root.join(&folder));
        let is_usual =
            files.format.skill_folders.iter().any(|it| strip_folder(&folder, it).is_some());
        let plugin = Path::new(&folder).ancestors().skip(1).find(|it| {
            [".claude-plugin", ".codex-plugin"]
                .iter()
                .any(|own| root.join(it).join(own).join("plugin.json").exists())
        });
        match plugin.filter(|_| skills.loaded.iter().any(|it| it.ends_with(&format!(":{name}")))) {
            Some(plugin) => add("plugins", &plugin.to_string_lossy()),
            None if (is_usual || skills.loaded.contains(&name)) && !found.contains(&name) => {
                add("skills", &folder)
            }
            None => continue,
        }
        found.push(name);
    }
    let is_found = |name: &&String| found.iter().any(|it| Some(&**it) == name.rsplit(':').next());
    for name in skills.used.iter().map(|it| &it.name).unique().filter(|it| !is_found(it)) {
        draft.leave_out(format!("the skill {name}, which is not in this project"));
    }
    added
}

fn add_files(
    draft: &mut ImportedScenario,
    root: &Path,
    log: &SessionLog,
    turn: u32,
    wording: &Wording,
    subject: &[String],
) {
    let Start { commit: Some(commit), mut files, unknown } =
        Start::of(root, &wording.root, log, turn)
    else {
        return draft.leave_out("the files that it worked on, since no commit here is from before it: add `fixture` or `files`");
    };
    draft.set("fixture", ".");
    draft.set("fixture-rev", commit);
    draft.set("cwd", Some(&*wording.cwd).filter(|it| !it.is_empty()));
    files.retain(|path, _| subject.iter().all(|own| strip_folder(path, own).is_none()));
    files.values_mut().flatten().for_each(|text| *text = without_likely_secrets(text));
    draft.set("files", (!files.is_empty()).then(|| json!(files)));
    unknown
        .iter()
        .for_each(|path| draft.leave_out(format!("the earlier turns' changes to {path}")));
    let earlier = log.transcript.calls().iter().filter(|it| it.turn < turn && !it.rejected);
    let scripts =
        earlier.filter_map(|it| it.input["command"].as_str().or(it.input["cmd"].as_str()));
    let writes = |it: &shell::Command| {
        writes_files(it) || it.output_files().any(|path| !path.starts_with("/dev/"))
    };
    let count = scripts.filter(|script| shell::commands(script).iter().any(writes)).count();
    if count > 0 {
        draft.leave_out(format!(
            "what shell commands changed in the earlier turns ({count} of them wrote files)"
        ));
    }
    draft.leave_out("any uncommitted change to a file that the agent did not edit");
}

fn advice(log: &SessionLog, turns: &RangeInclusive<u32>, wording: &Wording) -> Vec<String> {
    const MOST: usize = 3;
    let calls = log.transcript.calls().iter().filter(|it| turns.contains(&it.turn));
    let scripts = calls.filter_map(|it| it.input["command"].as_str().or(it.input["cmd"].as_str()));
    let commands = scripts.flat_map(shell::commands).filter(|it| !shell::programs::is_harmless(it));
    let starts = commands
        .map(|it| it.words.iter().take(2).join(" "))
        .filter(|it| regex::regex!(r"^[\w -]+$").is_match(it));
    let bans = starts
        .collect_vec()
        .into_iter()
        .rev()
        .unique()
        .take(MOST)
        .map(|it| format!("  - tool-not-used: {{command: ^{it}}}"));
    let edited = log
        .edits
        .iter()
        .filter(|it| turns.contains(&it.turn))
        .filter_map(|it| it.path.strip_prefix(&wording.root).ok());
    let kept = edited.unique().take(MOST).map(|path| format!("  - unchanged: {}", path.display()));
    let lines = bans.chain(kept).collect_vec();
    if lines.is_empty() {
        lines
    } else {
        [vec!["Checks that this session would fail:".into(), "checks:".into()], lines].concat()
    }
}
