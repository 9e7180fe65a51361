//! Checks on a suite that loads: that cited rules still exist, and that `[policy]` is met.

use std::cell::OnceCell;
use std::collections::HashMap;

use itertools::Itertools;

use super::cited_file::cited_paths;
use super::load::is_script;
use super::paths::{normalise, project_files, split};
use super::read::Located;
use super::{Check, Citation, Scenario, Suite, read_text};
use crate::diagnostic::{Diagnostic, mistake};
use crate::files::{join, strip_folder};

/// A lost citation or a broken policy, which makes `redfirst check` red.
#[derive(Clone, Debug)]
pub struct Breach {
    /// None if it is about the suite as a whole.
    pub scenario: Option<String>,
    pub diagnostic: Diagnostic,
}

impl Suite {
    pub fn breaches(&self) -> Vec<Breach> {
        let live: Vec<&Scenario> =
            self.scenarios.iter().filter(|one| one.archived.is_none()).collect();
        let mut checker = CitationChecker::of(self);
        let mut breaches = Vec::new();
        for scenario in &live {
            let lost =
                scenario.rule.iter().filter_map(|it| Some(checker.find(it).err()?.at(&it.place)));
            let breach = |diagnostic| Breach { scenario: Some(scenario.id.clone()), diagnostic };
            breaches.extend(lost.chain(self.missing_explanations(scenario)).map(breach));
        }
        breaches.extend(
            self.exceeded_limits(&live).map(|diagnostic| Breach { scenario: None, diagnostic }),
        );
        breaches
    }

    /// The file that a citation refers to, if it can be found.
    pub fn cited_file(&self, citation: &Citation) -> Option<String> {
        CitationChecker::of(self).locate(citation).ok()
    }

    fn missing_explanations(&self, scenario: &Scenario) -> Vec<Diagnostic> {
        let (policy, id) = (&self.config.policy.value, &scenario.id);
        let bare = |check: &Check| {
            let oracle = &check.oracle;
            let message = format!(
                "a `{oracle}` check in `{id}` has no `chafe`, which `require-chafe` asks for"
            );
            let remedy = if is_script(check) {
                "add `source:` to the front matter of scenario.md, with the mistake that this \
                 script would have caught"
            } else {
                "add `chafe:` with the mistake that this check would have caught"
            };
            check.place.mistake(message, remedy)
        };
        let lacks_source = policy.require_source == Some(true) && scenario.source.is_none();
        if scenario.is_static() && policy.require_chafe == Some(true) {
            scenario.checks.iter().filter(|check| check.chafe.is_none()).map(bare).collect()
        } else if !scenario.is_static() && lacks_source {
            let message = format!("`{id}` has no `source`, which `require-source` asks for");
            vec![scenario.place.mistake(message, "add `source:` with the real incident")]
        } else {
            Vec::new()
        }
    }

    fn exceeded_limits(&self, live: &[&Scenario]) -> impl Iterator<Item = Diagnostic> {
        let Located { value: policy, place } = &self.config.policy;
        let is_bootstrap = |source: &str| source.to_lowercase().starts_with("harness-bootstrap");
        let bootstrap =
            live.iter().filter(|one| one.source.as_deref().is_some_and(is_bootstrap)).count();
        let with_agent = live.iter().filter(|one| !one.is_static()).count();
        let maximums = [
            ("max-bootstrap", policy.max_bootstrap, bootstrap, "harness-bootstrap scenarios"),
            ("max-scenarios", policy.max_scenarios, with_agent, "scenarios with an agent"),
        ];
        maximums.into_iter().filter_map(|(key, most, count, what)| {
            let most = most.map(|most| most.0 as usize).filter(|most| count > *most)?;
            let message = format!("{what}: {count}, but `{key}` allows {most}");
            Some(place.mistake(message, format!("archive or delete {}", count - most)))
        })
    }
}

struct CitationChecker<'a> {
    suite: &'a Suite,
    files: OnceCell<Vec<String>>,
    /// The normalised text of each file: once as it is, and once without its comment markers.
    texts: HashMap<String, [String; 2]>,
}

impl<'a> CitationChecker<'a> {
    fn of(suite: &'a Suite) -> Self {
        Self { suite, files: OnceCell::new(), texts: HashMap::new() }
    }

    fn find(&mut self, citation: &Citation) -> Result<(), Diagnostic> {
        let file = self.locate(citation)?;
        if !self.texts.contains_key(&file) {
            let text = read_text(&self.suite.root, &file, self.suite.config.limits.file_bytes)?;
            let versions = [normalise_prose(&text), normalise_prose(&uncommented(&text, &file))];
            self.texts.insert(file.clone(), versions);
        }
        let phrase = normalise_prose(&citation.phrase);
        if self.texts[&file].iter().any(|text| text.contains(&phrase)) {
            return Ok(());
        }
        Err(mistake!("the rule \"{}\" is no longer in {file}", citation.phrase)
            .remedy("quote the rule as it now reads, or archive the scenario if the rule is gone"))
    }

    fn locate(&self, Citation { file, phrase, place }: &Citation) -> Result<String, Diagnostic> {
        // A Markdown link in the scenario's file is relative to that file's folder.
        let resolved = |name: &String| {
            normalise(name).or_else(|_| normalise(&join(split(&place.file).0, name))).ok()
        };
        for name in cited_paths(file).iter().filter_map(resolved) {
            if self.suite.root.join(&name).is_file() {
                return Ok(name);
            }
            let files = self.files.get_or_init(|| project_files(&self.suite.root));
            let named = files.iter().map(String::as_str).filter(|path| split(path).1 == name);
            // A fixture may hold a copy of the file, but the rule lives in the original.
            let (copies, originals): (Vec<_>, Vec<_>) =
                named.partition(|path| strip_folder(path, &self.suite.config.fixtures).is_some());
            let found = if originals.is_empty() { copies } else { originals };
            match found[..] {
                [] => {}
                [only] => return Ok(only.into()),
                _ => {
                    return Err(mistake!("the rule \"{phrase}\" cites {name}, which is ambiguous")
                        .remedy(format!("give its path: {}", found.join(" or "))));
                }
            }
        }
        Err(mistake!("the rule \"{phrase}\" cites {file}, which is not in the project")
            .remedy("give the file's path from the project's root"))
    }
}

/// Joins the lines, removes block quote markers and straightens quotation marks.
pub fn normalise_prose(text: &str) -> String {
    let mut words =
        text.lines().flat_map(|line| line.trim_start_matches(['>', ' ']).split_whitespace());
    words.join(" ").replace(['“', '”'], "\"").replace(['‘', '’'], "'")
}

fn uncommented(text: &str, file: &str) -> String {
    // In Markdown, a leading `*` starts a list item and does not continue a comment.
    let marks: &[char] =
        if file.ends_with(".md") { &['#', '/'] } else { &['#', '/', '!', '*', ';', '-', '%'] };
    let mut lines = text.lines().map(|line| {
        let line = line.trim_start();
        let rest = line.trim_start_matches(marks);
        if rest.starts_with(char::is_whitespace) && !line.starts_with("- ") { rest } else { line }
    });
    lines.join("\n")
}
