//! The staged subject, as an agent needs it for loading.

use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use redfirst_core::files::{decode, read_start};
use redfirst_core::model::{TrialError, fault};
use redfirst_core::suite::read::front_matter;

use super::Conversation;

pub const MANIFESTS: [&str; 2] = [".codex-plugin/plugin.json", ".claude-plugin/plugin.json"];

pub struct Staged {
    pub skills: Vec<Skill>,
    pub plugins: Vec<Plugin>,
    /// All the files, one after another.
    pub instructions: Option<String>,
}

pub struct Skill {
    /// In the project, for messages.
    pub written: String,
    pub path: PathBuf,
    /// Claude Code knows a skill by its folder's name.
    pub folder: String,
    /// Codex knows it by the name in its front matter.
    pub name: String,
    /// Claude Code does not list a skill that the user cannot type.
    pub user_invocable: bool,
    /// Codex does not list a skill that the model cannot pick.
    pub implicit: bool,
}

pub struct Plugin {
    pub written: String,
    pub path: PathBuf,
    pub name: String,
}

pub fn not_loaded(what: &str, written: &str, why: &str) -> TrialError {
    let written = if written.is_empty() { "." } else { written };
    fault!(SubjectNotLoaded, "the {what} {written} did not load: {why}")
}

impl Staged {
    pub fn read(conversation: &Conversation<'_>) -> Result<Self, TrialError> {
        let (root, subject) = (conversation.subject_root, conversation.subject);
        let read = |folder: &str, file: &str| {
            let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
            dir.read(Path::new(folder).join(file)).map(|bytes| decode(&bytes).0)
        };
        let mut skills = Vec::<Skill>::new();
        for written in &subject.skills {
            let text = read(written, "SKILL.md");
            let text = text.map_err(|error| not_loaded("skill", written, &error.to_string()))?;
            let policy = read(written, "agents/openai.yaml").unwrap_or_default();
            let skill = Skill::new(written, root, &text, &policy);
            if let Some(first) = skills.iter().find(|first| first.folder == skill.folder) {
                let why = format!("{} has the same name; rename one of them", first.written);
                return Err(not_loaded("skill", written, &why));
            }
            skills.push(skill);
        }
        let plugin = |written: &String| {
            let manifest = MANIFESTS.iter().find_map(|file| read(written, file).ok());
            let manifest = manifest.and_then(|text| serde_json::from_str(&text).ok());
            let name =
                manifest.and_then(|json: serde_json::Value| Some(json["name"].as_str()?.into()));
            let name = name.unwrap_or_else(|| last_part(written).unwrap_or("plugin").into());
            Plugin { written: written.clone(), path: staged(root, written), name }
        };
        let instructions = subject.instructions.iter().map(|file| {
            read("", file).map_err(|error| not_loaded("instructions", file, &error.to_string()))
        });
        let instructions = instructions.collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            skills,
            plugins: subject.plugins.iter().map(plugin).collect(),
            instructions: (!instructions.is_empty()).then(|| instructions.join("\n\n")),
        })
    }

    pub fn may_have_skills(&self) -> bool {
        !self.skills.is_empty() || !self.plugins.is_empty()
    }
}

impl Skill {
    fn new(written: &str, root: &Path, text: &str, policy: &str) -> Self {
        let (front_matter, _) = front_matter(text).unwrap_or_default();
        let named = field(front_matter.lines(), "name").filter(|name| !name.contains('/'));
        let folder = last_part(written).or(named).unwrap_or("skill");
        let implicit = field(policy.lines().map(str::trim_start), "allow_implicit_invocation");
        Self {
            written: written.into(),
            path: staged(root, written),
            folder: folder.into(),
            name: named.unwrap_or(folder).into(),
            user_invocable: field(front_matter.lines(), "user-invocable") != Some("false"),
            implicit: implicit != Some("false"),
        }
    }
}

/// The agents accept front matter that is not valid YAML, so a YAML parser would refuse too much.
fn field<'a>(mut lines: impl Iterator<Item = &'a str>, key: &str) -> Option<&'a str> {
    let value = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    Some(value).filter(|value| !value.is_empty())
}

fn last_part(written: &str) -> Option<&str> {
    written.rsplit('/').next().filter(|part| !part.is_empty())
}

fn staged(root: &Path, written: &str) -> PathBuf {
    root.join(written).components().collect()
}

/// A small file, such as a `SKILL.md`, as the agents read it, with any byte-order mark. A step or
/// the agent could have put anything there, so it is empty unless it is a plain file.
pub fn read_small(path: &Path) -> String {
    String::from_utf8_lossy(&read_start(path, 1 << 18).unwrap_or_default()).into_owned()
}
