//! Finds the scenario files, and reports files that look like scenarios but would never be run.

use std::collections::HashSet;
use std::path::Path;

use crate::diagnostic::{Diagnostics, Place, mistake, nearest};
use crate::files::join;
use crate::suite::markdown::{has_checks, has_when_and_then, looks_like_scenario, reads_as_checks};
use crate::suite::paths::{names_in, split};
use crate::suite::{Config, Node, Value, parse_yaml, read_text};

pub const ASSERT_SCRIPT: &str = "assert.sh";

pub fn is_markdown_scenario(file: &str) -> bool {
    split(file).1.eq_ignore_ascii_case("scenario.md")
}

pub fn has_extension(file: &str, extensions: &[&str]) -> bool {
    file.rsplit_once('.')
        .is_some_and(|(_, found)| extensions.iter().any(|one| one.eq_ignore_ascii_case(found)))
}

pub fn scenario_files(root: &Path, config: &Config, mistakes: &mut Diagnostics) -> Vec<String> {
    let calibration = config.judge.as_ref().and_then(|judge| judge.calibration.as_deref());
    let others: Vec<&str> = [&*config.fixtures].into_iter().chain(calibration).collect();
    let files = files_below(root, &config.scenarios, &others, mistakes);
    let markdown_folders: HashSet<&str> =
        files.iter().filter(|file| is_markdown_scenario(file)).map(|file| split(file).0).collect();
    let mut found = Vec::new();
    for file in &files {
        let (folder, name) = split(file);
        let home = file
            .rmatch_indices('/')
            .map(|(at, _)| &file[..at])
            .find(|it| markdown_folders.contains(it));
        if is_markdown_scenario(file) || (home.is_none() && has_extension(file, &["yaml", "yml"])) {
            found.push(file.clone());
            continue;
        }
        let remedy = match home {
            Some(home) if home == folder && is_misnamed_script(name) => Some("name it assert.sh"),
            Some(home) => remedy_among_data(root, home, file, config),
            None => remedy_for_stray(root, file, config),
        };
        if let Some(remedy) = remedy {
            mistakes.add(&Place::file(file), format!("{file} would never be run"), remedy);
        }
    }
    found
}

/// Whether any file in the scenarios folder was written for redfirst, even if it has mistakes.
pub fn holds_scenarios(root: &Path, config: &Config) -> bool {
    let is_our_key = |line: &str| {
        line.split_once(':').is_some_and(|(key, _)| {
            key == "when"
                || (key.len() > 4 && !key.starts_with(' ') && nearest(key, ["checks"]).is_some())
        })
    };
    let has_our_cases = |text: &str| {
        text.lines().any(|line| line.starts_with("cases:"))
            && text.lines().any(|line| is_our_key(line.trim_start_matches([' ', '-'])))
    };
    files_below(root, &config.scenarios, &[], &mut Diagnostics::default()).iter().any(|file| {
        let text = || text_or_empty(root, file, config);
        if has_extension(file, &["yaml", "yml"]) {
            let text = text();
            text.lines().any(is_our_key) || has_our_cases(&text)
        } else {
            has_extension(file, &["md"])
                && split(file).1 != "README.md"
                && looks_like_scenario(&text())
        }
    })
}

fn text_or_empty(root: &Path, file: &str, config: &Config) -> String {
    read_text(root, file, config.limits.file_bytes).unwrap_or_default()
}

fn is_misnamed_script(name: &str) -> bool {
    let is_typo =
        name != ASSERT_SCRIPT && strsim::osa_distance(&name.to_lowercase(), ASSERT_SCRIPT) <= 1;
    (is_typo && has_extension(name, &["sh"])) || name == "assert.sh.txt"
}

const HELPER_FOLDERS: [&str; 5] = ["bin", "common", "helpers", "lib", "shared"];

/// True for `README.fr.md` and `_scenario-template.md`, but not for `fills-the-template.md`.
fn is_for_the_reader(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_one = |stem: &str| {
        let words = stem.split(|c: char| !c.is_alphabetic());
        let own: Vec<_> =
            words.filter(|word| !["", "scenario", "scenarios"].contains(word)).collect();
        matches!(own[..], ["readme" | "template" | "format" | "contributing"])
    };
    name.split('.').any(is_one)
}

