//! Turns a draft into a scenario.

use std::collections::BTreeMap;
use std::time::Duration;

use super::dialogue;
use super::file::{Draft, Loader};
use super::parts;
use super::subject::{self, SubjectKind};
use crate::diagnostic::{Diagnostic, Diagnostics, Place};
use crate::suite::keys::{
    AgentChoice, ControlKeys, Name, Paths, ScenarioKeys, Script, comma_list, string_map, strings,
    tool_list, variables,
};
use crate::suite::read::{Located, TextOr};
use crate::suite::{
    Agent, Bar, BarSpec, Control, Fixture, Scenario, ScriptStep, Subject, parse_citations,
    skill_name,
};

const TIMEOUT: Duration = Duration::from_secs(600);

impl Loader<'_> {
    pub fn scenario(&mut self, Draft { id, place, keys, sampling, .. }: Draft) -> Scenario {
        let defaults = &self.config.defaults;
        let turns = strings(keys.when.map(|when| when.value));
        let is_static = turns.is_empty();
        let is_counted = keys.trials.is_some()
            || keys.bar.is_some_and(|bar| matches!(bar.value, BarSpec::Exact(_)));
        let is_once = is_static || keys.script.is_some() && !is_counted;
        let bar = if is_once { Bar::ONCE } else { sampling.share.of(sampling.trials) };
        let git = keys.git.unwrap_or(true);
        let origin = keys.origin.filter(|origin| origin.value);
        if !git && let Some(origin) = &origin {
            let message = "`origin` needs a repository, and `git` is false";
            self.mistakes.add(&origin.place, message, "remove one of them");
        }
        let fixture = keys.fixture.and_then(|Located { value, place }| {
            let fixture = subject::fixture(self.root, self.config, &value.0);
            self.missing.ok_or_record(fixture.map_err(|mistake| mistake.at(&place)))
        });
        let sessions = keys.sessions.unwrap_or(false);
        let fixture = fixture.unwrap_or(if is_static && !sessions {
            Fixture::Project
        } else {
            Fixture::Empty
        });
        if let Some(revision) = keys.fixture_rev.as_ref().filter(|_| fixture != Fixture::Project) {
            self.mistakes.add(
                &revision.place,
                "`fixture-rev` needs `fixture: .`",
                "add that, or remove it",
            );
        }
        let mut agent = self
            .agent(keys.agent)
            .unwrap_or_else(|| self.config.agents[&self.config.default_agent].clone());
        let model = keys.model.map(String::from);
        model.iter().for_each(|model| agent.use_model(model));
        let stop_when = keys.stop_when.unwrap_or_default();
        let mut checks = keys.checks.unwrap_or_default();
        checks.extend(parts::expected(keys.expected.unwrap_or_default()));
        let stubs = self.each(keys.stubs, |(name, stub)| Ok((name.0, dialogue::stub(stub)?)));
        let mut mcp = BTreeMap::new();
        for (server, tools) in keys.mcp.into_iter().flat_map(|it| it.value) {
            let mocked = |(name, answers): (Name, _)| Ok((name.0, dialogue::mock_tool(answers)?));
            mcp.insert(server.0, self.each(Some(tools), mocked));
        }
        let rules: Vec<_> = self.each(keys.rule, |it| parse_citations(&it.value.0, &it.place));
        let controls = keys.controls.into_iter().flatten();
        let scenario = Scenario {
            id,
            place,
            title: keys.title.map(Into::into),
            tags: comma_list(keys.tags),
            category: keys.category.map(Into::into),
            rule: rules.concat(),
            source: keys.source.map(Into::into),
            agent: (!is_static).then_some(agent),
            model,
            sessions,
            fixture_rev: keys.fixture_rev.map(|it| it.value.into()),
            fixture,
            files: self.mistakes.ok_or_record(parts::files(keys.files)).unwrap_or_default(),
            expand: strings(keys.expand),
            ignore: strings(keys.ignore),
            cwd: keys.cwd.map(Into::into).unwrap_or_default(),
            git,
            origin: origin.is_some(),
            stubs,
            subject: Subject {
                skills: self.paths(keys.skills, SubjectKind::Skill).unwrap_or_default(),
                plugins: self.paths(keys.plugins, SubjectKind::Plugin).unwrap_or_default(),
                instructions: self
                    .paths(keys.instructions, SubjectKind::Instructions)
                    .unwrap_or_default(),
                mount: self.paths(keys.mount, SubjectKind::Mount).unwrap_or_default(),
            },
            tools: keys.tools.map(tool_list),
            allow_denials: keys.allow_denials.unwrap_or(false),
            allow_dead: comma_list(keys.allow_dead),
            expect_block: self.each(keys.expect_block, |Located { value, place }| {
                let (turn, last) = (value.0, turns.len() as u64);
                let message = format!("`expect-block` names turn {turn}, but `when` has {last}");
                let mistake = || place.mistake(message, "count the turns from 1");
                (turn <= last).then_some(turn as u32).ok_or_else(mistake)
            }),
            env: variables(keys.env),
            allow_hosts: strings(keys.allow_hosts),
            setup: self.each(keys.setup, |record| match record {
                TextOr::Text(text) => Ok([("text".into(), text.0)].into()),
                TextOr::Table(fields) => Ok(string_map(Some(fields))),
            }),
            prepare: self.each(keys.prepare, |Located { value, place }| {
                parts::step(Located { value: TextOr::Text(value), place })
            }),
            steps: self.each(keys.steps, parts::step),
            services: self.each(keys.services, parts::service),
            turns,
            script: self.script(keys.script),
            mode: keys.mode.map(|mode| mode.value),
            answers: self.each(keys.answers, dialogue::answer),
            stop_when: stop_when.checks,
            stops_on_any: stop_when.is_any,
            mcp,
            requires: keys.requires.unwrap_or_default(),
            checks,
            judge: self.each(keys.judge, parts::criterion),
            bar,
            red_bar: keys.red_bar.or(defaults.red_bar).map(|share| match share {
                BarSpec::Exact(share) => share,
                share => share.of(bar.trials),
            }),
            timeout: keys.timeout.or(defaults.timeout).unwrap_or(TIMEOUT),
            budget: keys.budget.or(defaults.budget).map(|budget| budget.0),
            max_requests: keys.max_requests.map(|count| count.0),
            class: keys.class,
            controls: controls.map(|(name, keys)| (name.0, self.control(keys))).collect(),
            mutants: self.each(keys.mutants, parts::mutant),
            known_red: keys.known_red.map(Into::into),
            missing_checks: strings(keys.missing_checks),
            allow_idle: keys.allow_idle.map(Into::into),
            archived: keys.archived.map(Into::into),
        };
        let missing = std::mem::take(&mut self.missing);
        if scenario.archived.is_none() {
            self.mistakes.ok_or_record(missing.into_result(()));
        }
        scenario
    }

    fn each<K, T, All: FromIterator<T>>(
        &mut self,
        items: Option<impl IntoIterator<Item = K>>,
        load: impl Fn(K) -> Result<T, Diagnostic>,
    ) -> All {
        let loaded = items.into_iter().flatten().map(load);
        loaded.filter_map(|item| self.mistakes.ok_or_record(item)).collect()
    }

    fn script(&mut self, script: Option<Script>) -> Option<Vec<ScriptStep>> {
        Some(self.each(Some(script?.value), parts::script_step))
    }

    fn agent(&mut self, choice: Option<AgentChoice>) -> Option<Agent> {
        self.missing.ok_or_record(self.config.chosen_agent(choice?))
    }

    fn paths(&mut self, paths: Option<Paths>, role: SubjectKind) -> Option<Vec<String>> {
        let mut found = Vec::new();
        let mut skills = BTreeMap::new();
        for Located { value, place } in paths? {
            let staged = subject::resolve_subject_path(self.root, self.config, role, &value.0)
                .map_err(|mistake| mistake.at(&place));
            for path in self.missing.ok_or_record(staged).into_iter().flatten() {
                if found.contains(&path) {
                    continue;
                }
                if matches!(role, SubjectKind::Skill)
                    && let Some(other) =
                        skills.insert(skill_name(&self.root.join(&path)), path.clone())
                {
                    let message = format!("the skills {other} and {path} have the same name");
                    let remedy = "load one of them; a control can swap in the other";
                    self.missing.add(&place, message, remedy);
                }
                found.push(path);
            }
        }
        Some(found)
    }

    fn control(&mut self, Located { value: keys, place }: Located<ControlKeys>) -> Control {
        Control {
            env: string_map(keys.env),
            files: self.mistakes.ok_or_record(parts::files(keys.files)).unwrap_or_default(),
            skills: self.paths(keys.skills, SubjectKind::Skill),
            plugins: self.paths(keys.plugins, SubjectKind::Plugin),
            instructions: self.paths(keys.instructions, SubjectKind::Instructions),
            mount: self.paths(keys.mount, SubjectKind::Mount),
            agent: self.agent(keys.agent),
            script: self.script(keys.script),
            expect_red: keys.expect_red.map(|names| strings(Some(names))),
            place,
        }
    }
}

