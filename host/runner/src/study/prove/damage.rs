//! Tries one check on damaged evidence. Its oracle proposes the damage, or else we use generic
//! damage.

use std::sync::Arc;

use redfirst_core::evidence::{Evidence, EvidenceRead, PROJECT};
use redfirst_core::model::{CheckOutcome, CheckRole};
use redfirst_core::protocol::{Damage, Edit};
use serde_json::{Value, json};

use super::CheckStatus;
use super::capabilities::Capabilities;
use crate::assess::{CheckInput, assess};
use crate::plan::PlannedCheck;

/// A check that reads a whole tree will fail on damage to the first few files, or not at all.
const READS_DAMAGED: usize = 40;
const NOISE: &str = "lorem ipsum ((\n";

pub fn try_damage(check: &PlannedCheck, input: &CheckInput<'_>) -> (CheckStatus, String) {
    let evidence = &input.evidence;
    if let Some(why) = assess(input, [check]).checks.remove(0).details.moot {
        return (CheckStatus::NeverRed, format!("could not have failed: {why}"));
    }
    let view: Arc<dyn Evidence> = Arc::new(check.view(evidence.clone(), None));
    let (damages, if_it_passes) = match check.prepared.damage(view.clone()) {
        Ok(Some(own)) => (own, CheckStatus::NeverRed),
        // We cannot know what such a plugin ought to catch, so it is not a finding if it passes.
        Ok(None) => (generic_damage(check, &view), CheckStatus::Unexercised),
        Err(why) => {
            return (
                CheckStatus::Unexercised,
                format!("its oracle could not propose damage: {why}"),
            );
        }
    };
    let (capabilities, mut passed, mut obstacle) =
        (Capabilities::of(&**evidence), Vec::new(), None);
    for damage in &damages {
        // A requirement may guard the fixture or a step, which the agent's tools do not limit.
        if check.role == CheckRole::Check
            && let Some(why) =
                damage.edits.iter().find_map(|edit| capabilities.why_impossible(edit))
        {
            obstacle.get_or_insert(why);
            continue;
        }
        match assess(&input.damaged(&damage.edits), [check]).outcomes()[0] {
            CheckOutcome::Fail => return (CheckStatus::Red, damage.summary.clone()),
            CheckOutcome::Pass => passed.push(&damage.summary),
            CheckOutcome::Error | CheckOutcome::Skipped => {}
        }
    }
    if let Some(why) = obstacle {
        return (if_it_passes, format!("could not have failed: {why}"));
    }
    match &passed[..] {
        [] if damages.is_empty() => (CheckStatus::Unexercised, "there was no damage to try".into()),
        [] => (CheckStatus::Unexercised, "it could not be made on the damaged evidence".into()),
        [only] => (if_it_passes, format!("still passed after {only}")),
        [first, more @ ..] => {
            (if_it_passes, format!("still passed after {first}, and {} more", more.len()))
        }
    }
}

/// Empties and alters each thing that the check read.
fn generic_damage(check: &PlannedCheck, view: &Arc<dyn Evidence>) -> Vec<Damage> {
    let mut damages = Vec::new();
    let mut add = |summary: String, edit| damages.push(Damage { summary, edits: vec![edit] });
    for read in check.prepared.check(view.clone()).reads.into_iter().take(READS_DAMAGED) {
        match read {
            EvidenceRead::File { at, .. } | EvidenceRead::Listing { at, .. } if at == PROJECT => {}
            EvidenceRead::File { at, path } => {
                let old = view.read_file(&at, &path).ok().flatten().unwrap_or_default();
                let altered = format!("{}\n{NOISE}", String::from_utf8_lossy(&old));
                for (done, text) in [("emptied", String::new()), ("added a line to", altered)] {
                    let edit = Edit::WriteFile { at: at.clone(), path: path.clone(), text };
                    add(format!("{done} {path}"), edit);
                }
                add(format!("removed {path}"), Edit::RemoveFile { at, path });
            }
            EvidenceRead::Listing { at, folder } => {
                add(format!("emptied {folder}/"), Edit::RemoveFile { at, path: folder })
            }
            EvidenceRead::Changes { old, new } => {
                let (at, path, text) = (new.clone(), "stray.txt".into(), NOISE.into());
                add("added stray.txt".into(), Edit::WriteFile { at, path, text });
                add("undid every change".into(), Edit::CopySnapshot { from: old, to: new });
            }
            EvidenceRead::Replies { turn } => {
                for (done, replies) in [("emptied", Vec::new()), ("replaced", vec![NOISE.into()])] {
                    add(format!("{done} reply {turn}"), Edit::SetReplies { turn, replies });
                }
            }
            EvidenceRead::Document { name } => {
                let Some(old) = view.document(&name).ok().flatten() else { continue };
                let Ok(old) = serde_json::from_str::<Value>(&old) else { continue };
                for (done, text) in [("emptied", None), ("altered", Some(NOISE))] {
                    let edit =
                        Edit::SetDocument { name: name.clone(), value: overwritten(&old, text) };
                    add(format!("{done} the `{name}` document"), edit);
                }
            }
        }
    }
    damages
}

/// The value with every string replaced by `text`. With None, every string and list is emptied.
fn overwritten(value: &Value, text: Option<&str>) -> Value {
    match value {
        Value::String(_) => json!(text.unwrap_or_default()),
        Value::Array(_) if text.is_none() => json!([]),
        Value::Array(items) => items.iter().map(|item| overwritten(item, text)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, item)| (key.clone(), overwritten(item, text))).collect()
        }
        other => other.clone(),
    }
}
