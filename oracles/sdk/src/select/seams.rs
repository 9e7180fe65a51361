//! Where one sentence runs on from a reply into the next. An agent may give each content block of
//! a message as a reply of its own, though the user reads them as one text.

use crate::Evidence;

/// For each reply of a turn, whether it ends in mid-sentence and the next follows with no call between.
pub(super) fn runs_on(evidence: &dyn Evidence, turn: u32, replies: &[String]) -> Vec<bool> {
    let is_open = |index: usize| {
        let [one, next, ..] = &replies[index..] else { return false };
        let goes_on =
            next.starts_with(|it: char| it == ' ' || it.is_lowercase() || it.is_numeric());
        !one.ends_with('\n') && (goes_on || !one.ends_with(['.', '!', '?', '。']))
    };
    let mut open: Vec<_> = (0..replies.len()).map(is_open).collect();
    if open.contains(&true) {
        for call in evidence.tool_calls().unwrap_or_default().iter().filter(|it| it.turn == turn) {
            let before = (call.after_replies as usize).checked_sub(1);
            before.and_then(|index| open.get_mut(index)).into_iter().for_each(|it| *it = false);
        }
    }
    open
}
