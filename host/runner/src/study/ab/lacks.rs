//! What the candidate's subject has and the baseline's lacks. A check that asks for such a thing
//! would make any subject look like a gain.

use std::collections::BTreeSet;

use redfirst_core::documents::ToolRole;
use redfirst_core::evidence::{EntryKind, TRAILING_PUNCTUATION, leading_command};
use redfirst_core::files::decode;
use redfirst_core::model::LenientJson;
use redfirst_core::protocol::Trait;
use redfirst_core::suite::AgentProfiles;
use redfirst_core::suite::paths::split;
use redfirst_sandbox::workspace::Listing;
use regex::regex;
use serde_json::Value;

use crate::plan::{PlannedCell, PlannedCheck, is_among};

pub struct Lacks<'a> {
    baseline: &'a PlannedCell,
    candidate: &'a PlannedCell,
    profiles: &'a AgentProfiles,
}

impl<'a> Lacks<'a> {
    pub fn new([baseline, candidate]: [&'a PlannedCell; 2], profiles: &'a AgentProfiles) -> Self {
        Self { baseline, candidate, profiles }
    }

    /// What the conversation itself needs, so that it cannot take place in the baseline.
    pub fn needed_to_run(&self) -> Option<String> {
        let scenario = &self.baseline.scenario;
        let typed = scenario.turns.iter().filter_map(|turn| leading_command(turn));
        let mut typed = typed.map(|command| command[1..].trim_end_matches(TRAILING_PUNCTUATION));
        let blocked =
            || self.hook("UserPromptSubmit").filter(|_| !scenario.expect_block.is_empty());
        let stop = || {
            let mut needs = self.baseline.stop_when.iter().map(|check| self.needed_by(check));
            let has_other_way = scenario.stops_on_any && needs.clone().any(|it| it.is_none());
            if has_other_way { None } else { needs.find_map(|it| it) }
        };
        typed.find_map(|name| self.skill(name)).or_else(stop).or_else(blocked)
    }

    /// What the check asks for by name, in words that follow "by".
    pub fn needed_by(&self, check: &PlannedCheck) -> Option<String> {
        let [old, new] =
            [self.baseline, self.candidate].map(|it| (it.hashes.subject, it.hashes.fixture));
        if check.has_trait(Trait::Absence) || old == new {
            return None;
        }
        let args = check.check.args.json();
        let named = check.prepared.plan.skills.iter().find_map(|name| self.skill(name));
        named.or_else(|| match &*check.check.oracle {
            "hook-ran" => self.hook(args.get("event").unwrap_or(&args).text()),
            "tool-used" => self.call(&args),
            "tool-order" => {
                args.get("calls").unwrap_or(&args).items().iter().find_map(|it| self.call(it))
            }
            _ => self.fixture_file(check),
        })
    }

    /// A copy of the subject, or a file that a `.` fixture has gained. What a control adds to the
    /// fixture or takes from it under `files` is meant to differ, and is not in these listings.
    fn fixture_file(&self, check: &PlannedCheck) -> Option<String> {
        let (plan, old) = (&check.prepared.plan, &self.baseline.fixture.0);
        let script = plan.command.iter().flat_map(|it| regex!(r"[\w./-]+").find_iter(&it.script));
        let words = script.map(|word| word.as_str().trim_start_matches("./"));
        let mut named =
            plan.paths.iter().map(String::as_str).chain(words.filter(|it| it.contains(['.', '/'])));
        let lacked = named
            .find(|path| self.candidate.fixture.0.contains_key(*path) && !old.contains_key(*path));
        lacked.map(|path| format!("using {path}"))
    }

    fn skill(&self, name: &str) -> Option<String> {
        is_among(name, &self.baseline.removed_skills).then(|| format!("naming `{name}`"))
    }

    fn hook(&self, event: &str) -> Option<String> {
        let is_lacked =
            self.candidate.subject.mentions(event) && !self.baseline.subject.mentions(event);
        is_lacked.then(|| format!("a `{event}` hook"))
    }

    /// `call` is a tool's name, several, or a table with them and regexes for the rest.
    fn call(&self, call: &Value) -> Option<String> {
        let tools: Vec<_> =
            call.get("name").unwrap_or(call).one_or_many().iter().map(Value::text).collect();
        let has_role = |role| tools.iter().any(|tool| self.profiles.role(tool) == Some(role));
        // Escapes are dropped, so that a regex reads as the name that it matches.
        let pattern = format!("{} {}", call["input"].text(), call["command"].text());
        let pattern = regex!(r"\\[a-zA-Z]").replace_all(&pattern, " ").replace('\\', "");
        let words: Vec<_> =
            regex!(r"[\w-]+(?:\.[\w-]+)*").find_iter(&pattern).map(|it| it.as_str()).collect();

        let skill = || {
            let has_none = files(&self.baseline.subject, |_, name| name == "SKILL.md").is_empty();
            let any = self.baseline.removed_skills.first().filter(|_| has_none);
            words.iter().copied().chain(any.map(String::as_str)).find_map(|name| self.skill(name))
        };
        let agent = || {
            let asked = words.iter().filter(|_| has_role(ToolRole::Subagent)).copied();
            let lacked = self.lacked(|it| files(it, |folder, _| split(folder).1 == "agents"));
            let mut asked = asked.chain(call["by"].text().rsplit(':').next());
            asked
                .find(|name| lacked.contains(&format!("{name}.md")))
                .map(|name| format!("the sub-agent `{name}`"))
        };
        let server = || {
            let is_called = |server: &String| {
                tools.iter().any(|it| {
                    it.contains(&format!("{server}__"))
                        || it.starts_with("mcp__*") && self.baseline.scenario.mcp.is_empty()
                })
            };
            self.lacked(servers)
                .into_iter()
                .find(is_called)
                .map(|name| format!("the MCP server `{name}`"))
        };
        let file = || {
            let lacked = self.lacked(|it| files(it, |_, name| name.contains('.')));
            let in_fixture = files(&self.baseline.fixture, |_, name| words.contains(&name));
            let is_own = |name: &&&str| lacked.contains(**name) && !in_fixture.contains(**name);
            // The agent may be asked to write a file of the same name.
            let writes =
                has_role(ToolRole::Write) || has_role(ToolRole::Edit) || tools.contains(&"write");
            words.iter().find(is_own).filter(|_| !writes).map(|name| format!("using {name}"))
        };
        has_role(ToolRole::Skill).then(skill).flatten().or_else(agent).or_else(server).or_else(file)
    }

    fn lacked(&self, names: impl Fn(&Listing) -> BTreeSet<String>) -> BTreeSet<String> {
        &names(&self.candidate.subject) - &names(&self.baseline.subject)
    }
}

/// The names of the files whose folder and name are wanted.
fn files(listing: &Listing, is_wanted: impl Fn(&str, &str) -> bool) -> BTreeSet<String> {
    let all = listing
        .0
        .iter()
        .filter(|(_, it)| it.kind != EntryKind::Folder)
        .map(|(path, _)| split(path));
    all.filter(|(folder, name)| is_wanted(folder, name)).map(|(_, name)| name.into()).collect()
}

fn servers(listing: &Listing) -> BTreeSet<String> {
    let declared = listing.0.iter().filter_map(|(path, listed)| {
        let is_manifest = path.ends_with("plugin.json");
        let bytes = (is_manifest || path.ends_with("mcp.json")).then(|| listed.read())?.ok()?;
        let json: Value = serde_json::from_str(&decode(&bytes).0).ok()?;
        let servers = json.get("mcpServers").or((!is_manifest).then_some(&json))?;
        Some(Vec::from_iter(servers.as_object()?.keys().cloned()))
    });
    declared.flatten().collect()
}
