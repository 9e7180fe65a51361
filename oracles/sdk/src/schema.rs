//! The JSON Schema of an oracle's arguments, in the plain form that a reference page can show.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

pub(crate) fn of<T: JsonSchema>(shorthand: Option<&str>) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    if schema.get("properties").is_none() && schema.get("type").is_some_and(|it| it == "object") {
        schema.insert("properties".into(), Value::Object(Default::default()));
    }
    if let Some(name) = shorthand {
        schema.insert("x-shorthand".into(), name.into());
    }
    tidy(&mut schema);
    schema.to_value()
}

fn tidy(schema: &mut Schema) {
    transform_subschemas(&mut tidy, schema);
    let Some(keywords) = schema.as_object_mut() else { return };

    // An optional argument is left out. `section:` with nothing after it is a mistake, and
    // reading it as "no section" would silently widen the check.
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        types.retain(|name| name != "null");
        if types.len() == 1 {
            keywords["type"] = types.remove(0);
        }
    }
    if let Some(Value::Array(choices)) = keywords.get("anyOf")
        && let [Value::Object(some), none] = choices.as_slice()
        && none["type"] == "null"
    {
        for (keyword, value) in some.clone() {
            keywords.entry(keyword).or_insert(value);
        }
        keywords.remove("anyOf");
    }

    if keywords.get("default").is_some_and(is_blank) {
        keywords.remove("default");
    }
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if keywords.contains_key("properties") {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
