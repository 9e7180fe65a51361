//! A cell's key: the hash of all that the project gives its agent to meet, and of what may end the
//! conversation early. It leaves out the checks that are made afterwards.
//!
//! `run/reuse_key.rs` adds what depends on the machine.

use redfirst_core::evidence::KeyParts;
use redfirst_core::model::Hash;
use redfirst_core::suite::{Agent, Scenario};
use serde_json::json;

use super::{Parameters, PlannedCell, Project};

impl PlannedCell {
    /// `written` still has its date placeholders. None for a static scenario.
    pub(super) fn key_parts(
        &self,
        project: &Project,
        parameters: &Parameters,
        written: &Scenario,
    ) -> Option<KeyParts> {
        // Every field is named, so that a new one cannot be forgotten.
        let Scenario {
            agent,
            files,
            expand,
            cwd,
            git,
            origin,
            stubs,
            subject,
            tools,
            env,
            allow_hosts,
            setup,
            prepare,
            steps,
            services,
            turns,
            script,
            mode,
            answers,
            mcp,
            timeout,
            budget,
            max_requests,
            // It decides what the evidence holds.
            ignore,
            // These count in their planned form.
            fixture: _,
            stop_when: _,
            stops_on_any,
            model: _,
            // These apply once the conversation is over.
            requires: _,
            checks: _,
            judge: _,
            allow_denials: _,
            allow_dead: _,
            expect_block: _,
            bar: _,
            red_bar: _,
            mutants: _,
            known_red: _,
            missing_checks: _,
            allow_idle: _,
            // The chosen control has been applied.
            controls: _,
            // These are only shown.
            id: _,
            place: _,
            title: _,
            sessions: _,
            fixture_rev: _,
            tags: _,
            category: _,
            rule: _,
            source: _,
            class: _,
            archived: _,
        } = &self.scenario;
        let settings = settings(agent.as_ref()?, budget.is_some());
        // A check that uses the date counts too, since the agent can read the clock.
        let uses_date = !expand.is_empty()
            || Hash::of_json(written) != Hash::of_json(&written.with_dates(parameters.date));
        let date = uses_date.then_some(parameters.date);
        let called = written.stop_when.iter().filter_map(|check| check.oracle.split_once('/'));
        let plugins =
            Vec::from_iter(called.map(|(name, _)| project.registry.hashes().remove(name)));
        // Checks shape a trial in three ways: what is kept of it, whether it survives a bad exit,
        // and whether the agent can ask.
        let keeps_home = self.scenario.refers_to_home();
        let outlives_exit = self.accepts_exit() && (turns.len() > 1 || !answers.is_empty());
        let stops = || self.stop_when.iter();
        let stop_inputs: Vec<_> = stops().map(|it| (it.key, it.is_skipped())).collect();
        let stop_when: Vec<_> =
            stops().map(|it| (&it.check.oracle, it.check.args.json())).collect();
        let stop_when = if *stops_on_any { json!({ "any": stop_when }) } else { json!(stop_when) };
        let workspace = (files, expand, date, cwd, git, origin, subject, ignore, keeps_home);
        let timeout = max_requests.map_or(json!(timeout), |most| json!([timeout, most]));
        let set_up = (setup, prepare, steps, services, stubs, mcp, env, allow_hosts);
        let conversation = (turns, script, mode, tools, timeout, budget, outlives_exit);
        let conversation = match self.reads_questions && answers.is_empty() {
            true => json!([conversation, "asks"]),
            false => json!(conversation),
        };
        Some(KeyParts {
            scenario: Hash::of_json(&(workspace, set_up, conversation, stop_inputs, plugins)),
            answers: Hash::of_json(answers),
            stop_when: Hash::of_json(&stop_when),
            agent: Hash::of_json(&(settings, self.agent_files.hash)),
            subject: self.hashes.subject,
            fixture: self.hashes.fixture,
        })
    }
}

fn settings(agent: &Agent, has_budget: bool) -> serde_json::Value {
    let Agent {
        kind,
        model,
        program,
        args,
        env,
        pass_env,
        secrets,
        expose,
        allow_hosts,
        price: _,
        prices: _,
        gateway,
        name: _,
        place: _,
    } = agent;
    // A price decides when a budget ends the trial.
    let price = agent.usual_price().filter(|_| has_budget);
    json!([kind, model, program, args, env, pass_env, secrets, expose, allow_hosts, price, gateway])
}
