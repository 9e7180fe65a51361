//! What tokens cost.

use serde::Serialize;
use serde_json::Value;

use crate::model::LenientJson;

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Price {
    pub input: f64,
    /// The same as `input` unless given.
    pub cached_input: f64,
    /// If None, each kind of write costs its provider's usual multiple of `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
    pub output: f64,
}

/// Token counts. `input` includes those that were read from a cache or written to one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    /// Written to a cache that costs no more than input.
    pub cache_write: u64,
    /// Written to Anthropic's five-minute cache.
    pub cache_write_5m: u64,
    /// Written to Anthropic's one-hour cache.
    pub cache_write_1h: u64,
}

impl Price {
    pub fn cost(&self, tokens: Tokens) -> f64 {
        let write = |multiple: f64| self.cache_write.unwrap_or(self.input * multiple);
        let apart = [
            (tokens.cached, self.cached_input),
            (tokens.cache_write, write(1.0)),
            (tokens.cache_write_5m, write(1.25)),
            (tokens.cache_write_1h, write(2.0)),
        ];
        let fresh = apart.iter().fold(tokens.input, |left, (count, _)| left.saturating_sub(*count));
        let all = apart.into_iter().chain([(fresh, self.input), (tokens.output, self.output)]);
        all.map(|(count, price)| count as f64 * price).sum::<f64>() / 1e6
    }
}

impl Tokens {
    /// From the `usage` of a response of the Messages API.
    pub fn from_messages_usage(usage: &Value) -> Self {
        let counts = [
            &usage["input_tokens"],
            &usage["cache_read_input_tokens"],
            &usage["cache_creation_input_tokens"],
            &usage["cache_creation"]["ephemeral_1h_input_tokens"],
            &usage["output_tokens"],
        ];
        Self::from_anthropic(counts.map(LenientJson::count))
    }

    /// Anthropic's input count excludes cached tokens, and its writes include the one-hour ones.
    pub fn from_anthropic([fresh, cached, written, for_hour, output]: [u64; 5]) -> Self {
        Self {
            input: fresh.saturating_add(cached).saturating_add(written),
            cached,
            output,
            cache_write: 0,
            cache_write_5m: written.saturating_sub(for_hour),
            cache_write_1h: for_hour.min(written),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        let sum = |part: fn(Self) -> u64| part(self).saturating_add(part(other));
        Self {
            input: sum(|it| it.input),
            cached: sum(|it| it.cached),
            output: sum(|it| it.output),
            cache_write: sum(|it| it.cache_write),
            cache_write_5m: sum(|it| it.cache_write_5m),
            cache_write_1h: sum(|it| it.cache_write_1h),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Price, Tokens};

    #[test]
    fn cached_tokens_are_part_of_the_input_and_have_their_own_price() {
        let price = Price { input: 4.0, cached_input: 1.0, cache_write: None, output: 10.0 };
        assert_eq!(price.cost(Tokens::from_anthropic([250_000, 750_000, 0, 0, 100_000])), 2.75);
    }
}
