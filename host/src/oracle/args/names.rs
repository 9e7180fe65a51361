//! Names as people type them.

/// Whether two names differ only as snake_case does from kebab-case.
pub fn same_name(one: &str, other: &str) -> bool {
    let kebab = |byte| if byte == b'_' { b'-' } else { byte };
    one.bytes().map(kebab).eq(other.bytes().map(kebab))
}

/// The known name that was probably meant.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let typed = plain(typed);
    let scored =
        known.into_iter().map(|name| (strsim::damerau_levenshtein(&typed, &plain(name)), name));
    let (distance, name) = scored.min_by_key(|(distance, _)| *distance)?;
    (distance <= typed.len().div_ceil(3)).then_some(name)
}
