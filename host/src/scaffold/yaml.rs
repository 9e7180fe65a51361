//! Writes YAML that reads back as the same values.

use serde_json::Value as Json;

pub fn comment(text: &str) -> String {
    format!("# {}\n", text.replace(needs_escape, " "))
}

/// A map, in block style.
pub fn yaml_document(map: &Json) -> String {
    format!("{}\n", yaml(map, 0).trim_start())
}

/// What follows a `key:` or a `-`, for a value whose own lines start at `indent`.
fn yaml(value: &Json, indent: usize) -> String {
    let start = format!("\n{}", " ".repeat(indent));
    match value {
        Json::String(text) if suits_a_block(text) => {
            let line = |it: &str| if it.is_empty() { "\n".into() } else { format!("{start}{it}") };
            let lines: String = text.lines().map(line).collect();
            format!(" |{}{lines}", if text.ends_with('\n') { "" } else { "-" })
        }
        Json::String(text) => format!(" {}", yaml_text(text)),
        Json::Array(items) if !items.is_empty() => items
            .iter()
            .map(|item| format!("{start}- {}", yaml(item, indent + 2).trim_start()))
            .collect(),
        Json::Object(map) if !map.is_empty() => map
            .iter()
            .map(|(key, value)| format!("{start}{}:{}", yaml_text(key), yaml(value, indent + 2)))
            .collect(),
        other => format!(" {other}"),
    }
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn suits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && text.lines().all(|line| line == line.trim_end())
        && !text.contains(|c| c != '\n' && needs_escape(c))
}

/// The text on one line, with the least quoting that makes YAML read it as a string.
pub fn yaml_text(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_./?()".contains(c))
        && !["null", "true", "false", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
    if is_plain {
        return text.into();
    }
    if !text.contains(needs_escape) && text.contains(['\\', '"']) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        c if needs_escape(c) => format!("\\u{:04x}", c as u32),
        c => c.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use redfirst_core::diagnostic::Place;
    use redfirst_core::suite::{Limits, parse_yaml};
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_reads_back_the_same(text in "([a-c \n\n]{0,4}[-#:'\"\\\\\t\r{!|é“\u{a0}\u{85}\u{2028}\u{feff}\u{1b}😀]?){0,4}") {
            let written = yaml_document(&json!({"when": [text, {"inner": text}], "last": text}));
            let node = parse_yaml(&written, &Place::default(), &Limits::default()).unwrap();
            let items = node.get("when").unwrap().items();
            for read in [&items[0], items[1].get("inner").unwrap(), node.get("last").unwrap()] {
                prop_assert_eq!(read.scalar(), Some(&*text), "{}", written);
            }
        }
    }
}
