//! Names for new files.

/// Letters and digits, joined by dashes. Never empty.
pub fn slug(name: &str) -> String {
    let name: String = name.to_lowercase().chars().take(60).collect();
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "unnamed".into() } else { words.join("-") }
}

/// The name, or else the first of `NAME-2`, `NAME-3` and so on, that is free.
pub fn free_name(name: &str, mut is_free: impl FnMut(&String) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    [name.to_owned()].into_iter().chain(numbered).find(|it| is_free(it)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_cannot_leave_its_folder_and_a_taken_name_gets_a_number() {
        assert_eq!(["../Greets well!", "/.."].map(slug), ["greets-well", "unnamed"]);
        assert_eq!(free_name("a", |name| !["a", "a-2"].contains(&&**name)), "a-3");
    }
}
