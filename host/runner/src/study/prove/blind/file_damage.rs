//! One file that differs from how the agent left it.

#[derive(Default)]
pub struct FileDamage {
    pub path: String,
    /// The new text. None removes the file.
    pub text: Option<String>,
    /// How the report names this damage.
    pub label: String,
    /// Text of the real file that the damaged one lacks, with its whitespace collapsed.
    pub removed_text: Option<String>,
    /// Text of the damaged file that the real one lacks.
    pub added_text: Option<String>,
}

impl FileDamage {
    pub fn whole(path: &str, text: Option<&str>) -> Self {
        let text = text.map(Into::into);
        Self { path: path.into(), text, label: path.into(), ..Self::default() }
    }
}
