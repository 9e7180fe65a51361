//! Which of the loaded skills a name means.

use redfirst_oracle::documents::{CallStatus, OfferedTool, SkillUse, Skills};
use redfirst_oracle::select::wording::list;
use redfirst_oracle::{Evidence, Result};

use crate::records::{Call, Meaning};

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

pub fn meaning(evidence: &dyn Evidence, name: &str) -> Result<Meaning> {
    let Skills { loaded, used, user_only, .. } = evidence.skills()?;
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
    let example = Call::Skill(SkillUse { name: meant.clone(), ..SkillUse::default() });
    // The model may leave out a prefix too, and a skill may come into being during the trial.
    let covers = move |used: &SkillUse| match candidates(&used.name, &loaded).as_slice() {
        [] => !candidates(&meant, std::slice::from_ref(&used.name)).is_empty(),
        [only] => *only == meant,
        several => used.status != CallStatus::Ok && several.contains(&meant),
    };
    let example = if used.iter().any(|used| used.status == CallStatus::Ok && covers(used)) {
        Ok(example)
    } else if found.is_empty() {
        let hint = remark.iter().map(|remark| format!(", and {remark}")).collect::<String>();
        Err(format!("no skill named {name} was loaded{hint}"))
    } else if user_only.iter().any(|it| found.contains(&it.to_lowercase())) {
        Err(format!("only the user can invoke the skill {name}"))
    } else if evidence.tools().is_ok_and(|tools| !tools.offered.iter().any(opens_skills)) {
        Err(format!("`tools` left the agent no way to use the skill {name}"))
    } else {
        Ok(example)
    };
    let covers = Box::new(move |call: &Call| matches!(call, Call::Skill(used) if covers(used)));
    Ok(Meaning { name: name.into(), covers, example, remark, is_unknown: false })
}
