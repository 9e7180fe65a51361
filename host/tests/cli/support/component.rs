//! Components written in WAT, which can misbehave in ways that no SDK allows.

use serde_json::{Value, json};

/// A plugin with one oracle, `x`. Each field of instructions runs before that function answers.
pub struct Component {
    pub version: &'static str,
    /// Items of the component, such as imports.
    pub items: &'static str,
    /// Items of the core module.
    pub core_items: &'static str,
    pub schema: String,
    pub describe: &'static str,
    pub prepare: &'static str,
    pub check: &'static str,
    /// None leaves out the `planning` export.
    pub plan: Option<Value>,
}

impl Default for Component {
    fn default() -> Self {
        Self {
            version: "1.0.0",
            items: "",
            core_items: "",
            schema: json!({"type": "object"}).to_string(),
            describe: "",
            prepare: "",
            check: "",
            plan: None,
        }
    }
}

impl Component {
    /// Unless its instructions stop it, the check passes with its arguments as the message.
    pub fn wasm(&self) -> Vec<u8> {
        let Self { version, items, core_items, schema, describe, prepare, check, .. } = self;
        let plan = self.plan.as_ref().map(Value::to_string).unwrap_or_default();
        let bytes =
            |bytes: &[u8]| bytes.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>();
        let words = |words: &[usize]| {
            bytes(&words.iter().flat_map(|word| (*word as u32).to_le_bytes()).collect::<Vec<_>>())
        };
        let descriptions = words(&[8, 1, 128, 1, 128, 1, 1024, schema.len()]);
        let (planned, passed) = (words(&[0, 8192, plan.len()]), words(&[0, 1, 0, 0, 0, 0]));
        let (schema, plan) = (bytes(schema.as_bytes()), bytes(plan.as_bytes()));
        let lift = |name| {
            format!(
                r#"(canon lift (core func $i "{name}") (memory (core memory $i "memory")) (realloc (core func $i "realloc")))"#
            )
        };
        let (lift_describe, lift_prepare, lift_check) =
            (lift("describe"), lift("prepare"), lift("check"));
        let planning = match self.plan {
            Some(_) => {
                format!(r#"(export "redfirst:oracle/planning@{version}" (instance $planning))"#)
            }
            None => String::new(),
        };
        wat::parse_str(format!(
            r#"(component {items}
              (core module $m
                (memory (export "memory") 1)
                {core_items}
                (global $free (mut i32) (i32.const 16384))
                (data (i32.const 0) "{descriptions}")
                (data (i32.const 48) "{planned}")
                (data (i32.const 64) "{passed}")
                (data (i32.const 128) "x")
                (data (i32.const 1024) "{schema}")
                (data (i32.const 8192) "{plan}")
                (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                  (global.get $free)
                  (global.set $free (i32.add (global.get $free) (local.get 3))))
                (func (export "describe") (result i32) {describe} (i32.const 0))
                (func (export "prepare") (param i32 i32 i32 i32) (result i32) {prepare} (i32.const 48))
                (func (export "check") (param i32 i32 i32 i32) (result i32)
                  (i32.store (i32.const 72) (local.get 2))
                  (i32.store (i32.const 76) (local.get 3))
                  {check} (i32.const 64)))
              (core instance $i (instantiate $m))
              (type $description (record (field "name" string) (field "summary" string) (field "args-schema" string)))
              (type $finding (record (field "passed" bool) (field "message" string) (field "details" string)))
              (func $describe (result (list $description)) {lift_describe})
              (func $prepare (param "name" string) (param "args" string) (result (result string (error string))) {lift_prepare})
              (func $check (param "name" string) (param "args" string) (result (result $finding (error string))) {lift_check})
              (instance $checks
                (export "description" (type $description)) (export "finding" (type $finding))
                (export "describe" (func $describe)) (export "check" (func $check)))
              (instance $planning (export "prepare" (func $prepare)))
              (export "redfirst:oracle/checks@{version}" (instance $checks))
              {planning})"#
        ))
        .unwrap()
    }
}
