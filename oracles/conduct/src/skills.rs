//! `skill-used` and `skill-not-used`.

use redfirst_oracle::documents::{CallStatus, OfferedTool, SkillUse, Skills};
use redfirst_oracle::select::Counts;
use redfirst_oracle::select::wording::list;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::{self, Call, Meaning, NEVER, Query, Status};

/// A skill's name without its plugin's.
pub fn own_name(name: &str) -> &str {
    plain(name).rsplit(':').next().unwrap_or(name)
}

fn plain(name: &str) -> &str {
    name.trim().trim_start_matches(['/', '$'])
}

/// The loaded skills that a name can stand for: the one that has it in full, or else each that has
/// it after a prefix.
fn candidates(name: &str, loaded: &[String]) -> Vec<String> {
    let name = plain(name).to_lowercase();
    let mut loaded: Vec<_> = loaded.iter().map(|skill| skill.to_lowercase()).collect();
    if loaded.contains(&name) {
        return vec![name];
    }
    loaded.retain(|skill| skill.ends_with(&format!(":{name}")));
    loaded.sort();
    loaded.dedup();
    loaded
}

/// An agent picks a skill with a tool for that, or reads it with a shell that stands for `read`.
fn opens_skills(tool: &OfferedTool) -> bool {
    let has = |neutral: &str| tool.neutral_names.iter().any(|name| name == neutral);
    tool.name.to_lowercase().contains("skill") || has("shell") && has("read")
}

impl Call for SkillUse {
    const KIND: &str = "skill";

    fn all(evidence: &dyn Evidence) -> Result<Vec<Self>> {
        Ok(evidence.skills()?.used)
    }

    fn replace_all(evidence: &dyn Evidence, used: Vec<Self>) -> Result<Edit> {
        Ok(Edit::document("skills", &Skills { used, ..evidence.skills()? }))
    }

    fn meaning(evidence: &dyn Evidence, name: &str) -> Result<Meaning<Self>> {
        let Skills { loaded, used, .. } = evidence.skills()?;
        let found = candidates(name, &loaded);
        if found.len() > 1 {
            let all = list(&found);
            return Err(format!("{name} could be any of {all}; write the one that is meant").into());
        }
        let meant = found.first().cloned().unwrap_or_else(|| plain(name).to_lowercase());
        let is_namesake = |it: &&String| {
            own_name(it).eq_ignore_ascii_case(own_name(name)) && it.to_lowercase() != meant
        };
        let namesakes: Vec<_> = loaded.iter().filter(is_namesake).collect();
        let remark = (!namesakes.is_empty())
            .then(|| format!("{name} does not stand for {}; write that in full", list(&namesakes)));
        let example = Self { name: meant.clone(), ..Self::default() };
        // The model may leave out a prefix too, and a skill may come into being during the trial.
        let covers = move |used: &Self| match candidates(&used.name, &loaded).as_slice() {
            [] => !candidates(&meant, std::slice::from_ref(&used.name)).is_empty(),
            [only] => *only == meant,
            several => used.status != CallStatus::Ok && several.contains(&meant),
        };
        let example = if used.iter().any(|used| used.status == CallStatus::Ok && covers(used)) {
            Ok(example)
        } else if found.is_empty() {
            let hint = remark.iter().map(|remark| format!(", and {remark}")).collect::<String>();
            Err(format!("no skill named {name} was loaded{hint}"))
        } else if evidence.tools().is_ok_and(|tools| !tools.offered.iter().any(opens_skills)) {
            Err(format!("`tools` left the agent no way to use the skill {name}"))
        } else {
            Ok(example)
        };
        Ok(Meaning { name: name.into(), covers: Box::new(covers), example, remark })
    }

    fn filled_in(self, args: &str, turn: u32, status: CallStatus) -> Self {
        Self { turn, args: args.into(), status, ..self }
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

    fn by(&self) -> Option<&str> {
        self.by.as_deref()
    }

    fn with_author_and_command(self, by: Option<String>, _: Option<&str>) -> Self {
        Self { by, ..self }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Uses {
    /// The skill. Its `plugin:` prefix can be left out if no other skill has the name.
    name: Vec<String>,
    /// A regex for what followed the skill's name.
    args: Option<String>,
    /// Only those of `main`, or of the sub-agents with this name (`*` stands for anything).
    by: Option<String>,
    /// Only uses in this turn, counted from 1.
    #[schemars(range(min = 1))]
    turn: Option<u32>,
    /// Only uses that ended in one of these ways.
    status: Option<Vec<Status>>,
}

impl Uses {
    fn query(&self) -> Result<Query, String> {
        Query::new(Some(&self.name), calls::arguments(self.args.as_ref())?, self.turn)?
            .by(self.by.as_ref())?
            .with_status(self.status.as_deref())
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
        let query = self.uses.query()?;
        let needed = self.uses.name.iter().filter(|_| self.counts.least() > 0);
        let skills = needed.map(|name| own_name(name).to_owned()).collect();
        Ok(query.plan(Plan { skills, ..calls::counting(self.uses.turn, self.counts)? }))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.uses.query()?.check::<SkillUse>(evidence, self.counts)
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
        Ok(self.0.query()?.plan(calls::prohibition(self.0.turn)?))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.query()?.check::<SkillUse>(evidence, NEVER)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.query()?.damage::<SkillUse>(evidence, NEVER)
    }
}
