//! Coverage in the format of LCOV, which editors and Codecov read.

use redfirst_core::verdict::CoverSummary;

use crate::text::one_line;

/// A line for each rule, hit once by each scenario that pins it. An undecided rule is not hit.
pub fn lcov(cover: &CoverSummary) -> String {
    let mut text = String::new();
    for rules in cover.rules.chunk_by(|one, next| one.file == next.file) {
        text += &format!("TN:\nSF:{}\n", one_line(&rules[0].file, usize::MAX));
        text.extend(rules.iter().map(|one| format!("DA:{},{}\n", one.rule.line, one.pins.len())));
        let hit = rules.iter().filter(|one| one.status.is_pinned()).count();
        text += &format!("LF:{}\nLH:{hit}\nend_of_record\n", rules.len());
    }
    text
}
