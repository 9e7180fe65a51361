//! Names as people type them.

/// Whether two names differ only as snake_case does from kebab-case.
pub fn same_name(one: &str, other: &str) -> bool {
    let kebab = |byte| if byte == b'_' { b'-' } else { byte };
    one.bytes().map(kebab).eq(other.bytes().map(kebab))
}
