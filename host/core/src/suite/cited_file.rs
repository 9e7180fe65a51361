//! Finds the file name in the words before a cited phrase, among prose, links and line numbers.

use percent_encoding::percent_decode_str;

/// Strips the Markdown around a name, and any `:3` or `#fragment` after it.
fn bare(name: &str) -> &str {
    let name = name.trim_start_matches(['`', '*', '(', '[', '<', ' ']);
    let name = name.split(['#', ':']).next().unwrap_or_default();
    let name = name.strip_suffix("'s").or_else(|| name.strip_suffix("’s")).unwrap_or(name);
    name.trim_end_matches(['`', '*', ')', ']', '>', ',', '.', ' '])
}

pub fn is_file_name(word: &str) -> bool {
    let name = bare(word);
    let has_extension = name.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(char::is_alphabetic) && extension.chars().all(char::is_alphanumeric)
    });
    let is_customary = ["README", "justfile"].contains(&name)
        || (name.starts_with(char::is_uppercase) && name.ends_with("file"));
    !word.contains(char::is_whitespace)
        && !["e.g", "i.e", "and/or"].contains(&name)
        && name.contains(char::is_alphabetic)
        && (has_extension || name.contains('/') || is_customary)
}

pub fn names_a_file(text: &str) -> bool {
    text.split_whitespace().any(is_file_name)
}

/// The paths to try, in order. All are spellings of one file, so that a phrase is never looked up
/// in another file that the text happens to mention.
pub fn cited_paths(text: &str) -> Vec<String> {
    let plain = without_remarks(&link_targets(text));
    let words: Vec<&str> = plain.split_whitespace().collect();
    let names = || (0..words.len()).filter(|at| is_file_name(words[*at]));
    // In `CLAUDE.md rule 9, coach.md rule 2` the phrase belongs to the last clause.
    let clause = names().next_back().map_or(0, |last| {
        let ends_clause = |word: &&str| word.ends_with(',') || *word == "and";
        words[..last].iter().rposition(ends_clause).map_or(0, |at| at + 1)
    });
    let at = names().find(|at| at + 1 == words.len()).or_else(|| names().find(|at| *at >= clause));
    // A name may hold spaces.
    let end = at.map_or(words.len().min(1), |at| at + 1);
    let spellings =
        (end.saturating_sub(8)..end).map(|start| bare(&words[start..end].join(" ")).to_owned());
    std::iter::once(text.to_owned()).chain(spellings).collect()
}

/// Replaces each `[text](target)` with its target.
fn link_targets(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once("](")
        && let Some((target, after)) = after.split_once(')')
    {
        let (before, label) = before.rsplit_once('[').unwrap_or((before, ""));
        let target = if target.contains("://") { label } else { target };
        plain.extend([before, &percent_decode_str(target).decode_utf8_lossy()]);
        text = after;
    }
    plain + text
}

/// Removes text in parentheses, unless the only file name is there.
fn without_remarks(text: &str) -> String {
    let mut parts = text.split(" (");
    let first = parts.next().unwrap_or_default();
    let later = parts.filter_map(|part| Some(part.split_once(')')?.1));
    let outside: String = std::iter::once(first).chain(later).collect();
    if names_a_file(&outside) { outside } else { text.into() }
}
