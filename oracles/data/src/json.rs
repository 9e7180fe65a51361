//! `json`.

use redfirst_oracle::select::wording::{clip, plural};
use redfirst_oracle::select::{
    Ban, Counts, Dialect, Excerpt, MARK, Pattern, Reading, Selection, Visible, clean_path,
};
use redfirst_oracle::{Damage, Evidence, Finding, Oracle, Plan, Result, Stop, Trait};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use serde_json_path::JsonPath;

use crate::formats::{Document, Format};
use crate::mutations::{changed, mistyped, multiplied, planted, scrambled, without};
use crate::query::{is_singular, misfit, parse};
use crate::schema::Schema;
use crate::values::{self, fitted, same, show};

#[derive(Deserialize, JsonSchema)]
pub struct Json {
    /// A JSONPath (RFC 9535), such as `$.plugins[*].name`. The default is the whole document.
    query: Option<String>,
    /// Each value found equals this. With a count, only such values are counted.
    #[serde(default, deserialize_with = "even_null")]
    #[schemars(extend("x-as-typed" = true))]
    equals: Option<Value>,
    /// Each value found matches this regex, where `^` and `$` are the ends of the value. With a count, only such values are counted.
    matches: Option<String>,
    #[serde(flatten)]
    counts: Counts,
    /// Each value found fits this JSON Schema: a file in the project, or the schema itself.
    schema: Option<Value>,
    /// The default goes by the file's extension: front matter for Markdown, and JSON if unknown.
    format: Option<Format>,
    #[serde(flatten)]
    selection: Selection,
}

/// `equals: null` is a value to compare with, not a missing argument.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// The arguments, compiled.
struct Test<'a> {
    args: &'a Json,
    query: String,
    path: JsonPath,
    regex: Option<Pattern>,
    schema: Option<Schema>,
}

impl Json {
    /// `evidence` is needed only to read a schema from a file.
    fn compile(&self, evidence: Option<&dyn Evidence>) -> Result<Test<'_>, String> {
        let query = match self.query.as_deref().map_or("$", str::trim) {
            "" => return Err("`query`: it is empty".into()),
            query if query.starts_with('$') => query.to_owned(),
            query if query.starts_with(['.', '[']) => format!("${query}"),
            query => format!("$.{query}"),
        };
        let path = parse(&query)
            .map_err(|error| format!("`query`: {query} is not a valid JSONPath: {error}"))?;
        let regex = self.matches.as_ref();
        let regex =
            regex.map(|it| Pattern::regex_in(Dialect::Value, "matches", it, self.selection.case));
        let schema = match (&self.schema, evidence) {
            (Some(Value::String(file)), Some(evidence)) => Some(read_schema(evidence, file)?),
            (None | Some(Value::String(_)), _) => None,
            (Some(inline), _) => Some(inline.clone()),
        };
        let schema = schema.map(Schema::new).transpose().map_err(|it| format!("`schema`: {it}"))?;
        Ok(Test { args: self, query, path, regex: regex.transpose()?, schema })
    }

    fn documents<'a>(&self, excerpts: &'a [Excerpt]) -> Result<Vec<Document<'a>>> {
        let read = |excerpt: &'a Excerpt| {
            let by_name = excerpt.path().and_then(Format::of_path);
            let by_name =
                by_name.filter(|&it| it != Format::FrontMatter || !self.selection.is_partial());
            Document::read(excerpt, self.format.or(by_name))
        };
        excerpts.iter().map(read).collect()
    }
}

/// YAML with nothing in it reads as null, which most schemas accept.
fn is_blank(document: &Document) -> bool {
    document.value.is_null() && document.excerpt.text().trim() != "null"
}

