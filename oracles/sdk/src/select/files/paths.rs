//! Paths, folders and globs.

use glob::MatchOptions;

use crate::evidence::is_within;
use crate::protocol::EMPTY_FOLDERS;
use crate::{Entry, Evidence, Finding};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
const MOST_ALTERNATIVES: usize = 256;
const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// `path` as seen from `folder`, without `.` and `..`. None if it leaves the root.
pub fn resolve_path(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// A path that the user gave as the argument `key`, in the form that snapshots use.
pub fn clean_path(key: &str, path: &str) -> Result<String, String> {
    if path.trim().is_empty() {
        return Err(format!("`{key}`: the path is empty; `.` means everything"));
    }
    let is_relative = !path.starts_with('/');
    match resolve_path("", path).filter(|_| is_relative) {
        None => Err(format!("`{key}`: {path} must be a relative path that stays inside the root")),
        Some(clean) if clean.split('/').any(|part| part == ".git") => {
            Err(format!("`{key}`: evidence never holds .git; use a `git` or `run` check"))
        }
        Some(clean) => Ok(clean),
    }
}

/// A path, folder or glob. To match a folder is to match all that is in it.
#[derive(Clone, Debug)]
pub struct Glob {
    /// Tried as a plain path too, so that `app/[id]/page.tsx` needs no escaping.
    text: String,
    patterns: Vec<glob::Pattern>,
}

impl Glob {
    pub fn new(key: &str, written: &str) -> Result<Self, String> {
        let text = clean_path(key, written)?;
        let bad = |problem: &str| format!("`{key}`: {written} is not a valid glob: {problem}");
        if text.starts_with('!') {
            return Err(bad("leave files out with `except`, or write [!] for the character"));
        }
        let mut patterns = Vec::new();
        if text.contains(WILDCARDS) {
            for alternative in expand_braces(&text).map_err(bad)? {
                patterns.push(glob::Pattern::new(&alternative).map_err(|error| bad(error.msg))?);
            }
        }
        Ok(Self { text, patterns })
    }

    pub fn name(&self) -> &str {
        if self.text.is_empty() { "." } else { &self.text }
    }

    pub fn is_literal(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        if is_within(&self.text, path) {
            return true;
        }
        if self.is_literal() || !is_within(self.root(), path) {
            return false;
        }
        let folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
        let mut candidates = [path].into_iter().chain(folders);
        candidates.any(|it| self.patterns.iter().any(|pattern| pattern.matches_with(it, OPTIONS)))
    }

    /// The entries that match. None if nothing is there, and empty only for an empty folder.
    pub fn list(&self, evidence: &dyn Evidence, at: &str) -> Option<Vec<Entry>> {
        let mut entries = evidence.list_files(at, self.root())?;
        if self.is_literal() {
            return Some(entries);
        }
        entries.retain(|entry| self.matches(&entry.path));
        (!entries.is_empty()).then_some(entries)
    }

    /// The folders with no file in them that this names or matches.
    pub fn empty_folders(&self, evidence: &dyn Evidence, at: &str) -> Vec<String> {
        let mut folders = vec![self.text.clone()];
        if !self.is_literal() {
            let json = evidence.document(&format!("{EMPTY_FOLDERS}{at}")).unwrap_or_default();
            folders = serde_json::from_str(&json).unwrap_or_default();
        }
        let is_empty =
            |folder: &str| evidence.list_files(at, folder).is_some_and(|it| it.is_empty());
        folders.retain(|folder| !folder.is_empty() && self.matches(folder) && is_empty(folder));
        folders
    }

    /// The failure of a check for which this found nothing.
    pub fn not_found(&self, at: &str) -> Finding {
        let name = crate::select::Moment::label(at, self.name());
        if self.is_literal() {
            Finding::fail(format!("{name} does not exist")).path(self.name())
        } else {
            Finding::fail(format!("no file matches {name}"))
        }
    }

    /// Made-up paths that match, different for each `number` as far as the glob allows.
    fn examples(&self, number: usize) -> Vec<String> {
        let name = format!("{}{number}", crate::select::MARK);
        let mut paths = Vec::new();
        for pattern in &self.patterns {
            let filled = fill_classes(pattern.as_str(), number).replace('?', "x");
            paths.push(filled.replace("**/", "").replace("**", "*").replace('*', &name));
            paths.push(filled.replace("**", "*").replace('*', &name));
        }
        if self.is_literal() && !self.text.is_empty() {
            paths.push(self.text.clone());
        }
        let parents = if paths.is_empty() { vec![String::new()] } else { paths.clone() };
        paths.extend(parents.iter().filter_map(|parent| resolve_path(parent, &name)));
        paths.retain(|path| self.matches(path));
        paths.dedup();
        paths
    }

    /// The deepest path that holds every match.
    fn root(&self) -> &str {
        match self.text.find(WILDCARDS) {
            None => &self.text,
            Some(wildcard) => &self.text[..self.text[..wildcard].rfind('/').unwrap_or(0)],
        }
    }
}

fn expand_braces(text: &str) -> Result<Vec<String>, &'static str> {
    let (mut pending, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = pending.pop() {
        let Some(open) = text.rfind('{') else {
            done.push(text);
            continue;
        };
        let (choices, rest) = text[open + 1..].split_once('}').ok_or("a { is never closed")?;
        pending.extend(choices.rsplit(',').map(|choice| [&text[..open], choice, rest].concat()));
        if pending.len() + done.len() > MOST_ALTERNATIVES {
            return Err("it has too many alternatives");
        }
    }
    Ok(done)
}

/// Replaces each `[...]` with a character that it matches.
fn fill_classes(mut pattern: &str, number: usize) -> String {
    let mut filled = String::new();
    while let Some(open) = pattern.find('[')
        && let Some(length) = pattern[open..].find(']')
    {
        let class = glob::Pattern::new(&pattern[open..=open + length]).unwrap_or_default();
        let members: Vec<_> =
            ('!'..='~').filter(|&it| it != '/' && class.matches(&it.to_string())).collect();
        filled += &pattern[..open];
        filled.extend(members.iter().cycle().nth(number));
        pattern = &pattern[open + length + 1..];
    }
    filled + pattern
}

/// Some globs, less some others.
#[derive(Clone, Debug)]
pub struct Globs {
    pub include: Vec<Glob>,
    except: Vec<Glob>,
}

impl Globs {
    /// `key` names the argument that `include` came from.
    pub fn new(key: &str, include: &[String], except: &[String]) -> Result<Self, String> {
        let parse = |key, globs: &[String]| -> Result<_, String> {
            globs.iter().map(|glob| Glob::new(key, glob)).collect()
        };
        Ok(Self { include: parse(key, include)?, except: parse("except", except)? })
    }

    pub fn name(&self) -> String {
        crate::select::wording::list(&self.include.iter().map(Glob::name).collect::<Vec<_>>())
    }

    /// For a plan's `paths`: each path, and each alternative of a glob.
    pub fn paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for glob in &self.include {
            let literal = if glob.text.is_empty() { "**" } else { &glob.text };
            paths.extend(glob.is_literal().then(|| literal.to_owned()));
            paths.extend(glob.patterns.iter().map(|pattern| pattern.as_str().to_owned()));
        }
        paths
    }

    /// As [`paths`](Self::paths), with all that is in each path that looks like a folder's.
    pub fn contents(&self) -> Vec<String> {
        let is_folder = |glob: &&Glob| {
            let name = glob.text.rsplit('/').next().unwrap_or_default();
            glob.is_literal() && !name.is_empty() && !name.trim_start_matches('.').contains('.')
        };
        let inside = self.include.iter().filter(is_folder).map(|glob| format!("{}/**", glob.text));
        self.paths().into_iter().chain(inside).collect()
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.except.iter().any(|glob| glob.matches(path))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.include.iter().any(|glob| glob.matches(path)) && !self.excludes(path)
    }

    /// The entries that match, sorted and each once; and the first glob that found nothing.
    pub fn list(&self, evidence: &dyn Evidence, at: &str) -> (Vec<Entry>, Option<&Glob>) {
        let (mut entries, mut missing) = (Vec::new(), None);
        for glob in &self.include {
            match glob.list(evidence, at) {
                Some(found) => entries.extend(found),
                None => missing = missing.or(Some(glob)),
            }
        }
        entries.retain(|entry| !self.excludes(&entry.path));
        if self.include.len() > 1 {
            entries.sort_unstable_by(|one, other| one.path.cmp(&other.path));
            entries.dedup();
        }
        (entries, missing)
    }

    /// Up to `count` made-up paths that match, where nothing is in the way of a new file.
    pub fn vacancies(&self, evidence: &dyn Evidence, at: &str, count: usize) -> Vec<String> {
        let is_vacant = |path: &str| {
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            evidence.list_files(at, path).is_none()
                && folders.all(|folder| evidence.read_file(at, folder).is_none())
        };
        let mut paths: Vec<String> = Vec::new();
        for number in 0..count + 10 {
            for path in self.include.iter().flat_map(|glob| glob.examples(number)) {
                if paths.len() == count {
                    return paths;
                }
                let clashes = paths.iter().any(|it| is_within(it, &path) || is_within(&path, it));
                if !clashes && !self.excludes(&path) && is_vacant(&path) {
                    paths.push(path);
                }
            }
        }
        paths
    }
}
