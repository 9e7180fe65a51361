//! `limits`.

use redfirst_oracle::documents::{CallStatus, Usage};
use redfirst_oracle::select::Counts;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{calls, tool_names};

/// Sums of prices pick up rounding errors, which must not break a limit that is met exactly.
const DOLLAR_TOLERANCE: f64 = 1e-9;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Limits {
    /// The most that the agent may cost, in dollars.
    #[schemars(range(min = 0))]
    cost: Option<f64>,
    /// The most tokens, read and written together, cached ones included.
    tokens: Option<u64>,
    /// The most tool calls, failed ones included.
    tool_calls: Option<u32>,
}

impl Limits {
    /// For each limit: whether it was kept, and the figures.
    fn measures(&self, evidence: &dyn Evidence) -> Vec<Result<(bool, String)>> {
        let cost = self.cost.map(|most| {
            let cost = evidence.usage()?.cost_usd.ok_or("the agent's cost is not known")?;
            Ok((cost <= most + DOLLAR_TOLERANCE, format!("cost ${cost:.4} (limit ${most})")))
        });
        let tokens = self.tokens.map(|most| {
            let usage = evidence.usage()?;
            let counts = usage.input_tokens.zip(usage.output_tokens);
            let (input, output) = counts.ok_or("the agent's token count is not known")?;
            let total = input.saturating_add(output);
            Ok((total <= most, format!("tokens {total} (limit {most})")))
        });
        let tool_calls = self.tool_calls.map(|most| {
            let count = evidence.tool_calls()?.len();
            if count <= most as usize {
                calls::require_all_seen(evidence)?;
            }
            Ok((count <= most as usize, format!("tool-calls {count} (limit {most})")))
        });
        [cost, tokens, tool_calls].into_iter().flatten().collect()
    }
}

impl Oracle for Limits {
    const NAME: &str = "limits";
    const SUMMARY: &str = "The trial stayed within each limit.";
    const SHORTHAND: Option<&str> = Some("cost");

    fn prepare(&self) -> Result<Plan, String> {
        match (self.cost, self.tokens, self.tool_calls) {
            (None, None, None) => Err("give `cost`, `tokens` or `tool-calls`".into()),
            (Some(cost), ..) if cost < 0.0 => Err("`cost`: it cannot be negative".into()),
            _ => calls::plan(None),
        }
    }

    /// A broken limit is a failure even if another cannot be measured.
    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let measures = self.measures(evidence);
        let broken: Vec<_> =
            measures.iter().flatten().filter(|it| !it.0).map(|it| &*it.1).collect();
        if !broken.is_empty() {
            let message = format!("over the limit: {}", broken.join(", "));
            return Ok(Finding::fail(message).lasting(true));
        }
        let figures: Result<Vec<_>> = measures.into_iter().map(|it| Ok(it?.1)).collect();
        let finding = Finding::pass(figures?.join(", "));
        if self.cost.is_none()
            && self.tokens.is_none()
            && let Err(why) = tool_names::meaning(evidence, "*")?.example
        {
            return Ok(finding.moot(why));
        }
        Ok(finding)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let (usage, mut damage) = (evidence.usage().unwrap_or_default(), Vec::new());
        if let Some(most) = self.cost {
            let usage = Usage { cost_usd: Some(most + 0.01), ..usage.clone() };
            damage.push(Damage::new("raised the cost", [Edit::document("usage", &usage)]));
        }
        if let Some(most) = self.tokens {
            let usage = Usage { output_tokens: Some(most.saturating_add(1)), ..usage };
            damage.push(Damage::new("raised the token count", [Edit::document("usage", &usage)]));
        }
        if let Some(count) = (Counts { max: self.tool_calls, ..Counts::default() }).excess(0)
            && let Ok(call) = tool_names::meaning(evidence, "*")?.example
        {
            let calls = vec![call.filled_in("", 1, CallStatus::Ok, None); count];
            let edit = Edit::document("tool-calls", &calls);
            damage.push(Damage::new(format!("raised the tool calls to {count}"), [edit]));
        }
        Ok(damage)
    }
}
