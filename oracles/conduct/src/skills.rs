//! `skill-used` and `skill-not-used`.

use redfirst_oracle::documents::{CallStatus, SkillUse, Skills};
use redfirst_oracle::select::Counts;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::{self, Call, NEVER, Query};

/// A skill's plugin, if it is given, and its own name.
pub fn split(name: &str) -> (Option<&str>, &str) {
    let name = name.trim_start_matches(['/', '$']);
    name.rsplit_once(':').map_or((None, name), |(plugin, skill)| (Some(plugin), skill))
}

fn same_skill(one: &str, other: &str) -> bool {
    let ((one_plugin, one), (other_plugin, other)) = (split(one), split(other));
    one.eq_ignore_ascii_case(other) && one_plugin.zip(other_plugin).is_none_or(|it| it.0 == it.1)
}

impl Call for SkillUse {
    const KIND: &str = "skill";

    fn all(evidence: &dyn Evidence) -> Result<Vec<Self>> {
        Ok(evidence.skills()?.used)
    }

    fn replace_all(evidence: &dyn Evidence, used: Vec<Self>) -> Result<Edit> {
        Ok(Edit::document("skills", &Skills { used, ..evidence.skills()? }))
    }

    fn invent(name: &str, args: &str, turn: u32) -> Self {
        Self {
            turn,
            name: name.into(),
            args: args.into(),
            status: CallStatus::Ok,
            ..Self::default()
        }
    }

    fn is_named(&self, name: &str) -> bool {
        same_skill(&self.name, name)
    }

    fn inputs(&self) -> Vec<String> {
        vec![self.args.clone()]
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn turn(&self) -> Option<u32> {
        Some(self.turn)
    }

    fn status(&self) -> CallStatus {
        self.status
    }
}

#[derive(Deserialize, JsonSchema)]
struct Uses {
    /// The skill, with or without its `plugin:` prefix.
    name: Vec<String>,
    /// A regex for what followed the skill's name.
    args: Option<String>,
    /// Only uses in this turn, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
}

impl Uses {
    fn query(&self) -> Result<Query, String> {
        Query::new(Some(&self.name), calls::arguments(self.args.as_ref())?, self.turn)
    }

    /// A misspelt name is never used, so the message says when the agent had no such skill.
    fn check(&self, evidence: &dyn Evidence, counts: Counts) -> Result<Finding> {
        let mut finding = self.query()?.check::<SkillUse>(evidence, counts)?;
        let Skills { loaded, used } = evidence.skills()?;
        let known = || loaded.iter().chain(used.iter().map(|it| &it.name));
        if let Some(name) = self.name.iter().find(|name| !known().any(|it| same_skill(it, name))) {
            finding.message += &format!(" (no skill named {name} was loaded)");
        }
        Ok(finding)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SkillUsed {
    #[serde(flatten)]
    uses: Uses,
    #[serde(flatten)]
    counts: Counts,
}

impl Oracle for SkillUsed {
    const NAME: &str = "skill-used";
    const SUMMARY: &str = "Each skill was used: by the agent, by a sub-agent, or typed as /name.";
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        self.uses.query()?;
        let needed = self.uses.name.iter().filter(|_| self.counts.least() > 0);
        let skills = needed.map(|name| split(name).1.to_owned()).collect();
        Ok(Plan { skills, ..calls::counting(self.uses.turn, self.counts)? })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.uses.check(evidence, self.counts)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.uses.query()?.damage::<SkillUse>(evidence, self.counts)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct SkillNotUsed(Uses);

impl Oracle for SkillNotUsed {
    const NAME: &str = "skill-not-used";
    const SUMMARY: &str = "Nobody tried to use the skill.";
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        self.0.query()?;
        calls::prohibition(self.0.turn)
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.check(evidence, NEVER)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.query()?.damage::<SkillUse>(evidence, NEVER)
    }
}
