//! YAML to nodes, within limits, refusing whatever would silently change or drop what was typed.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use saphyr_parser::Event::{DocumentEnd, DocumentStart, StreamEnd, StreamStart};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};

use super::bans::Ban;
use super::text::FENCE_REMEDY;
use crate::diagnostic::{Diagnostic, Place, mistake};
use crate::suite::{Key, Limits, Node, Value};

const UNQUOTED_BRACES: &str =
    "YAML reads `{{` as the start of a map: put the value in quotes, as in \"{{today}}\"";

/// `start.line` is the number of lines in the file before this text. Empty text gives a blank node.
pub fn parse_yaml(text: &str, start: &Place, limits: &Limits) -> Result<Node, Diagnostic> {
    let text = &*without_surrogates(text);
    let place = |mark: &Marker| Place {
        file: start.file.clone(),
        line: start.line + mark.line() as u32,
        column: mark.col() as u32 + 1,
    };
    let mut size_check = SizeCheck { limits: *limits, ..SizeCheck::default() };
    let mut events = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| syntax_error(&error, text).at(&place(error.marker())))?;
        let place = place(&span.start);
        size_check.count(&event).map_err(|mistake| mistake.at(&place))?;
        if !matches!(event, StreamStart | StreamEnd | DocumentStart(_) | DocumentEnd) {
            events.push((event, place));
        }
    }
    let mut builder =
        Builder { events: events.into_iter(), aliased: size_check.aliased, ..Builder::default() };
    let mut document = Node { value: Value::Plain(String::new()), place: start.clone() };
    while let Some(node) = builder.next()? {
        if document.is_blank() {
            document = node;
        } else if !node.is_blank() {
            return Err(node.place.mistake(
                "a second YAML document starts here",
                "remove the `---` above it; list several scenarios under `cases:`",
            ));
        }
    }
    Ok(document)
}

/// JSON writes an emoji as two `\u` escapes, which the YAML parser refuses.
fn without_surrogates(text: &str) -> Cow<'_, str> {
    let has_escapes = text.contains("\\ud") || text.contains("\\uD");
    if !has_escapes || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return text.into();
    }
    let escape = regex::regex!(r"\\\\|(?i:\\ud[89ab]..\\ud[c-f]..)");
    escape.replace_all(text, |found: &regex::Captures| {
        let pair = serde_json::from_str(&format!("\"{}\"", &found[0])).ok();
        pair.filter(|pair| pair != "\\").unwrap_or_else(|| String::from(&found[0]))
    })
}

fn syntax_error(error: &ScanError, text: &str) -> Diagnostic {
    if error.info().contains("recursion limit") {
        return mistake!("the YAML nesting is too deep").remedy("flatten it");
    }
    let line = text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start().len()];
    let remedy = if indent.contains('\t') || error.info().contains("tab") {
        "indent with spaces: YAML does not allow a tab there"
    } else if line.starts_with("```") || text.starts_with("```") {
        FENCE_REMEDY
    } else if line.contains('\u{a0}') || text.contains(":\u{a0}") {
        "replace the no-break spaces with ordinary ones"
    } else if [": {{", "- {{", "[{{", ", {{"].iter().any(|start| line.contains(start)) {
        UNQUOTED_BRACES
    } else if line.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if error.info().contains("escape") {
        "put text that holds a backslash in 'single quotes'"
    } else {
        "check the indentation, and put quotes around text that holds `: ` or starts with a symbol"
    };
    mistake!("not valid YAML: {}", error.info()).remedy(remedy)
}

#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    depth: usize,
}

/// Checks the size and depth that the document would have with its aliases expanded, without
/// expanding them.
#[derive(Default)]
struct SizeCheck {
    limits: Limits,
    size: u64,
    /// Each open collection's anchor, the size before it, and its depth so far.
    open: Vec<(usize, Extent)>,
    anchors: HashMap<usize, Extent>,
    aliased: HashSet<usize>,
}

impl SizeCheck {
    fn count(&mut self, event: &Event) -> Result<(), Diagnostic> {
        let (anchor, extent) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push((*anchor, Extent { size: self.size, depth: 1 }));
                self.size += 1;
                (0, Extent { size: 0, depth: 0 })
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some((anchor, opened)) = self.open.pop() else { return Ok(()) };
                (anchor, Extent { size: self.size - opened.size, depth: opened.depth })
            }
            Event::Scalar(text, _, anchor, _) => {
                let size = text.len() as u64 + 1;
                self.size += size;
                (*anchor, Extent { size, depth: 0 })
            }
            Event::Alias(anchor) => {
                let Some(&extent) = self.anchors.get(anchor) else {
                    return Err(mistake!("this alias lies inside its own anchor"));
                };
                self.aliased.insert(*anchor);
                self.size = self.size.saturating_add(extent.size);
                (0, extent)
            }
            _ => return Ok(()),
        };
        if anchor > 0 {
            self.anchors.insert(anchor, extent);
        }
        if let Some((_, parent)) = self.open.last_mut() {
            parent.depth = parent.depth.max(extent.depth + 1);
        }
        let deepest = self.limits.yaml_depth;
        if self.open.len() + extent.depth > deepest {
            return Err(mistake!("the YAML nesting is deeper than the limit of {deepest}")
                .remedy("flatten it, or raise `yaml-depth` under `[limits]` in redfirst.toml"));
        }
        if self.size > self.limits.file_bytes {
            let most = self.limits.file_bytes;
            return Err(mistake!(
                "with each alias expanded, the file is larger than the limit of {most} bytes"
            )
            .remedy("use fewer aliases, or raise `file-bytes` under `[limits]` in redfirst.toml"));
        }
        Ok(())
    }
}

