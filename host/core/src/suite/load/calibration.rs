//! Loads the judge's calibration cases.

use super::{discover, parts};
use crate::diagnostic::{Diagnostic, Diagnostics, Place, mistake};
use crate::suite::keys::CalibrationKeys;
use crate::suite::read::{FromNode, Located};
use crate::suite::{CalibrationCase, CriterionKind, Suite, parse_yaml, read_text};

impl Suite {
    /// Empty only if no folder is configured. A file holds one case or a list of them.
    pub fn calibration(&self) -> Result<Vec<CalibrationCase>, Diagnostics> {
        let Some(judge) = &self.config.judge else { return Ok(Vec::new()) };
        let Some(folder) = &judge.calibration else { return Ok(Vec::new()) };
        let limits = &self.config.limits;
        let mut mistakes = Diagnostics::default();
        let mut cases = Vec::new();
        for file in discover::files_below(&self.root, folder, &[], &mut mistakes) {
            if !discover::has_extension(&file, &["yaml", "yml", "json"]) {
                continue;
            }
            let text = read_text(&self.root, &file, limits.file_bytes);
            let node = text.and_then(|text| parse_yaml(&text, &Place::file(&file), limits));
            let Some(node) = mistakes.ok_or_record(node) else { continue };
            for keys in Vec::read(&node, "a calibration case", &mut mistakes).into_iter().flatten()
            {
                cases.extend(mistakes.ok_or_record(case(keys)));
            }
        }
        if cases.is_empty() && mistakes.0.is_empty() {
            let mistake = mistake!("no calibration case in {folder}/").at(&judge.place);
            mistakes.push(mistake.remedy(
                "add YAML or JSON files with `material`, `criterion` and `passed`, or remove \
                 `calibration`",
            ));
        }
        mistakes.into_result(cases)
    }
}

fn case(
    Located { value: keys, place }: Located<CalibrationKeys>,
) -> Result<CalibrationCase, Diagnostic> {
    let refuse = |place, message| Err(Diagnostic::new(message).at(place));
    let (Some(material), Some(criterion), Some(passed)) =
        (keys.material, keys.criterion, keys.passed)
    else {
        return refuse(&place, "a calibration case needs `material`, `criterion` and `passed`");
    };
    let criterion = parts::criterion(criterion)?;
    let trap = match criterion.kind {
        CriterionKind::Must => keys.trap.unwrap_or(false),
        CriterionKind::Trap => true,
        CriterionKind::Question { .. } => {
            return refuse(&criterion.place, "a calibration case takes text or a trap, not `ask`");
        }
    };
    Ok(CalibrationCase { material: material.0, criterion: criterion.text, trap, passed, place })
}
