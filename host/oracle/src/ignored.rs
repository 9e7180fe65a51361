//! Detects a check that would look only at files that `ignore` keeps out of the evidence.

/// Replaces a wildcard in an example path. No glob contains it, so only another wildcard can match
/// it.
const ANY: &str = "\u{1}";

/// The first of a plan's paths and globs that can match nothing but ignored files.
pub fn first_fully_ignored(paths: &[String], is_ignored: impl Fn(&str) -> bool) -> Option<&String> {
    paths.iter().find(|path| is_ignored(&example(path, false)) && is_ignored(&example(path, true)))
}

/// A path that the glob matches. The short one and the long one differ at every wildcard.
fn example(glob: &str, is_long: bool) -> String {
    let (folders, name) = match is_long {
        true => (format!("{ANY}/").repeat(8), ANY.repeat(64)),
        false => (String::new(), ANY.to_owned()),
    };
    let glob = glob.replace("**/", &folders).replace("**", &format!("{folders}*"));
    let (mut path, mut rest) = (String::new(), glob.as_str());
    while let Some((before, after)) = rest.split_once('[')
        && let Some((class, after)) = after.split_once(']')
    {
        let member = if is_long { class.chars().next_back() } else { class.chars().next() };
        path += before;
        match member {
            Some(member) if !class.starts_with('!') => path.push(member),
            _ => path += ANY,
        }
        rest = after;
    }
    (path + rest).replace('*', &name).replace('?', ANY)
}

#[cfg(test)]
mod tests {
    use super::first_fully_ignored;

    #[test]
    fn a_glob_is_ignored_only_if_all_that_it_matches_is() {
        for (ignore, inside, outside) in [
            ("*.log", "out.log", "docs/out.log"),
            ("*.log", "a*.log", "**/*.log"),
            ("**/*.log", "**/*.log", "*.lo?"),
            ("build", "build/**", "build*"),
            ("build/**", "build/**", "build"),
            ("?.log", "?.log", "*.log"),
            ("*.[ch]", "*.[ch]", "*.[co]"),
        ] {
            let ignore = redfirst_core::suite::globs(&[ignore.into()]).unwrap();
            let paths = [outside.to_owned(), inside.to_owned()];
            assert_eq!(first_fully_ignored(&paths, |path| ignore.is_match(path)), Some(&paths[1]));
        }
    }
}
