//! JSON Schema, drafts 4 to 2020-12, within one file.
//!
//! The validator crates bring URL and IDNA tables and want a source of randomness, and every
//! `json` check would pay to compile them. A keyword that is misspelt or not implemented here is
//! refused, so that it cannot pass unchecked.

use std::collections::BTreeMap;

use redfirst_oracle::select::Pattern;
use serde_json::Value;

use crate::keywords;
use crate::values::{same, show};

const DEEPEST: usize = 200;
const TYPES: [&str; 7] = ["null", "boolean", "object", "array", "number", "integer", "string"];

pub struct Schema {
    root: Value,
    patterns: BTreeMap<String, Pattern>,
}

/// The first way in which a value breaks a schema.
pub struct Breach {
    /// A JSON pointer into the value.
    pub pointer: String,
    pub problem: String,
}

enum Halt {
    Breach(Breach),
    Endless,
}

type Verdict = Result<(), Halt>;

fn require(holds: bool, problem: impl FnOnce() -> String) -> Verdict {
    if holds {
        Ok(())
    } else {
        Err(Halt::Breach(Breach { pointer: String::new(), problem: problem() }))
    }
}

fn below(key: impl std::fmt::Display, mut verdict: Verdict) -> Verdict {
    if let Err(Halt::Breach(breach)) = &mut verdict {
        breach.pointer = format!("/{key}{}", breach.pointer);
    }
    verdict
}

