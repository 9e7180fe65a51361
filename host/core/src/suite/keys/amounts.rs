//! Numbers, sizes, durations, bars and fixed choices.

use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::diagnostic::suggest;
use crate::suite::read::Scalar;
use crate::suite::{Bar, BarSpec, Choice, Class, Mode, Provider, Routing};

/// Implements `Scalar`, given what the type takes, its schema and its parser.
macro_rules! scalar {
    ($type:ty, $takes:expr, $schema:expr, |$text:ident| $parse:expr) => {
        impl Scalar for $type {
            const TAKES: &str = $takes;

            fn parse($text: &str) -> Result<Self, String> {
                $parse
            }

            fn schema() -> Json {
                $schema
            }
        }
    };
}

scalar!(bool, "true or false", json!({"type": "boolean"}), |text| {
    match &*text.trim().to_lowercase() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err("write `true` or `false`".into()),
    }
});

#[derive(Clone, Copy, Debug)]
pub struct Integer<const MIN: u64, const MAX: u64>(pub u64);

pub type Count = Integer<0, { u32::MAX as u64 }>;
pub type Positive = Integer<1, { u32::MAX as u64 }>;

impl<const MIN: u64, const MAX: u64> Scalar for Integer<MIN, MAX> {
    const TAKES: &str = "a whole number";

    fn parse(text: &str) -> Result<Self, String> {
        match text.trim().replace('_', "").parse() {
            Ok(number) if (MIN..=MAX).contains(&number) => Ok(Self(number)),
            _ => Err(format!("write one from {MIN} to {MAX}, in digits alone")),
        }
    }

    fn schema() -> Json {
        json!({"type": "integer", "minimum": MIN, "maximum": MAX})
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Dollars(pub f64);

scalar!(
    Dollars,
    "an amount of dollars",
    json!({"type": ["number", "string"], "minimum": 0}),
    |text| {
        let amount = text.trim().trim_start_matches('$').parse::<f64>().ok();
        let amount = amount.filter(|amount| amount.is_finite() && *amount >= 0.0);
        amount.map(Self).ok_or_else(|| "write a number with a decimal point, such as `0.50`".into())
    }
);

#[derive(Clone, Copy, Debug)]
pub struct BudgetDollars(pub f64);

scalar!(BudgetDollars, Dollars::TAKES, Dollars::schema(), |text| {
    match Dollars::parse(text)? {
        Dollars(amount) if amount > 0.0 => Ok(Self(amount)),
        _ => Err("allow more than nothing, or remove the key".into()),
    }
});

#[derive(Clone, Copy, Debug)]
pub struct Weight(pub f64);

scalar!(Weight, "a number above 0", json!({"type": "number", "exclusiveMinimum": 0}), |text| {
    let weight = text.trim().parse().ok().filter(|it: &f64| *it > 0.0 && *it <= 1e9);
    weight.map(Self).ok_or_else(|| "write a number such as `2` or `0.5`".into())
});

#[derive(Clone, Copy, Debug)]
pub struct Bytes(pub u64);

scalar!(Bytes, "a size", json!({"type": ["integer", "string"], "examples": ["64 MiB"]}), |text| {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = &text[number.len()..];
    let base = if unit.ends_with("ib") { 1024.0_f64 } else { 1000.0 };
    let power = match unit {
        "" => Some(0),
        "ib" => None,
        _ => ["b", "kb", "mb", "gb", "tb"].iter().position(|it| *it == unit.replace("ib", "b")),
    };
    let size = power.and_then(|it| Some(number.trim().parse::<f64>().ok()? * base.powi(it as i32)));
    match size {
        Some(size) if (1.0..1e18).contains(&size) => Ok(Self(size as u64)),
        _ => Err("write a number of bytes, or text such as \"8 MiB\"".into()),
    }
});

/// Parses a duration with a unit. jiff rejects days and weeks, since a day may have 23 or 25 hours.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let days = match &text[number.len()..] {
        "d" | "day" | "days" => 1.0,
        "w" | "week" | "weeks" => 7.0,
        _ => return text.parse::<jiff::SignedDuration>().ok()?.try_into().ok(),
    };
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * days * 86_400.0).ok()
}

scalar!(
    Duration,
    "a duration",
    json!({"type": ["string", "number"], "examples": ["90s", "10m"]}),
    |text| {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        let duration = match text.trim().parse::<f64>() {
            Ok(seconds) => Self::try_from_secs_f64(seconds).ok(),
            Err(_) => parse_duration(text),
        };
        let duration = duration.filter(|duration| !duration.is_zero() && *duration <= YEAR);
        duration.ok_or_else(|| {
            "write one above zero and under a year, such as `90s`, `10m` or `1h30m`".into()
        })
    }
);

scalar!(
    BarSpec,
    "`all`, `majority` or `k/n`",
    json!({"anyOf": [{"enum": ["all", "majority"]}, {"type": "string", "pattern": "^[0-9]+ */ *[0-9]+$"}]}),
    |text| {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        match &*text.trim().to_lowercase() {
            "all" => Ok(Self::All),
            "majority" => Ok(Self::Majority),
            other => match other.split_once('/').and_then(|(k, n)| number(k).zip(number(n))) {
                Some((0, _)) => {
                    Err("a bar of 0 is met whatever happens: ask for at least 1".into())
                }
                Some((needed, trials)) if needed > trials => {
                    Err(format!("{needed} of {trials} can never be met"))
                }
                Some((needed, trials)) => Ok(Self::Exact(Bar { needed, trials })),
                None => Err("for two trials out of three, write `2/3`".into()),
            },
        }
    }
);

/// The kinds depend on the registry, so the loader checks the name and `Schema` fills in the list.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentKindName(pub String);

scalar!(AgentKindName, "a kind of agent", json!({"enum": Self::TAKES}), |text| {
    String::parse(text).map(Self)
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JudgeKindName {
    Anthropic,
    OpenAi,
    Agent,
    Command,
}

/// Implements `Scalar` for an enum. `$remedy` is given the text and the words that are accepted.
macro_rules! choice {
    ($type:ty, $takes:literal, $remedy:expr, $($word:literal => $variant:ident),+) => {
        scalar!($type, $takes, json!({"enum": [$($word),+]}), |text| {
            match &*text.trim().to_lowercase().replace('_', "-") {
                $($word => Ok(Self::$variant),)+
                _ => Err(($remedy)(text, [$($word),+])),
            }
        });
    };
}

choice!(Class, "`positive` or `negative`", suggest, "positive" => Positive, "negative" => Negative);
choice!(Choice, "`first` or `recommended`", suggest, "first" => First, "recommended" => Recommended);
choice!(JudgeKindName, "a kind of judge", suggest, "anthropic" => Anthropic, "openai" => OpenAi, "agent" => Agent, "command" => Command);
choice!(
    Mode, "`plan` or `own-permissions`", |_, _| "leave it out for an agent that may do anything".into(),
    "plan" => Plan, "own-permissions" => OwnPermissions
);

scalar!(
    Routing,
    "`anthropic`, `openai`, `gemini` or `false`",
    json!({"enum": ["anthropic", "openai", "gemini", false]}),
    |text| {
        match (&*text.trim().to_lowercase(), bool::parse(text)) {
            ("anthropic", _) => Ok(Self::Gateway(Provider::Anthropic)),
            ("openai", _) => Ok(Self::Gateway(Provider::OpenAi)),
            ("gemini", _) => Ok(Self::Gateway(Provider::Gemini)),
            (_, Ok(false)) => Ok(Self::Direct),
            _ => Err("name the API that the agent calls; `openai` is any compatible one".into()),
        }
    }
);