/// Records the mistakes that would let a scenario pass without testing what its author meant.
pub fn omissions(Draft { id, place, keys, unfinished, .. }: &Draft, mistakes: &mut Diagnostics) {
    if !unfinished.is_empty() {
        return unfinished.iter().for_each(|mistake| mistakes.push(mistake.clone()));
    }
    let expects =
        keys.expected.clone().is_some_and(|expected| parts::expected(expected).count() > 0);
    if keys.checks.as_ref().is_none_or(Vec::is_empty)
        && keys.judge.as_ref().is_none_or(Vec::is_empty)
        && keys.expect_block.as_ref().is_none_or(Vec::is_empty)
        && !expects
    {
        let remedy =
            "give it `checks`, `expected` or `judge` criteria; `requires` alone cannot fail it";
        mistakes.add(place, format!("`{id}` has nothing to check"), remedy);
    }
    if keys.sessions == Some(true) {
        let own = [
            ("when", keys.when.is_some()),
            ("fixture", keys.fixture.is_some()),
            ("files", keys.files.is_some()),
            ("steps", keys.steps.is_some()),
            ("stubs", keys.stubs.is_some()),
            ("controls", keys.controls.is_some()),
        ];
        let key =
            own.into_iter().find(|it| it.1).map(|it| it.0).or(needs_an_agent(keys).map(|it| it.0));
        if let Some(key) = key {
            let message =
                format!("`{id}` is checked on the logs of sessions, so it cannot have `{key}`");
            mistakes.add(
                place,
                message,
                "remove that, or remove `sessions` to make it a scenario that is run",
            );
        }
    } else if keys.when.as_ref().is_none_or(|when| when.value.is_empty())
        && let Some((key, place)) = needs_an_agent(keys)
    {
        let message =
            format!("`{id}` has `{key}` but no turns, so it is static and no agent would run");
        let remedy = format!(
            "its turns were probably lost: add `when` (in Markdown, a list under `## When`), \
             or remove `{key}`"
        );
        mistakes.add(place, message, remedy);
    }
}

fn needs_an_agent(keys: &ScenarioKeys) -> Option<(&'static str, &Place)> {
    fn first<T>(list: &Option<Vec<Located<T>>>) -> Option<&Place> {
        Some(&list.as_ref()?.first()?.place)
    }
    let named = [
        ("agent", keys.agent.as_ref().map(|agent| &agent.place)),
        ("skills", first(&keys.skills)),
        ("plugins", first(&keys.plugins)),
        ("instructions", first(&keys.instructions)),
        ("mount", first(&keys.mount)),
        ("judge", first(&keys.judge)),
        ("mode", keys.mode.as_ref().map(|mode| &mode.place)),
        ("answers", first(&keys.answers)),
        ("prepare", first(&keys.prepare)),
        ("services", first(&keys.services)),
        (
            "stop-when",
            keys.stop_when.iter().flat_map(|it| &it.checks).next().map(|check| &check.place),
        ),
        ("mcp", keys.mcp.as_ref().map(|mcp| &mcp.place)),
        ("script", keys.script.as_ref().map(|script| &script.place)),
    ];
    named.into_iter().find_map(|(key, place)| Some((key, place?)))
}
