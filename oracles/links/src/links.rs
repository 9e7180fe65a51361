//! `links`.

use std::collections::BTreeMap;

use redfirst_oracle::select::wording::{list, plural};
use redfirst_oracle::select::{Files, MARK, Moment, locate, resolve_path};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::document::Document;

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Links(Files);

fn is_markdown(path: &str) -> bool {
    let extension = path.rsplit_once('.').unwrap_or_default().1;
    ["md", "markdown", "mdx", "mdc"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub fn is_external(target: &str) -> bool {
    let is_scheme = |name: &str| {
        name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '+' | '-'))
    };
    target.starts_with("//") || target.split_once(':').is_some_and(|(name, _)| is_scheme(name))
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let byte = part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend(part[if byte.is_some() { 2 } else { 0 }..].bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A link's path, without its query or anchor.
pub fn address(target: &str) -> String {
    percent_decoded(target.split(['#', '?']).next().unwrap_or_default())
}

/// A selection with no `file` is of everything.
pub fn or_everything(files: &Files) -> Files {
    Files { file: files.file.clone().or_else(|| Some(vec![".".into()])), ..files.clone() }
}

/// The files of one snapshot, each parsed at most once.
struct Site<'a> {
    evidence: &'a dyn Evidence,
    at: &'a str,
    documents: BTreeMap<String, Document>,
}

impl Site<'_> {
    fn document(&mut self, at: &str, path: &str) -> &mut Document {
        let parse = || Document::parse(&self.evidence.read_text(at, path).unwrap_or_default());
        self.documents.entry(path.to_owned()).or_insert_with(parse)
    }

    /// What is wrong with a link in the file `from`, if anything.
    fn fault(&mut self, from: &str, target: &str) -> Option<String> {
        let anchor = target.split_once('#').unwrap_or_default().1;
        let path = match address(target).as_str() {
            "" => Some(from.to_owned()),
            rooted if rooted.starts_with('/') => resolve_path("", rooted),
            relative => resolve_path(&format!("{from}/.."), relative),
        };
        let Some(path) = path else { return Some("it leads out of the root".into()) };
        let Some((at, real)) = locate(self.evidence, self.at, &path) else {
            return Some(match self.evidence.list_files(self.at, &path) {
                Some(_) => format!("{path} is a symlink to nothing inside the root"),
                None => format!("there is no {path}"),
            });
        };
        let anchor = percent_decoded(anchor).to_lowercase();
        let needs_anchor = !matches!(&*anchor, "" | "top") && !target.contains("?plain=1");
        let is_lost = needs_anchor
            && (path == from || is_markdown(&path))
            && !self.document(at, &real).anchors.contains(&anchor);
        is_lost.then(|| format!("{path} has no anchor #{anchor}"))
    }
}

impl Links {
    fn files(&self) -> Files {
        or_everything(&self.0)
    }

    /// A folder or glob gives its Markdown files; a file that is named is read whatever it is.
    fn pages(&self, evidence: &dyn Evidence, at: &str) -> Result<Vec<String>> {
        let globs = self.files().globs()?;
        let is_page =
            |path: &str| is_markdown(path) || globs.include.iter().any(|it| it.name() == path);
        let entries = self.files().readable_where(evidence, at, &is_page)?;
        Ok(entries.into_iter().map(|entry| entry.path).collect())
    }

    fn judge(&self, evidence: &dyn Evidence, at: &str) -> Result<Finding> {
        let pages = self.pages(evidence, at)?;
        let mut site = Site { evidence, at, documents: BTreeMap::new() };
        let (mut checked, mut broken, mut first) = (0, Vec::new(), None);
        for page in &pages {
            for link in std::mem::take(&mut site.document(at, page).links) {
                if is_external(&link.target) {
                    continue;
                }
                checked += 1;
                if let Some(fault) = site.fault(page, &link.target) {
                    let place = Moment::label(at, &format!("{page}:{}", link.line));
                    broken.push(format!("{place} links to {} ({fault})", link.target));
                    first.get_or_insert((page, link.line));
                }
            }
        }
        Ok(match first {
            Some((page, line)) => {
                let message = format!("{}: {}", plural(broken.len(), "broken link"), list(&broken));
                Finding::fail(message).path(page).line(line)
            }
            None => {
                let (links, files) =
                    (plural(checked, "relative link"), plural(pages.len(), "file"));
                Finding::pass(format!("checked {links} in {files}"))
            }
        })
    }
}

impl Oracle for Links {
    const NAME: &str = "links";
    const SUMMARY: &str = "Relative Markdown links, and their anchors, resolve.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        Ok(self.files().plan()?.with(Trait::FollowsPaths))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.moment.check(evidence, &|at| self.judge(evidence, at))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.moment.damage(evidence, &|at| {
            let page = &self.pages(evidence, at)?[0];
            let text = evidence.read_text(at, page).unwrap_or_default();
            let edit = Edit::write(at, page, format!("[gone]({MARK}.md)\n\n{text}"));
            Ok(vec![Damage::new(format!("put a broken link in {page}"), [edit])])
        })
    }
}
