//! From repeated `--agent` and `--model` flags to the pairs that they stand for.

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::model::Column;
use redfirst_core::suite::Config;

#[derive(clap::Args)]
pub struct Columns {
    /// Use this agent in every scenario. Repeat it for several
    #[arg(long, value_name = "NAME[:MODEL]")]
    agent: Vec<String>,
    /// Use this model in every scenario. Repeat it for several
    #[arg(long, value_name = "NAME")]
    model: Vec<String>,
}

impl Columns {
    pub fn is_empty(&self) -> bool {
        self.agent.is_empty() && self.model.is_empty()
    }

    /// Returns at least one pair, in the order given. An agent with no model gets each `--model`.
    pub fn pairs(&self, config: &Config) -> Result<Vec<Column>, Diagnostic> {
        let agents = self.agent.iter().map(|written| split(written, config));
        let mut agents = agents.collect::<Result<Vec<_>, _>>()?;
        if agents.is_empty() {
            agents.push(Column::default());
        }
        if let Some(model) = self.model.first()
            && agents.iter().all(|it| it.model.is_some())
        {
            return Err(mistake!(
                "`--model {model}` would not be used: every `--agent` names its model"
            )
            .remedy("leave it out, or add `--agent NAME` with no model"));
        }
        let with_models = |agent: Column| match agent.model.is_some() || self.model.is_empty() {
            true => vec![agent],
            false => {
                let pair = |model: &String| Column { model: Some(model.clone()), ..agent.clone() };
                self.model.iter().map(pair).collect()
            }
        };
        Ok(agents.into_iter().flat_map(with_models).collect())
    }
}

/// Both an agent's name and a model's may hold a colon, so the longest name of an agent is taken.
fn split(written: &str, config: &Config) -> Result<Column, Diagnostic> {
    let splits =
        written.rmatch_indices(':').map(|(at, _)| (&written[..at], Some(&written[at + 1..])));
    let mut readings = [(written, None)].into_iter().chain(splits);
    match readings.find(|(agent, _)| config.agents.contains_key(*agent)).unwrap_or((written, None))
    {
        (agent, Some("")) => Err(mistake!("`--agent {written}` names no model after its colon")
            .remedy(format!("write `{agent}:MODEL`, or `{agent}` alone"))),
        (agent, model) => Ok(Column { agent: Some(agent.into()), model: model.map(Into::into) }),
    }
}
