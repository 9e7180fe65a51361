//! Checks a file's kind, imports and exports, so that a bad one is refused before the slow compile.

use redfirst_core::diagnostic::{Diagnostic, mistake};
use wasmparser::{Parser, Payload};

use super::runtime::bindings::{PACKAGE, VERSION};
use super::runtime::wasi;

pub const REBUILD_REMEDY: &str =
    "build it against the WIT that `redfirst oracle new NAME --lang LANG` writes";

/// An error's message has no subject: the caller puts the file's name before it.
pub fn inspect(wasm: &[u8]) -> Result<(), Diagnostic> {
    if wasm.starts_with(b"version https://git-lfs") {
        let mistake = mistake!("is not WebAssembly but a Git LFS pointer");
        return Err(mistake.remedy("fetch the file with `git lfs pull`"));
    }
    if Parser::is_core_wasm(wasm) {
        return Err(mistake!("is a core WebAssembly module, not a component").remedy(
            "wrap it with `wasm-tools component new`, or build for the target wasm32-wasip2",
        ));
    }
    if !wasm.starts_with(b"\0asm") {
        return Err(mistake!("is not WebAssembly")
            .remedy("replace it with a built component; `redfirst oracle new` starts one"));
    }
    let (imports, exports) = interfaces(wasm).map_err(|error| malformed(&error))?;
    imports.iter().chain(&exports).try_for_each(|name| check_version(name))?;

    if !exports.iter().any(|name| split(name).0 == format!("{PACKAGE}/checks")) {
        let found = if exports.is_empty() { "nothing".into() } else { quoted(&exports) };
        return Err(mistake!(
            "is built for the wrong world: an oracle exports `{PACKAGE}/checks`, and this exports {found}"
        ).remedy(REBUILD_REMEDY));
    }
    let forbidden: Vec<&str> = imports.into_iter().filter(|name| !is_offered(name)).collect();
    if forbidden.is_empty() {
        return Ok(());
    }
    let remedy = if forbidden.iter().any(|name| name.starts_with("wasi:http/")) {
        "build it without HTTP; for jco, add `-d http fetch-event`"
    } else {
        "remove what needs that; an oracle gets only its evidence and an inert WASI 0.2"
    };
    Err(mistake!("has a forbidden import: {}", quoted(&forbidden)).remedy(remedy))
}

pub fn malformed(error: &dyn std::fmt::Display) -> Diagnostic {
    mistake!("is not a valid WebAssembly component: {error:#}")
        .remedy("build or copy it again; it may have been cut short, or changed as if it were text")
}

/// The names that the outermost component imports and exports.
fn interfaces(wasm: &[u8]) -> wasmparser::Result<(Vec<&str>, Vec<&str>)> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok((imports, exports))
}

/// An interface's name, and its major and minor version.
fn split(name: &str) -> (&str, Option<(u64, u64)>) {
    let (interface, version) = name.split_once('@').unwrap_or((name, ""));
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    (interface, numbers.next().flatten().zip(numbers.next().flatten()))
}

fn package(interface: &str) -> &str {
    interface.split('/').next().unwrap_or(interface)
}

fn check_version(name: &str) -> Result<(), Diagnostic> {
    let (interface, version) = split(name);
    let (age, remedy) = match version {
        _ if package(interface) != PACKAGE => return Ok(()),
        Some(version) if version > VERSION => ("a newer", "upgrade redfirst"),
        Some((major, _)) if major == VERSION.0 => return Ok(()),
        _ => ("an older", REBUILD_REMEDY),
    };
    let (major, minor) = VERSION;
    Err(mistake!("uses {age} interface, `{name}`, and this redfirst has version {major}.{minor}")
        .remedy(remedy))
}

fn is_offered(import: &str) -> bool {
    let (interface, version) = split(import);
    interface == format!("{PACKAGE}/evidence")
        || wasi::PACKAGES.contains(&package(interface)) && version == Some((0, 2))
}

fn quoted(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