fn read_schema(evidence: &dyn Evidence, file: &str) -> Result<Value, String> {
    let text = evidence.read_text("project", &clean_path("schema", file)?);
    let text = text.ok_or_else(|| format!("{file} is not a file"))?;
    let parsed =
        Format::of_path(file).unwrap_or(Format::Json).parse(text.trim_start_matches('\u{feff}'));
    parsed.map_err(|malformed| format!("{file} cannot be read: {}", malformed.problem))
}

impl Test<'_> {
    /// Each value that the query finds, with its JSON pointer.
    fn locate<'v>(&self, document: &'v Value) -> Vec<(String, &'v Value)> {
        let found = self.path.query_located(document).into_iter();
        found.map(|it| (it.location().to_json_pointer(), it.node())).collect()
    }

    /// As [`locate`](Self::locate). But to count one array would always give 1, so a count on a
    /// query that names an array is about its items.
    fn find<'v>(&self, document: &'v Value) -> Vec<(String, &'v Value)> {
        let found = self.locate(document);
        let counts_items = self.args.counts.are_given()
            && is_singular(&self.query)
            && !self.args.equals.as_ref().is_some_and(Value::is_array);
        match found.as_slice() {
            [(pointer, Value::Array(items))] if counts_items => items
                .iter()
                .enumerate()
                .map(|(index, it)| (format!("{pointer}/{index}"), it))
                .collect(),
            _ => found,
        }
    }

    /// `equals`, to be compared with this value.
    fn wanted(&self, value: &Value) -> Option<Value> {
        Some(fitted(self.args.equals.as_ref()?, value, self.args.selection.case))
    }

    /// How a value falls short of `equals` or `matches`, if it does.
    fn shortfall(&self, value: &Value) -> Option<String> {
        let unequal = self.wanted(value).filter(|wanted| !same(wanted, value));
        let unmatched = self.regex.as_ref().filter(|regex| {
            // A block of YAML ends in a newline that nobody thinks of as part of it.
            let text = values::text(value);
            !regex.is_match(&text) && !text.strip_suffix('\n').is_some_and(|it| regex.is_match(it))
        });
        (unequal.map(|wanted| format!("not {}", show(&wanted)))).or_else(|| {
            unmatched.map(|regex| format!("which does not match /{}/", regex.written()))
        })
    }

    /// The pointers of the values that count, in one document.
    fn tally(&self, document: &Document) -> Result<Vec<String>> {
        let (found, is_counting) = (self.find(&document.value), self.args.counts.are_given());
        let fail = |pointer: &str, problem: &str| {
            let place = if pointer.is_empty() { "the document" } else { pointer };
            document.excerpt.fail_at(document.offset(pointer), &format!("fails: {place} {problem}"))
        };
        if !is_counting && is_blank(document) {
            return Err(document.excerpt.fail("holds no data").into());
        }
        if found.is_empty() && !is_counting {
            return Err(document.excerpt.fail(&format!("has nothing at {}", self.query)).into());
        }
        let is_whole_list = !is_counting && !is_singular(&self.query) && {
            let all = found.iter().map(|it| it.1.clone()).collect();
            self.wanted(&all).is_some_and(|wanted| same(&wanted, &all))
        };
        if let Some(schema) = &self.schema {
            for (pointer, value) in self.locate(&document.value) {
                if let Some(breach) = schema.breach(value)? {
                    return Err(fail(&(pointer + &breach.pointer), &breach.problem).into());
                }
            }
        }
        let mut counted = Vec::new();
        for (pointer, value) in found {
            match self.shortfall(value).filter(|_| !is_whole_list) {
                None => counted.push(pointer),
                Some(_) if is_counting => {}
                Some(problem) => {
                    let finding = fail(&pointer, &format!("is {}, {problem}", show(value)));
                    return Err(Stop::from(match self.wanted(value) {
                        Some(wanted) => finding.diff(
                            clip(&format!("{wanted:#}"), 600),
                            clip(&format!("{value:#}"), 600),
                        ),
                        None => finding,
                    }));
                }
            }
        }
        Ok(counted)
    }

    fn judge(&self, documents: &[Document], name: &str) -> Result<Finding> {
        let mut counted = Vec::new();
        for document in documents {
            counted.extend(self.tally(document)?.into_iter().map(|pointer| (document, pointer)));
        }
        let (counts, values) = (self.args.counts, plural(counted.len(), "value"));
        let such = self.wanted(&Value::Null).map(|it| format!(" equal to {}", show(&it)));
        let such = such.or_else(|| Some(format!(" matching /{}/", self.args.matches.as_ref()?)));
        let tally = format!("{} finds {values}{} in {name}", self.query, such.unwrap_or_default());
        if counts.allow(counted.len()) {
            self.require_ground(documents, name)?;
            self.require_few_alike(documents, counted.len(), &tally)?;
            return Ok(Finding::pass(tally));
        }
        let message = format!("{tally}; expected {counts}");
        Ok(match counts.most().and_then(|most| counted.get(most)) {
            Some((document, pointer)) => Finding {
                message: format!(
                    "{message}. One too many: {pointer} in {}",
                    document.excerpt.name()
                ),
                ..document.excerpt.fail_at(document.offset(pointer), "").lasting(true)
            },
            None => Finding { message, ..documents[0].excerpt.fail("") },
        })
    }

    /// To find nothing means something only where something could have been found.
    fn require_ground(&self, documents: &[Document], name: &str) -> Result<()> {
        let values: Vec<_> = documents.iter().map(|it| &it.value).collect();
        let message = if documents.iter().all(is_blank) {
            format!("there is no data in {name}")
        } else if let Some(cause) = misfit(&self.query, &values) {
            format!("{} could find nothing in {name}: {cause}", self.query)
        } else {
            return Ok(());
        };
        Err(Finding { message, ..documents[0].excerpt.fail("") }.into())
    }

    /// A ceiling also counts the texts that only read like what it limits.
    fn require_few_alike(&self, documents: &[Document], exact: usize, tally: &str) -> Result<()> {
        let Some(most) = self.args.counts.most() else { return Ok(()) };
        let wanted = self.args.equals.as_ref().and_then(Value::as_str);
        let wanted =
            wanted.and_then(|it| Pattern::literal("equals", it, self.args.selection.case).ok());
        if wanted.is_none() && (self.regex.is_none() || self.args.equals.is_some()) {
            return Ok(());
        }
        let (wanted, regex) = (wanted.as_ref().map(Ban::new), self.regex.as_ref().map(Ban::new));
        let reads_alike = |value: &Value| {
            let Some(text) = value.as_str().map(Visible::of) else { return false };
            let is_whole =
                |ban: &Ban| ban.loose().matches(text.text()).next() == Some(0..text.text().len());
            self.shortfall(value).is_some()
                && wanted.as_ref().is_none_or(is_whole)
                && regex.as_ref().is_none_or(|ban| ban.first(&text).is_some())
        };
        let found = documents.iter().flat_map(|document| {
            self.find(&document.value)
                .into_iter()
                .map(move |(pointer, value)| (document, pointer, value))
        });
        let Some((document, pointer, _)) = found.filter(|it| reads_alike(it.2)).nth(most - exact)
        else {
            return Ok(());
        };
        let message = format!("{tally}, and {pointer} is one too many{}", Ban::REMARK);
        let excess = document.excerpt.fail_at(document.offset(&pointer), "").lasting(true);
        Err(Finding { message, ..excess }.into())
    }

    /// Changed forms of one document, each with what was done to it.
    fn mutations(&self, document: &Value, more: Option<usize>) -> Vec<(&'static str, Value)> {
        let pointers: Vec<_> = self.find(document).into_iter().map(|it| it.0).collect();
        let mut forms = vec![
            ("changed the values inside", changed(document, &pointers, &scrambled)),
            ("changed the type of", changed(document, &pointers, &mistyped)),
            ("emptied", changed(document, &pointers, &|_| json!({}))),
            ("removed", without(document, &pointers)),
        ];
        if let Some(more) = more {
            let example =
                self.regex.as_ref().and_then(|regex| regex.examples().pop()).map(Value::from);
            let leaf = self.wanted(&Value::Null).or(example).unwrap_or(MARK.into());
            let seeded = planted(document, &self.query, &leaf);
            let listed = planted(document, &format!("{}[*]", self.query), &leaf);
            for grown in [document, &seeded, &listed] {
                let first = self.find(grown).into_iter().find(|it| self.shortfall(it.1).is_none());
                let copies = first.map(|(pointer, _)| multiplied(grown, &pointer, more));
                forms.extend(copies.into_iter().flatten().map(|form| ("added more of", form)));
            }
            forms.push(("added a value at", seeded));
        }
        forms
    }

    /// A query can be too intricate to satisfy on purpose, so only damage that works is proposed.
    /// The check is then unexercised, which is no false alarm.
    fn propose(&self, evidence: &dyn Evidence, documents: &[Document]) -> Result<Vec<Damage>> {
        let (args, first) = (self.args, &documents[0]);
        let only_parses = self.query == "$"
            && args.equals.is_none()
            && args.schema.is_none()
            && self.regex.is_none();
        if only_parses && args.counts.least() > 0 {
            let summary = format!("broke the syntax of {}", first.excerpt.name());
            return Ok(vec![Damage::new(summary, first.overwrite(evidence, "{\"a\": [\n"))]);
        }
        let total: Result<usize> = documents.iter().map(|it| Ok(self.tally(it)?.len())).sum();
        let more = args.counts.excess(total?);
        let is_vacuous =
            args.counts.least() == 0 && args.counts.most().is_none() && args.schema.is_none();
        let forms: Vec<_> = documents.iter().map(|it| self.mutations(&it.value, more)).collect();
        let mut damage = Vec::new();
        for (action, _) in &forms[0] {
            let index = damage.len();
            let (mut mutated, mut edits) = (documents.to_vec(), Vec::new());
            for (document, forms) in mutated.iter_mut().zip(&forms) {
                let Some((_, form)) = forms.get(index) else { continue };
                let Some(rewritten) = document.rewrite(evidence, form) else { continue };
                document.value = form.clone();
                edits.extend(rewritten);
            }
            let works = Stop::settle(self.judge(&mutated, "")).is_ok_and(|it| !it.passed);
            let summary = format!("{action} {} in {}", self.query, first.excerpt.name());
            damage.push((works || is_vacuous).then(|| Damage::new(summary, edits)));
        }
        Ok(damage.into_iter().flatten().collect())
    }
}

impl Oracle for Json {
    const NAME: &str = "json";
    const SUMMARY: &str =
        "A JSONPath query on JSON, YAML, TOML or front matter finds what it should.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        self.compile(None)?;
        self.counts.validate()?;
        let mut plan = self.selection.plan()?;
        match &self.schema {
            Some(Value::String(file)) => plan.project_files.push(clean_path("schema", file)?),
            Some(inline) if inline.as_object().is_none_or(|it| it.is_empty()) => {
                return Err("`schema`: give a file, or a schema with something in it".into());
            }
            _ => {}
        }
        Ok(if self.counts.most() == Some(0) { plan.with(Trait::Absence) } else { plan })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let test = self.compile(Some(evidence))?;
        self.selection.check_ceiling(evidence, &|at| {
            let excerpts = &self.selection.read(evidence, at, Reading::Clean)?;
            test.judge(&self.documents(excerpts)?, &self.selection.name(excerpts))
        })
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let test = self.compile(Some(evidence))?;
        let propose = |excerpts: &[Excerpt]| test.propose(evidence, &self.documents(excerpts)?);
        self.selection.damage(evidence, Reading::Clean, &propose)
    }
}
