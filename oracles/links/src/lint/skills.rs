//! Skills, commands and sub-agents: Markdown files that front matter describes.

use redfirst_yaml::Malformed;
use serde_json::Value;

use super::front_matter::FrontMatter;
use super::json::is_text;
use super::mentions;
use super::parts::{Readers, holder};
use super::report::Source::{Claude, Codex, Copilot, Gemini, OpenCode, Specification};
use super::report::{Page, Source};
use super::tree::{ancestors, split};

const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;
/// In UTF-16 units, for `description` and `when_to_use` together.
const CLAUDE_SHOWS: usize = 1536;

impl Readers {
    /// What the first of these programs that reads the skill does with it.
    fn refusal(&self, among: &[Source]) -> Option<String> {
        Some(match self.sources.iter().find(|it| among.contains(it))? {
            Specification => format!("it breaks {}", Specification.name()),
            program => format!("{} drops the skill", program.name()),
        })
    }

    fn loses_description(&self) -> String {
        let all_but_claude = [Specification, Codex, Copilot, Gemini, OpenCode];
        self.refusal(&all_but_claude).unwrap_or_else(|| match self.in_claude_plugin {
            true => "Claude Code does not list the skill to the model".into(),
            false => "Claude Code lists the skill by its first line alone".into(),
        })
    }
}

pub fn skill(page: &mut Page, readers: &Readers) {
    if split(page.path).1 != "SKILL.md" {
        return page.fault(1, "no program looks for this name on Linux; rename it to SKILL.md");
    }
    if let Some(home) = ancestors(page.path).find(|it| holder(it, ".claude/skills").is_some()) {
        let (group, own) = split(page.folder());
        let is_part_of_skill = ancestors(page.folder())
            .any(|it| it.len() > home.len() && page.tree.has(it, "SKILL.md"));
        if group != home && !is_part_of_skill && !page.tree.has(home, own) {
            page.fault(
                1,
                format!("Claude Code looks only one folder down in {home}; move the skill up"),
            );
        }
    }
    mentions::links(page);
    if let Some(effect) = readers.refusal(&[Codex]).filter(|_| page.has_bom() || !page.is_utf8) {
        page.fault(1, format!("it is not plain UTF-8 with no byte-order mark, so {effect}"));
    }
    let text = page.text.clone();
    let front = match FrontMatter::of(&text) {
        Some(Ok(front)) => front,
        Some(Err(fault)) => return malformed(page, &fault, &readers.loses_description()),
        None if readers.is_stray => {
            return page.warn(1, "it has no front matter, so it is no skill");
        }
        None => return undescribed(page, readers, 1, "it does not start with front matter"),
    };
    if let Some((fault, effect)) = front.strict_fault.as_ref().zip(readers.refusal(&[Copilot])) {
        malformed(page, fault, &effect);
    }
    name(page, readers, &front);
    description(page, readers, &front);
}

fn malformed(page: &mut Page, Malformed { line, problem }: &Malformed, effect: &str) {
    page.fault(*line, format!("the front matter is not YAML ({problem}), so {effect}"));
}

/// In a project, Claude Code is documented to make do with the first line.
fn undescribed(page: &mut Page, readers: &Readers, line: usize, problem: &str) {
    let message = format!("{problem}, so {}", readers.loses_description());
    if readers.sources == [Claude] && !readers.in_claude_plugin {
        page.warn(line, message);
    } else {
        page.fault(line, message);
    }
}

fn name(page: &mut Page, readers: &Readers, front: &FrontMatter) {
    let (problem, among): (_, &[_]) = match &front.fields["name"] {
        Value::Null => ("it has no `name`", &[Specification, Gemini, OpenCode]),
        Value::String(name) if name.chars().count() > LONGEST_NAME => {
            ("its `name` is over 64 characters", &[Specification, Codex, Copilot])
        }
        Value::String(_) => return,
        _ => ("its `name` is not text", &[OpenCode, Copilot]),
    };
    if let Some(effect) = readers.refusal(among) {
        page.fault(front.entry("name").0, format!("{problem}, so {effect}"));
    }
}