#[derive(Default)]
struct Builder<'a> {
    events: std::vec::IntoIter<(Event<'a>, Place)>,
    aliased: HashSet<usize>,
    anchors: HashMap<usize, Value>,
    /// The ban whose arguments are being read.
    ban: Option<Ban>,
}

impl Builder<'_> {
    /// None at the end of a collection or of the text.
    fn next(&mut self) -> Result<Option<Node>, Diagnostic> {
        let Some((event, place)) = self.events.next() else { return Ok(None) };
        let (value, anchor, tag) = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => {
                refuse_lookalikes(&text).map_err(|mistake| mistake.at(&place))?;
                (Value::Plain(text.into()), anchor, None)
            }
            Event::Scalar(text, style, anchor, tag) => {
                if let Some(ban) = self.ban {
                    ban.refuse_invisible_characters(&text, style)
                        .map_err(|mistake| mistake.at(&place))?;
                }
                (Value::Quoted(text.into()), anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => {
                let items =
                    std::iter::from_fn(|| self.next().transpose()).collect::<Result<_, _>>()?;
                (Value::List(items), anchor, tag)
            }
            Event::MappingStart(anchor, tag) => (self.map()?, anchor, tag),
            Event::Alias(anchor) => (self.anchors[&anchor].clone(), 0, None),
            _ => return Ok(None),
        };
        let is_redundant =
            |tag: &Tag| tag.is_yaml_core_schema() && matches!(&*tag.suffix, "str" | "seq" | "map");
        if tag.is_some_and(|tag| !is_redundant(&tag)) {
            return Err(mistake!("YAML reads the `!` before this value as a tag, and drops it")
                .at(&place)
                .remedy("put the whole value in quotes"));
        }
        if self.aliased.contains(&anchor) {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(Some(Node { value, place }))
    }

    fn map(&mut self) -> Result<Value, Diagnostic> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        let mut lines = HashMap::new();
        while let Some(key) = self.next()? {
            let outer = self.ban;
            self.ban = outer.or_else(|| Ban::under(key.scalar()?));
            let value = self.next()?;
            self.ban = outer;
            let Some(mut value) = value else { break };
            let Some(text) = key.scalar() else {
                return Err(mistake!("a key must be text").at(&key.place).remedy(UNQUOTED_BRACES));
            };
            if let Some(line) = lines.insert(text.to_owned(), key.place.line) {
                return Err(mistake!("duplicate key `{text}`: it is also on line {line}")
                    .at(&key.place)
                    .remedy("give it once; in a list, start each item with `- `"));
            }
            if value.is_blank() {
                value.place = key.place.clone();
            }
            if matches!(&key.value, Value::Plain(text) if text == "<<") {
                for source in value.items() {
                    let Value::Map(source) = &source.value else {
                        return Err(mistake!("`<<` merges a map, or a list of maps").at(&key.place));
                    };
                    merged.extend(source.iter().cloned());
                }
            } else {
                entries.push((Key { text: text.into(), place: key.place }, value));
            }
        }
        entries.extend(
            merged.into_iter().filter(|(key, _)| lines.insert(key.text.clone(), 0).is_none()),
        );
        Ok(Value::Map(entries))
    }
}

/// Word processors replace punctuation with lookalikes, which gives valid YAML with another
/// meaning: `not-contains: “oops”` would look for the quotation marks too, and never fail.
fn refuse_lookalikes(text: &str) -> Result<(), Diagnostic> {
    let quoted = [('“', '”'), ('‘', '’'), ('„', '“'), ('”', '”')].iter().any(|&(open, close)| {
        text.strip_prefix(open).is_some_and(|rest| rest.ends_with(close) || !rest.contains(close))
    });
    let (cause, remedy) = if quoted {
        (
            "curly quotes do not quote in YAML",
            "use straight quotes; if the curly ones are part of the text, put straight ones around them",
        )
    } else if text.starts_with('\u{a0}') || text.contains(":\u{a0}") || text.starts_with("-\u{a0}")
    {
        (
            "YAML does not read a no-break space as a space",
            "type an ordinary space, or put the text in quotes",
        )
    } else if ["– ", "— ", "• ", "− "].iter().any(|bullet| text.starts_with(bullet)) {
        (
            "this dash or bullet does not start a list item in YAML",
            "type a plain `-`, or put the text in quotes",
        )
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(cause).remedy(remedy))
}
