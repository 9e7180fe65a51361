//! Tests a plugin before it is trusted: it must load, and give the same answer twice.

use std::path::Path;
use std::sync::Arc;

use redfirst_core::diagnostic::{Diagnostic, Place, same_name};
use redfirst_core::evidence::Evidence;
use redfirst_core::suite::{Check, Key, Limits, Node, Value as Yaml};
use serde::Serialize;
use serde_json::Value;

use super::plugin::{Oracle, Plugin};
use super::prepared::PreparedOracle;
use super::sample::{NOTES, SampleEvidence};
use super::source::{PluginFile, PluginSource};

/// A label, and the evidence that it names.
pub type NamedEvidence = (String, Arc<dyn Evidence>);

#[derive(Debug, Serialize)]
pub struct Verification {
    pub file: String,
    pub sha256: String,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    pub attempts: Vec<VerifyAttempt>,
}

/// One oracle, with one set of arguments, on one piece of evidence.
#[derive(Debug, Serialize)]
pub struct VerifyAttempt {
    pub oracle: String,
    pub args: Value,
    pub evidence: String,
    pub outcome: Repeatability,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Repeatability {
    Same,
    /// No arguments were found that it accepts.
    Untried,
    Differs,
    /// It trapped, hit a limit or broke the protocol.
    Faulty,
}

/// Each oracle is called with the arguments of the `checks` that use it, or else with some made up
/// from its schema.
pub fn verify(
    file: &Path,
    shown: &str,
    limits: Limits,
    checks: &[&Check],
    stored: Vec<NamedEvidence>,
) -> Result<Verification, Diagnostic> {
    let plugin_file = PluginFile::new(file.to_owned(), shown.to_owned(), limits.plugin_bytes);
    let sha256 = plugin_file.sha256()?.to_owned();
    let plugin = Arc::new(Plugin::load(&PluginSource::File(plugin_file), limits)?);
    let prefix = file.file_stem().unwrap_or_default().to_string_lossy();
    let mut materials: Vec<NamedEvidence> = vec![("sample".into(), Arc::new(SampleEvidence))];
    materials.extend(stored);

    let mut attempts = Vec::new();
    for oracle in &plugin.oracles {
        let called = format!("{prefix}/{}", oracle.description.name);
        let mut uses: Vec<PreparedOracle> = Vec::new();
        for check in checks.iter().filter(|check| same_name(&check.oracle, &called)) {
            let prepared = prepare(&plugin, oracle, &called, &check.args).ok();
            uses.extend(prepared.filter(|new| uses.iter().all(|known| known.plan != new.plan)));
        }
        if uses.is_empty() {
            let args = plugin.schema(oracle)?.sample(NOTES);
            match prepare(&plugin, oracle, &called, &node(&args)) {
                Ok(prepared) => uses.push(prepared),
                Err((outcome, message)) => {
                    let (oracle, evidence) = (called.clone(), "none".into());
                    attempts.push(VerifyAttempt { oracle, args, evidence, outcome, message });
                }
            }
        }
        for prepared in &uses {
            attempts.extend(materials.iter().map(|material| attempt(prepared, &called, material)));
        }
    }
    let (imports, exports) = plugin.interfaces();
    Ok(Verification { file: shown.to_owned(), sha256, imports, exports, attempts })
}

fn prepare(
    plugin: &Arc<Plugin>,
    oracle: &Oracle,
    called: &str,
    args: &Node,
) -> Result<PreparedOracle, (Repeatability, String)> {
    let once = || PreparedOracle::new(plugin, oracle, called, args);
    match (once(), once()) {
        (Ok(first), Ok(second)) if first.plan == second.plan => Ok(first),
        (Err(first), Err(second)) if first == second => {
            let is_fault = first.remedy.as_deref() == Some(super::plugin::PLUGIN_FAULT);
            let outcome = if is_fault { Repeatability::Faulty } else { Repeatability::Untried };
            Err((outcome, first.message))
        }
        _ => Err((Repeatability::Differs, "`prepare` gave two different answers".into())),
    }
}

fn attempt(
    prepared: &PreparedOracle,
    called: &str,
    (label, evidence): &NamedEvidence,
) -> VerifyAttempt {
    let once = || {
        let call = prepared.call(Arc::clone(evidence));
        let answer = call.result?;
        let has_passed = answer.as_ref().is_ok_and(|finding| finding.passed);
        let damage = if has_passed { prepared.damage(Arc::clone(evidence))? } else { None };
        Ok((answer, call.reads, damage))
    };
    let (outcome, message) = match (once(), once()) {
        (Err(fault), _) | (_, Err(fault)) => (Repeatability::Faulty, fault),
        (Ok(first), Ok(second)) if first != second => {
            (Repeatability::Differs, format!("first {first:?}\nthen {second:?}"))
        }
        (Ok((answer, ..)), _) => match answer {
            Ok(found) if found.passed => (Repeatability::Same, format!("pass: {}", found.message)),
            Ok(found) => (Repeatability::Same, format!("fail: {}", found.message)),
            Err(why) => (Repeatability::Same, format!("cannot check: {why}")),
        },
    };
    let args = prepared.plan.args.clone().unwrap_or_default();
    VerifyAttempt { oracle: called.to_owned(), args, evidence: label.clone(), outcome, message }
}

fn node(json: &Value) -> Node {
    let key = |text: &String| Key { text: text.clone(), place: Place::default() };
    let value = match json {
        Value::String(text) => Yaml::Quoted(text.clone()),
        Value::Array(items) => Yaml::List(items.iter().map(node).collect()),
        Value::Object(entries) => {
            Yaml::Map(entries.iter().map(|(name, value)| (key(name), node(value))).collect())
        }
        scalar => Yaml::Plain(scalar.to_string()),
    };
    Node { value, place: Place::default() }
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::sync::atomic::{AtomicU32, Ordering};

    use redfirst_core::evidence::FileEntry;

    use super::*;

    /// A plugin is deterministic by itself, so this simulates a host that leaks changing state to
    /// it.
    #[derive(Default)]
    struct Drifting(AtomicU32);

    impl Evidence for Drifting {
        fn list_files(&self, _: &str, _: &str) -> io::Result<Option<Vec<FileEntry>>> {
            Ok(None)
        }
        fn read_file(&self, _: &str, _: &str) -> io::Result<Option<Vec<u8>>> {
            Ok(None)
        }
        fn changed_paths(&self, _: &str, _: &str) -> io::Result<Option<Vec<String>>> {
            Ok(None)
        }
        fn turn_count(&self) -> u32 {
            self.0.fetch_add(1, Ordering::Relaxed)
        }
        fn replies(&self, _: u32) -> Option<Vec<String>> {
            None
        }
        fn document(&self, _: &str) -> io::Result<Option<String>> {
            Ok(None)
        }
    }

    #[test]
    fn two_different_answers_are_noticed() {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/frozen/frozen.wasm");
        let stored: Vec<NamedEvidence> = vec![("drifting".into(), Arc::new(Drifting::default()))];
        let found = verify(&file, "frozen.wasm", Limits::default(), &[], stored).unwrap();
        let outcomes: Vec<_> = found.attempts.iter().map(|attempt| attempt.outcome).collect();
        assert_eq!(outcomes, [Repeatability::Same, Repeatability::Differs]);
    }
}
