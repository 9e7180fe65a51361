//! The glue between the WIT and [`Export`]. Only `export_oracles!` has a use for it.

use exports::redfirst::oracle::{checks, planning, proof};
use redfirst::oracle::evidence as host;

use crate::protocol::Details;
use crate::{Entry, Evidence, Export, FileKind};

wit_bindgen::generate!({ path: "wit", world: "full-oracle", pub_export_macro: true });

pub trait Exports {
    const ALL: &[Export];
}

fn find<T: Exports>(name: &str) -> Result<&'static Export, String> {
    T::ALL.iter().find(|one| one.name == name).ok_or_else(|| format!("no oracle is named {name}"))
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("the protocol's types are JSON")
}

impl<T: Exports> checks::Guest for T {
    fn describe() -> Vec<checks::Description> {
        let describe = |oracle: &Export| checks::Description {
            name: oracle.name.to_owned(),
            summary: oracle.summary.to_owned(),
            args_schema: json(&(oracle.schema)()),
        };
        T::ALL.iter().map(describe).collect()
    }

    fn check(name: String, args: String) -> Result<checks::Finding, String> {
        let finding = (find::<T>(&name)?.check)(&args, &Host)?;
        let has_details = finding.details != Details::default();
        let details = if has_details { json(&finding.details) } else { String::new() };
        Ok(checks::Finding { passed: finding.passed, message: finding.message, details })
    }
}

impl<T: Exports> planning::Guest for T {
    fn prepare(name: String, args: String) -> Result<String, String> {
        (find::<T>(&name)?.prepare)(&args).map(|plan| json(&plan))
    }
}

impl<T: Exports> proof::Guest for T {
    fn damage(name: String, args: String) -> Vec<String> {
        let proposed = find::<T>(&name).map(|oracle| (oracle.damage)(&args, &Host));
        proposed.unwrap_or_default().iter().map(json).collect()
    }
}

struct Host;

impl Evidence for Host {
    fn list_files(&self, at: &str, folder: &str) -> Option<Vec<Entry>> {
        let convert = |entry: host::Entry| Entry {
            path: entry.path,
            size: entry.size,
            kind: match entry.kind {
                host::FileKind::File => FileKind::File,
                host::FileKind::Executable => FileKind::Executable,
                host::FileKind::Symlink => FileKind::Symlink,
                host::FileKind::Special => FileKind::Special,
            },
        };
        Some(host::list_files(at, folder)?.into_iter().map(convert).collect())
    }

    fn read_file(&self, at: &str, path: &str) -> Option<Vec<u8>> {
        host::read_file(at, path)
    }

    fn changed_paths(&self, old: &str, new: &str) -> Option<Vec<String>> {
        host::changed_paths(old, new)
    }

    fn turn_count(&self) -> u32 {
        host::turn_count()
    }

    fn replies(&self, turn: u32) -> Option<Vec<String>> {
        host::replies(turn)
    }

    fn document(&self, name: &str) -> Option<String> {
        host::document(name)
    }
}