fn description(page: &mut Page, readers: &Readers, front: &FrontMatter) {
    let (line, fields) = (front.entry("description").0, &front.fields);
    let Some(text) = fields["description"].as_str().map(str::trim).filter(|it| !it.is_empty())
    else {
        let is_only_typed = readers.sources == [Claude]
            && (fields["disable-model-invocation"] == true || is_text(&fields["when_to_use"]));
        let problem = match fields["description"] {
            Value::Null | Value::String(_) => "it has no `description`",
            Value::Array(_) | Value::Object(_) => "its `description` is not text; quote it",
            _ => return,
        };
        if !is_only_typed && readers.sources != [Copilot] {
            undescribed(page, readers, line, problem);
        }
        return;
    };
    let length = text.chars().count();
    if length > LONGEST_DESCRIPTION {
        let message = format!(
            "its `description` has {length} characters, and {} allows 1,024: Copilot CLI drops \
             such a skill, and Codex cuts it",
            Specification.name()
        );
        page.fault(line, message);
    } else if readers.sources.contains(&Claude) {
        listing_limit(page, front);
    }
    early_end(page, front, readers.sources.contains(&Claude));
}

fn listing_limit(page: &mut Page, front: &FrontMatter) {
    let units = |key: &str| front.fields[key].as_str().unwrap_or_default().encode_utf16().count();
    let length = units("description") + units("when_to_use");
    if length > CLAUDE_SHOWS {
        let message = format!(
            "`description` and `when_to_use` have {length} characters, and Claude Code shows the \
             model the first 1,536"
        );
        page.warn(front.entry("description").0, message);
    }
}

/// Marks in a description that end it sooner than its author meant.
fn early_end(page: &mut Page, front: &FrontMatter, is_for_claude: bool) {
    let (line, written) = front.entry("description");
    let read = front.fields["description"].as_str().unwrap_or_default();
    let comment = written.strip_prefix(read).and_then(|rest| rest.trim_start().strip_prefix('#'));
    if let Some(lost) = comment.filter(|it| !read.is_empty() && !it.starts_with(' ')) {
        let message = format!(
            "YAML takes \"#{lost}\" for a comment, so the `description` ends before it; quote it"
        );
        page.warn(line, message);
    }
    if is_for_claude && read.contains("---") {
        page.warn(line, "Claude Code ends the front matter at the `---` in this `description`");
    }
}

pub fn command(page: &mut Page) {
    let text = page.text.clone();
    match FrontMatter::of(&text) {
        Some(Ok(front)) => {
            listing_limit(page, &front);
            early_end(page, &front, true);
        }
        Some(Err(fault)) => malformed(page, &fault, "Claude Code ignores all of it"),
        None => {}
    }
}

/// A file with no front matter may be a README.
pub fn sub_agent(page: &mut Page, in_plugin: bool) {
    let effect = match in_plugin {
        true => "Claude Code offers the sub-agent with no description",
        false => "Claude Code does not load the sub-agent",
    };
    let text = page.text.clone();
    let front = match FrontMatter::of(&text) {
        Some(Ok(front)) => front,
        Some(Err(fault)) => return malformed(page, &fault, effect),
        None => {
            let has_key = |key| text.lines().take(8).any(|line| line.starts_with(key));
            if has_key("name:") && has_key("description:") && !text.contains("```") {
                page.fault(1, format!("its first line is not `---`, so {effect}"));
            }
            return;
        }
    };
    let name = front.fields["name"].as_str().unwrap_or_default();
    if !in_plugin && (name.is_empty() || name.contains(':') || name.starts_with('-')) {
        let problem = "it needs a `name` that has no `:` and does not start with `-`";
        page.fault(front.entry("name").0, format!("{problem}, or else {effect}"));
    }
    if !is_text(&front.fields["description"]) {
        page.fault(front.entry("description").0, format!("it has no `description`, so {effect}"));
    }
    early_end(page, &front, true);
}