fn count_fitting(mut verdicts: impl Iterator<Item = Verdict>) -> Result<usize, Halt> {
    verdicts.try_fold(0, |count, verdict| match verdict {
        Err(Halt::Endless) => Err(Halt::Endless),
        verdict => Ok(count + usize::from(verdict.is_ok())),
    })
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

impl Schema {
    pub fn new(root: Value) -> Result<Self, String> {
        let mut schema = Self { root: root.clone(), patterns: BTreeMap::new() };
        let (mut pending, mut followed) = (vec![&root], Vec::new());
        let mut unknown = Vec::new();
        while let Some(part) = pending.pop() {
            if !part.is_object() && !part.is_boolean() {
                return Err(format!("{} is not a schema", show(part)));
            }
            for (keyword, argument) in fields(part) {
                if keyword == "$id" && !std::ptr::eq(part, &root) {
                    return Err("`$id` is supported only at the top of a schema".into());
                }
                pending.extend(schema.admit(keyword, argument)?);
                unknown.extend(Some(keyword).filter(|it| !keywords::is_known(it)));
                if keyword == "$ref" && !followed.contains(&argument) {
                    followed.push(argument);
                    let lost = || format!("`$ref` {argument} is not a pointer into this schema");
                    pending.push(target(&root, argument).ok_or_else(lost)?);
                }
            }
        }
        // Any word may hold the schemas that a `$ref` points at, as OpenAPI's `components` does.
        let steps = || followed.iter().filter_map(|it| it.as_str()).flat_map(|it| it.split('/'));
        match unknown.into_iter().find(|keyword| !steps().any(|step| step == *keyword)) {
            Some(keyword) => Err(keywords::refusal(keyword)),
            None => Ok(schema),
        }
    }

    /// Checks one keyword's argument, and returns the schemas in it.
    fn admit<'a>(&mut self, keyword: &str, argument: &'a Value) -> Result<Vec<&'a Value>, String> {
        let is_names =
            |value: &Value| value.as_array().is_some_and(|it| it.iter().all(Value::is_string));
        let values = || fields(argument).map(|(_, value)| value);
        let mut inner = Vec::new();
        let is_sound = match keyword {
            "not"
            | "if"
            | "then"
            | "else"
            | "contains"
            | "propertyNames"
            | "additionalItems"
            | "additionalProperties" => {
                inner.push(argument);
                true
            }
            "items" | "prefixItems" | "allOf" | "anyOf" | "oneOf" => {
                inner.extend(items(argument));
                keyword == "items" || argument.is_array()
            }
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" => {
                inner.extend(values().filter(|it| keyword != "dependencies" || !is_names(it)));
                argument.is_object()
            }
            "dependentRequired" => argument.is_object() && values().all(is_names),
            "type" => items(argument).iter().all(|name| TYPES.iter().any(|known| name == known)),
            "required" => is_names(argument),
            "enum" => argument.is_array(),
            "pattern" => argument.is_string(),
            "uniqueItems" => argument.is_boolean(),
            "minimum" | "maximum" => argument.is_number(),
            "exclusiveMinimum" | "exclusiveMaximum" => {
                argument.is_number() || argument.is_boolean()
            }
            "multipleOf" => argument.as_f64().is_some_and(|step| step > 0.0),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => argument.is_u64(),
            "unevaluatedProperties" | "unevaluatedItems" | "$dynamicRef" | "$recursiveRef" => {
                return Err(format!("`{keyword}` is not supported"));
            }
            _ => true,
        };
        let patterns = match keyword {
            "pattern" => argument.as_str().into_iter().collect(),
            "patternProperties" => fields(argument).map(|(key, _)| key.as_str()).collect(),
            _ => Vec::new(),
        };
        for pattern in patterns {
            // In a schema, `^` and `$` are the ends of the string.
            let regex = Pattern::regex(keyword, &format!("(?-m){pattern}"), Default::default())?;
            self.patterns.insert(pattern.to_owned(), regex);
        }
        is_sound.then_some(inner).ok_or_else(|| format!("`{keyword}` cannot be {}", show(argument)))
    }

    pub fn breach(&self, value: &Value) -> Result<Option<Breach>, String> {
        match self.apply(&self.root, value, 0) {
            Ok(()) => Ok(None),
            Err(Halt::Breach(breach)) => Ok(Some(breach)),
            Err(Halt::Endless) => Err("the schema's references never end".into()),
        }
    }

    fn apply(&self, schema: &Value, value: &Value, depth: usize) -> Verdict {
        // A keyword that is not there asks for nothing.
        if schema.is_null() {
            return Ok(());
        }
        if depth > DEEPEST {
            return Err(Halt::Endless);
        }
        require(*schema != false, || "is not allowed".into())?;
        self.apply_to_any(schema, value, depth + 1)?;
        match value {
            Value::Number(number) => apply_to_number(schema, number.as_f64().unwrap_or_default()),
            Value::String(text) => {
                bound(schema, "Length", text.chars().count())?;
                let pattern = schema["pattern"].as_str();
                require(pattern.is_none_or(|it| self.patterns[it].is_match(text)), || {
                    format!("is {}, which does not match {}", show(value), schema["pattern"])
                })
            }
            Value::Array(items) => self.apply_to_array(schema, items, depth + 1),
            Value::Object(_) => self.apply_to_object(schema, value, depth + 1),
            Value::Null | Value::Bool(_) => Ok(()),
        }
    }

    fn apply_to_any(&self, schema: &Value, value: &Value, depth: usize) -> Verdict {
        for (keyword, argument) in fields(schema) {
            let apply = |schema| self.apply(schema, value, depth);
            let fitting = || count_fitting(items(argument).iter().map(apply));
            let holds = match keyword.as_str() {
                "type" => items(argument).iter().any(|name| has_type(value, name)),
                "enum" => items(argument).iter().any(|choice| same(choice, value)),
                "const" => same(argument, value),
                "anyOf" => fitting()? > 0,
                "oneOf" => fitting()? == 1,
                "not" => fitting()? == 0,
                "allOf" => items(argument).iter().try_for_each(apply).map(|()| true)?,
                "$ref" => target(&self.root, argument).map_or(Ok(()), apply).map(|()| true)?,
                "if" => {
                    apply(&schema[if fitting()? == 1 { "then" } else { "else" }]).map(|()| true)?
                }
                _ => true,
            };
            require(holds, || {
                format!("is {}, against `{keyword}`: {}", show(value), show(argument))
            })?;
        }
        Ok(())
    }

    fn apply_to_array(&self, schema: &Value, values: &[Value], depth: usize) -> Verdict {
        bound(schema, "Items", values.len())?;
        let (leading, rest) = match &schema["items"] {
            leading @ Value::Array(_) => (leading, &schema["additionalItems"]),
            rest => (&schema["prefixItems"], rest),
        };
        for (index, value) in values.iter().enumerate() {
            below(index, self.apply(leading.get(index).unwrap_or(rest), value, depth))?;
            let is_repeat =
                schema["uniqueItems"] == true && values[..index].iter().any(|it| same(it, value));
            below(index, require(!is_repeat, || format!("repeats {}", show(value))))?;
        }
        let Some(wanted) = schema.get("contains") else { return Ok(()) };
        let count = count_fitting(values.iter().map(|it| self.apply(wanted, it, depth)))?;
        require(count > 0 || schema["minContains"] == 0, || {
            "has no item that fits `contains`".into()
        })?;
        bound(schema, "Contains", count)
    }

    fn apply_to_object(&self, schema: &Value, whole: &Value, depth: usize) -> Verdict {
        bound(schema, "Properties", fields(whole).count())?;
        let has_all = |names: &Value| {
            let mut names = items(names).iter().filter_map(Value::as_str);
            names.try_for_each(|it| require(whole.get(it).is_some(), || format!("lacks \"{it}\"")))
        };
        has_all(&schema["required"])?;
        for (key, value) in fields(whole) {
            let by_pattern =
                fields(&schema["patternProperties"]).filter(|it| self.patterns[it.0].is_match(key));
            let mut rules: Vec<_> =
                by_pattern.map(|it| it.1).chain(schema["properties"].get(key)).collect();
            if rules.is_empty() {
                rules.push(&schema["additionalProperties"]);
            }
            below(key, rules.into_iter().try_for_each(|rule| self.apply(rule, value, depth)))?;
            below(key, self.apply(&schema["propertyNames"], &key.as_str().into(), depth))?;
            for keyword in ["dependentRequired", "dependentSchemas", "dependencies"] {
                match &schema[keyword][key] {
                    names @ Value::Array(_) => has_all(names)?,
                    rule => self.apply(rule, whole, depth)?,
                }
            }
        }
        Ok(())
    }
}

