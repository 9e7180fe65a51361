//! What a plugin author gets from the trait and the macro.

use redfirst_oracle::testing::Memory;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Result, export_oracles};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Unit {
    Bytes,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct Small {
    /// The file
    /// to weigh.
    file_name: String,
    unit: Option<Unit>,
}

impl Oracle for Small {
    const NAME: &str = "small";
    const SUMMARY: &str = "The file is small.";
    const SHORTHAND: Option<&str> = Some("file-name");

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let Unit::Bytes = self.unit.as_ref().ok_or("no unit")?;
        let bytes = evidence.read_file("after", &self.file_name).ok_or(Finding::fail("gone"))?;
        Ok(Finding::new(bytes.len() < 3, "weighed"))
    }

    fn damage(&self, _: &dyn Evidence) -> Result<Vec<Damage>> {
        Ok(vec![Damage::new("grew", [Edit::write("after", "a", "large")])])
    }
}

export_oracles!(Small);

#[test]
fn the_schema_is_plain_and_closed() {
    let expected = json!({
        "type": "object",
        "properties": {
            "file-name": { "type": "string", "description": "The file to weigh." },
            "unit": { "type": "string", "enum": ["bytes"] },
        },
        "required": ["file-name"],
        "additionalProperties": false,
        "x-shorthand": "file-name",
    });
    assert_eq!((ORACLES[0].schema)(), expected);
}

#[test]
fn an_early_failure_is_a_finding_and_an_error_is_not() {
    let check = |args| Memory::new().check(&ORACLES[0], &args);
    assert_eq!(check(json!({ "file-name": "a", "unit": "bytes" })), Ok(Finding::fail("gone")));
    assert_eq!(check(json!({ "file-name": "a" })), Err("no unit".into()));
    assert_eq!(check(json!({})), Err("missing field `file-name`".into()));
    assert!(check(json!({ "file-name": "a", "unti": "bytes" })).unwrap_err().contains("unti"));
}

#[test]
fn damage_counts_only_if_the_check_notices() {
    let evidence = Memory::new().fixture("a", "x").fixture("b", "x");
    let small = |name: &str| Small { file_name: name.into(), unit: Some(Unit::Bytes) };
    assert!(evidence.goes_red(&small("a")));
    assert!(!evidence.goes_red(&small("b")));
}
