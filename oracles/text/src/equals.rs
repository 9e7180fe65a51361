//! `equals`.

use redfirst_oracle::select::wording::quote;
use redfirst_oracle::select::{Excerpt, MARK, Reading, Selection, clean_path, decode};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contains::{emptying, insertions};

#[derive(Deserialize, JsonSchema)]
pub struct Equals {
    /// The text. A whole file must match byte for byte; elsewhere, newlines at the end are ignored.
    text: Option<String>,
    /// A file in the project that holds the text.
    golden: Option<String>,
    #[serde(flatten)]
    selection: Selection,
}

impl Equals {
    fn is_whole_file(&self) -> bool {
        self.selection.reads_files() && !self.selection.is_partial()
    }

    fn reading(&self) -> Reading {
        let named = Reading::to_find(self.text.as_deref().unwrap_or_default());
        if self.is_whole_file() { Reading::Verbatim } else { named }
    }

    /// The text, and what to call it.
    fn expected(&self, evidence: &dyn Evidence) -> Result<(String, String)> {
        let Some(golden) = &self.golden else {
            let text = self.text.clone().unwrap_or_default();
            return Ok((self.selection.normalise(&text), quote(&text)));
        };
        let bytes = evidence.read_file("project", &clean_path("golden", golden)?);
        let mut text = decode(bytes.ok_or(format!("{golden} is not a file"))?, self.reading());
        if self.reading() == Reading::Clean {
            text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        }
        Ok((self.selection.normalise(&text), golden.clone()))
    }

    fn comparable(&self, text: &str) -> String {
        let text = if self.is_whole_file() { text } else { text.trim_end_matches('\n') };
        self.selection.case.fold(text)
    }
}

impl Oracle for Equals {
    const NAME: &str = "equals";
    const SUMMARY: &str = "The selection is exactly that text, or that project file.";
    const SHORTHAND: Option<&str> = Some("text");

    fn prepare(&self) -> Result<Plan, String> {
        let project_files = match (&self.text, &self.golden) {
            (Some(_), None) => Vec::new(),
            (None, Some(golden)) => vec![clean_path("golden", golden)?],
            (None, None) => return Err("give `text` or `golden`".into()),
            (Some(_), Some(_)) => return Err("`golden`: give either `text` or `golden`".into()),
        };
        Ok(Plan { project_files, ..self.selection.plan()? })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let (expected, name) = self.expected(evidence)?;
        let wanted = self.comparable(&expected);
        self.selection.check(evidence, self.reading(), &|excerpts| {
            Ok(match excerpts.iter().find(|it| self.comparable(it.text()) != wanted) {
                Some(excerpt) => excerpt.fail_against(&expected, &format!("differs from {name}")),
                None => Finding::pass(format!("{name} equals {}", self.selection.name(excerpts))),
            })
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.selection.damage(evidence, self.reading(), &|all| Ok(alterations(evidence, &all[0])))
    }
}

/// Damage that makes an excerpt anything other than what it is.
pub fn alterations(evidence: &dyn Evidence, excerpt: &Excerpt) -> Vec<Damage> {
    let mut damage = insertions(evidence, excerpt, MARK);
    damage.push(emptying(evidence, excerpt));
    damage
}
