//! The oracles of this plugin. Each is the type of its arguments.

use redfirst_oracle::{
    Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait, export_oracles,
};

export_oracles!(MaxWords);

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct MaxWords {
    /// The most words allowed.
    limit: usize,
}

impl Oracle for MaxWords {
    const NAME: &str = "max-words";
    const SUMMARY: &str = "The reply has at most this many words.";
    const SHORTHAND: Option<&str> = Some("limit");

    fn prepare(&self) -> Result<Plan, String> {
        Ok(Plan { traits: vec![Trait::ReadsReply, Trait::NeedsAgent], ..Plan::default() })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (words, limit) = (evidence.reply().split_whitespace().count(), self.limit);
        let message = format!("the reply has {words} words, and the limit is {limit}");
        Ok(Finding::new(words <= limit, message))
    }

    fn damage(&self, _: &dyn Evidence) -> Result<Vec<Damage>> {
        let edit = Edit::SetReplies { turn: 1, replies: vec!["word ".repeat(self.limit + 1)] };
        Ok(vec![Damage::new("made the reply too long", [edit])])
    }
}

#[cfg(test)]
mod tests {
    use redfirst_oracle::testing::Memory;

    use super::*;

    #[test]
    fn the_limit_itself_passes_and_one_more_fails() {
        let evidence = Memory::new().turn(&["one two three"]);
        assert!(MaxWords { limit: 3 }.check(&evidence).unwrap().passed);
        assert!(!MaxWords { limit: 2 }.check(&evidence).unwrap().passed);
        assert!(evidence.goes_red(&MaxWords { limit: 3 }));
    }
}
