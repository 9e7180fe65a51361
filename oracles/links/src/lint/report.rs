//! What `lint` found, and the file that it is looking at.

use std::collections::BTreeMap;

use redfirst_oracle::Finding;
use redfirst_oracle::select::wording::{clip, plural};

use super::parts::Part;
use super::tree::{Tree, split};

const MOST_SHOWN: usize = 30;

/// Whose specification or program shows a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Specification,
    Claude,
    Codex,
    Copilot,
    Gemini,
    OpenCode,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Specification => "the Agent Skills specification",
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Copilot => "Copilot CLI",
            Self::Gemini => "Gemini CLI",
            Self::OpenCode => "OpenCode",
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    path: String,
    line: usize,
    text: String,
}

#[derive(Default)]
pub struct Report {
    faults: Vec<Item>,
    warnings: Vec<Item>,
}

impl Report {
    pub fn finding(mut self, parts: &[Part]) -> Finding {
        let (faults, warnings) = (lines(&mut self.faults), lines(&mut self.warnings));
        let finding = match &self.faults[..] {
            [] => {
                let mut counts = BTreeMap::<_, usize>::new();
                parts.iter().for_each(|part| *counts.entry(part.kind.noun()).or_default() += 1);
                let counts: Vec<_> = counts.iter().map(|(noun, n)| plural(*n, noun)).collect();
                Finding::pass(format!("checked {}", counts.join(", ")))
            }
            [first, ..] => Finding::fail(faults).path(&first.path).line(first.line),
        };
        if warnings.is_empty() { finding } else { finding.warn(warnings) }
    }
}

fn lines(items: &mut Vec<Item>) -> String {
    items.sort();
    items.dedup();
    let line = |it: &Item| format!("{}:{}: {}", it.path, it.line, clip(&it.text, 300));
    let mut lines: Vec<_> = items.iter().take(MOST_SHOWN).map(line).collect();
    if items.len() > MOST_SHOWN {
        lines.push(format!("and {} more", items.len() - MOST_SHOWN));
    }
    lines.join("\n")
}

pub struct Page<'a> {
    pub tree: &'a Tree<'a>,
    /// Where the program finds it, which may be a symlink.
    pub path: &'a str,
    /// Where its text is.
    pub real: String,
    /// With any byte-order mark.
    pub text: String,
    pub is_utf8: bool,
    report: &'a mut Report,
}

impl<'a> Page<'a> {
    /// None for a symlink that leaves the snapshot, and for a file that no program could read.
    pub fn open(tree: &'a Tree<'a>, path: &'a str, report: &'a mut Report) -> Option<Self> {
        if let Some(target) = tree.dangling_target(path) {
            let text = format!("it is a symlink to {target}, which does not exist");
            report.faults.push(Item { path: path.into(), line: 1, text });
        }
        let real = tree.real(path)?;
        let bytes = tree.evidence.read_file(tree.at, &real)?;
        let (text, is_utf8) =
            (String::from_utf8_lossy(&bytes).into(), str::from_utf8(&bytes).is_ok());
        let mut page = Self { tree, path, real, text, is_utf8, report };
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            page.fault(1, "it is UTF-16, and agent programs read UTF-8; save it as UTF-8");
            return None;
        }
        Some(page)
    }

    /// Another file, whose findings go to the same report.
    pub fn other<'b>(&'b mut self, path: &'b str) -> Option<Page<'b>> {
        Page::open(self.tree, path, self.report)
    }

    pub fn folder(&self) -> &'a str {
        split(self.path).0
    }

    pub fn has_bom(&self) -> bool {
        self.text.starts_with('\u{feff}')
    }

    pub fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    pub fn fault(&mut self, line: usize, text: impl Into<String>) {
        self.report.faults.push(Item { path: self.real.clone(), line, text: text.into() });
    }

    pub fn warn(&mut self, line: usize, text: impl Into<String>) {
        self.report.warnings.push(Item { path: self.real.clone(), line, text: text.into() });
    }
}
