//! Suggestions for misspelt names.

/// The closest known name, if it is close enough for `typed` to be a typo of it.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().replace('_', "-").chars().take(200).collect();
    let max_distance = (typed.chars().count() / 3).max(1);
    let scored =
        known.into_iter().map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name));
    scored.filter(|(distance, _)| *distance <= max_distance).min().map(|(_, name)| name)
}

/// A remedy for an unknown name: the closest known name, or else the list of them.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 40;
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None if known.len() > SHOWN => format!("use one of: {}, ...", known[..SHOWN].join(", ")),
        None => format!("use one of: {}", known.join(", ")),
    }
}

/// Whether two names are equal when `_` and `-` count as the same character.
pub fn same_name(one: &str, other: &str) -> bool {
    let kebab = |byte| if byte == b'_' { b'-' } else { byte };
    one.bytes().map(kebab).eq(other.bytes().map(kebab))
}
