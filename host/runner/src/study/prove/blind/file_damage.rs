//! One file that differs from how the agent left it.

#[derive(Default)]
pub struct FileDamage {
    pub path: String,
    /// None removes it.
    pub text: Option<String>,
    /// What a note calls it.
    pub label: String,
    /// Words of the real file that this one lacks, with their whitespace collapsed.
    pub removed_text: Option<String>,
    /// Words of this one that the real file lacks.
    pub added_text: Option<String>,
}
