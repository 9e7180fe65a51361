//! The files that an instruction file brings in with `@path`.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};
use regex::regex;

use super::{decode, escape_path, read_prefix};

/// No agent's program follows a longer chain.
const MAX_DEPTH: usize = 5;
const MAX_BYTES: u64 = 1 << 22;

/// The paths from `root` of the files that `file` imports, at any depth. What is missing or outside
/// `root` is left out, since most words that start with `@` are no imports.
pub fn imported_files(root: &Path, file: &str) -> Vec<String> {
    let Ok(root) = root.canonicalize() else { return Vec::new() };
    let real = |path: &Path| {
        let real = root.join(path).canonicalize().ok().filter(|real| real.is_file())?;
        real.strip_prefix(&root).ok().map(PathBuf::from)
    };
    let mut found = Vec::new();
    let mut unread = VecDeque::from_iter(real(file.as_ref()).map(|path| (path, 1)));
    while let Some((importer, depth)) = unread.pop_front() {
        let text = decode(&read_prefix(&root.join(&importer), MAX_BYTES).unwrap_or_default()).0;
        for target in imports(&text).iter().filter_map(|target| beside(&importer, target)) {
            let name = escape_path(&target);
            if let Some(real) = real(&target).filter(|_| name != file && !found.contains(&name)) {
                found.push(name);
                unread.extend((depth < MAX_DEPTH).then_some((real, depth + 1)));
            }
        }
    }
    found
}

/// The target of each `@path` that is outside code.
fn imports(text: &str) -> Vec<String> {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let code = Parser::new(text).into_offset_iter().filter(|(event, _)| is_code(event));
    let code: Vec<_> = code.map(|(_, range)| range).collect();
    let words = regex!(r"(?:^|[\s*_\[])@((?:\\ |[^\s#*\]])+)").captures_iter(text);
    let words = words.filter_map(|found| found.get(1));
    let in_prose = words.filter(|word| !code.iter().any(|range| range.contains(&word.start())));
    in_prose.map(|word| word.as_str().replace("\\ ", " ")).collect()
}

/// None if the target is absolute, or climbs out of the root.
fn beside(file: &Path, target: &str) -> Option<PathBuf> {
    let mut path = file.parent()?.to_owned();
    for part in Path::new(target).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::files::Scratch;

    #[test]
    fn imports_are_followed_from_each_file_but_not_from_code_or_out_of_the_root() {
        let scratch = Scratch::new().unwrap();
        let root = scratch.path().join("project");
        fs::create_dir_all(root.join("team")).unwrap();
        let main = "Ask @dana or me@a.md. `see @a.md`\n\n```\n@a.md\n```\n\n\
                    - @../b\\ c.md#top\n- @../../outside.md @/etc/passwd @../team";
        for (file, text) in [
            ("team/main.md", main),
            ("team/a.md", ""),
            ("b c.md", "**@team/deep.md**"),
            ("team/deep.md", "@./main.md @deep.md"),
            ("../outside.md", ""),
        ] {
            fs::write(root.join(file), text).unwrap();
        }
        assert_eq!(imported_files(&root, "team/main.md"), ["b c.md", "team/deep.md"]);
    }
}