fn target<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(reference.as_str()?.strip_prefix('#')?)
}

fn has_type(value: &Value, name: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
        Value::Number(number) => {
            name == "number"
                || name == "integer" && number.as_f64().is_some_and(|it| it.fract() == 0.0)
        }
    }
}

/// Applies a pair of keywords such as `minItems` and `maxItems`.
fn bound(schema: &Value, what: &str, count: usize) -> Verdict {
    for (keyword, limit) in fields(schema) {
        let holds = match (keyword.strip_suffix(what), limit.as_u64()) {
            (Some("min"), Some(least)) => count as u64 >= least,
            (Some("max"), Some(most)) => count as u64 <= most,
            _ => true,
        };
        require(holds, || format!("has a size of {count}, against `{keyword}`: {limit}"))?;
    }
    Ok(())
}

fn apply_to_number(schema: &Value, number: f64) -> Verdict {
    for (keyword, limit) in fields(schema).filter_map(|(key, it)| Some((key, it.as_f64()?))) {
        let holds = match keyword.as_str() {
            "minimum" => number > limit || number == limit && schema["exclusiveMinimum"] != true,
            "maximum" => number < limit || number == limit && schema["exclusiveMaximum"] != true,
            "exclusiveMinimum" => number > limit,
            "exclusiveMaximum" => number < limit,
            // 0.3 is a multiple of 0.1, though not in binary.
            "multipleOf" => (number / limit - (number / limit).round()).abs() < 1e-9,
            _ => true,
        };
        require(holds, || format!("is {number}, against `{keyword}`: {limit}"))?;
    }
    Ok(())
}