/// A remedy, if a file beside a `scenario.md` looks like a scenario or checks instead of data.
fn remedy_among_data(root: &Path, home: &str, file: &str, config: &Config) -> Option<&'static str> {
    let name = split(file).1;
    let text = |file: &str| text_or_empty(root, file, config);
    let is_ours = if has_extension(name, &["yaml", "yml"]) {
        parse_yaml(&text(file), &Place::default(), &config.limits).is_ok_and(|node| {
            is_scenario(&node) || (matches!(node.value, Value::List(_)) && reads_as_checks(&node))
        })
    } else {
        has_extension(name, &["md", "markdown"])
            && !is_for_the_reader(name)
            && has_when_and_then(&text(file))
    };
    // The scenario refers to the file, as in `"$REDFIRST_SCENARIO/want.yaml"`.
    let is_used = || {
        let users = ["scenario.md", ASSERT_SCRIPT].map(|user| text(&join(home, user)));
        users.iter().any(|user| user.contains(&file[home.len()..]))
    };
    (is_ours && !file[home.len()..].contains("/data/") && !is_used()).then_some(
        "what lies beside a scenario.md is its data: move a scenario out of this folder, and \
         checks into scenario.md. If it is data, put it in a folder named `data` there",
    )
}

fn is_scenario(node: &Node) -> bool {
    let is_graded = || ["checks", "judge", "cases"].iter().any(|key| node.get(key).is_some());
    has_checks(node)
        || (node.get("when").is_some() && is_graded())
        || node.get("cases").is_some_and(|cases| cases.items().iter().any(is_scenario))
}

/// A remedy, if a file that is not loaded looks like part of a scenario.
fn remedy_for_stray(root: &Path, file: &str, config: &Config) -> Option<&'static str> {
    let (folder, name) = split(file);
    let text = || text_or_empty(root, file, config);
    let lower = name.to_lowercase();
    if name == ASSERT_SCRIPT {
        let siblings = names_in(&root.join(folder)).unwrap_or_default();
        let mentions =
            |it: &String| text_or_empty(root, &join(folder, it), config).contains(ASSERT_SCRIPT);
        let called =
            siblings.iter().filter(|other| has_extension(other, &["yaml", "yml"])).any(mentions);
        let is_shared =
            !folder.is_empty() && HELPER_FOLDERS.contains(&split(folder).1.trim_start_matches('_'));
        (!called && !is_shared)
            .then_some("put it beside a scenario.md, or call it from a `run` check")
    } else if has_extension(name, &["md", "markdown", "txt"])
        && !is_for_the_reader(name)
        && looks_like_scenario(&text())
    {
        Some(
            "a Markdown scenario is a file named scenario.md in a folder of its own; a template is \
              named TEMPLATE.md",
        )
    } else {
        let extension = lower.rsplit('.').next().unwrap_or_default();
        let near_yaml = (matches!(extension, "json" | "txt") && !lower.ends_with(".schema.json"))
            || nearest(extension, ["yaml"]).is_some();
        let names_checks = |line: &str| {
            let key = line.trim_start_matches([' ', '{']).split_once(':');
            matches!(key, Some(("checks" | "cases", _)))
        };
        (near_yaml && text().replace('"', "").lines().any(names_checks))
            .then_some("a scenario's file name ends in .yaml; JSON is valid YAML")
    }
}

/// Every file below a folder, sorted, following links. A missing folder has none.
pub fn files_below(
    root: &Path,
    folder: &str,
    except: &[&str],
    mistakes: &mut Diagnostics,
) -> Vec<String> {
    let mut files = Vec::new();
    if root.join(folder).symlink_metadata().is_err() {
        return files;
    }
    let mut seen = HashSet::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        let path = root.join(&folder);
        if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            continue;
        }
        let names = names_in(&path).map_err(|error| mistake!("cannot list {folder}: {error}"));
        for name in mistakes.ok_or_record(names).into_iter().flatten() {
            // Editors' lock files, and the resource forks that macOS leaves on other file systems.
            let is_junk = name.starts_with(".#") || name.starts_with("._") || name == ".git";
            let child = join(&folder, &name);
            if !is_junk && !except.contains(&&*child) {
                if path.join(&name).is_dir() { pending.push(child) } else { files.push(child) }
            }
        }
    }
    files.sort();
    files
}
