//! Loads `redfirst.toml`.

use std::path::Path;

use super::agent;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::suite::keys::{ConfigKeys, JudgeKeys, JudgeKindName};
use crate::suite::read::{FromNode, Located, parse_toml};
use crate::suite::{
    Agent, AgentKind, AgentProfiles, CONFIG_FILE, Config, Defaults, JudgeConfig, JudgeKind, Limits,
    Pin, Sampling, ScenarioPolicy, read_text,
};

impl Config {
    pub fn load(root: &Path, profiles: AgentProfiles) -> Result<Self, Diagnostics> {
        let mut mistakes = Diagnostics::default();
        let config = Self::read(root, profiles, &mut mistakes)?;
        mistakes.into_result(config)
    }

    /// Fails only if so little could be read that scenarios cannot be checked against it.
    pub(super) fn read(
        root: &Path,
        profiles: AgentProfiles,
        mistakes: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let text = read_text(root, CONFIG_FILE, Limits::default().file_bytes)?;
        let keys = ConfigKeys::read(&parse_toml(&text, CONFIG_FILE)?, CONFIG_FILE, mistakes)
            .unwrap_or_default();
        let mut config =
            Self { limits: keys.limits.unwrap_or_default().into(), ..Self::new(profiles) };
        for (folder, given) in
            [(&mut config.scenarios, keys.scenarios), (&mut config.fixtures, keys.fixtures)]
        {
            match given {
                Some(Located { value, place }) if value.0.is_empty() => mistakes.add(
                    &place,
                    format!("`{folder}` cannot be the whole project, since agents must not see it"),
                    "name a folder inside it",
                ),
                Some(given) => *folder = given.value.0,
                None => {}
            }
        }
        config.oracles = keys.oracles.map_or(config.oracles, Into::into);
        for (name, Located { value, place }) in keys.agents.into_iter().flatten() {
            // An invalid agent still gets an entry, so that its scenarios do not report it as
            // missing.
            let agent = mistakes.ok_or_record(agent::declared(
                Some(&name.0),
                value,
                place,
                &config.profiles,
            ));
            let agent =
                agent.unwrap_or_else(|| Agent::new(&name.0, AgentKind::Command(String::new())));
            config.agents.insert(name.0, agent);
        }
        if let Some(Located { value: name, place }) = keys.default_agent
            && mistakes
                .ok_or_record(config.agent(&name.0).map_err(|mistake| mistake.at(&place)))
                .is_some()
        {
            config.default_agent = name.0;
        }
        config.judge = keys.judge.and_then(|keys| mistakes.ok_or_record(judge(keys, &config)));
        for (name, Located { value, place }) in keys.plugins.into_iter().flatten() {
            let Some(digest) = value.sha256 else {
                mistakes.add(
                    &place,
                    format!("`{}` is not pinned", name.0),
                    "give it a valid `sha256`",
                );
                continue;
            };
            let address = value.address.map(Into::into);
            config.plugins.insert(name.0, Pin { sha256: digest.0, address, place });
        }
        if let Some(Located { value, place }) = keys.policy {
            config.policy = ScenarioPolicy {
                require_source: value.require_source.unwrap_or(false),
                require_chafe: value.require_chafe.unwrap_or(false),
                max_bootstrap: value.max_bootstrap.map(|most| most.0 as usize),
                max_scenarios: value.max_scenarios.map(|most| most.0 as usize),
                place,
            };
        }
        let defaults = keys.defaults.unwrap_or_default();
        let (trials, bar) = (&defaults.trials, &defaults.bar);
        config.defaults = Defaults {
            sampling: Sampling::default().overridden_by(trials, bar, &config.limits, mistakes),
            red_bar: defaults.red_bar,
            timeout: defaults.timeout,
            budget: defaults.budget.map(|budget| budget.0),
        };
        Ok(config)
    }
}

fn judge(
    Located { value: keys, place }: Located<JudgeKeys>,
    config: &Config,
) -> Result<JudgeConfig, Diagnostic> {
    use JudgeKindName::{Agent, Anthropic, Command, OpenAi};
    let refuse = |message, remedy| Err(place.mistake(message, remedy));
    let kind = match (keys.kind, keys.command, keys.agent) {
        (None | Some(Command), Some(command), None) => JudgeKind::Command(command.0),
        (None | Some(Agent), None, Some(agent)) => {
            JudgeKind::Agent(config.chosen_agent(agent)?.into())
        }
        (Some(Agent), None, None) => {
            JudgeKind::Agent(config.agent(&config.default_agent)?.clone().into())
        }
        (Some(Anthropic | OpenAi), None, None) if keys.model.is_none() => {
            return refuse("the judge has no `model`", "name the model that grades");
        }
        (Some(Anthropic), None, None) => JudgeKind::Anthropic,
        (Some(OpenAi), None, None) => JudgeKind::OpenAi,
        (Some(Command), None, None) => {
            return refuse("the judge has no `command`", "give the command that grades");
        }
        (None, None, None) => {
            return refuse(
                "the judge has no `kind`",
                "set it to anthropic, openai, agent or command",
            );
        }
        _ => {
            return refuse(
                "the judge's `kind`, `command` and `agent` disagree",
                "give `command` only to kind command, and `agent` only to kind agent",
            );
        }
    };
    Ok(JudgeConfig {
        kind,
        model: keys.model.map(Into::into),
        base_url: keys.base_url.map(Into::into),
        key_env: keys.key_env.map(Into::into),
        price: keys.price.map(agent::price).transpose()?,
        calibration: keys.calibration.map(Into::into),
        timeout: keys.timeout,
        place,
    })
}
