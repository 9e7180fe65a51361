//! Lists the files that the binary embeds: the built-in components, and the templates for a new
//! plugin.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let out = env::var("OUT_DIR")?;
    fs::write(Path::new(&out).join("builtin.rs"), built_ins()?)?;
    Ok(fs::write(Path::new(&out).join("templates.rs"), templates()?)?)
}

/// Each has a digest, so that redfirst need not hash it at start-up to find it in the cache.
fn built_ins() -> Result<String> {
    let mut code = String::from("pub static FAMILIES: &[Family] = &[\n");
    for file in files("builtin")? {
        let Some(name) = file["builtin/".len()..].strip_suffix(".wasm") else { continue };
        // These bytes are our own, so the digest only has to tell one build from another.
        let mut digest = DefaultHasher::new();
        digest.write(&fs::read(&file)?);
        let (digest, wasm) = (format!("{name}-{:016x}", digest.finish()), embed("bytes", &file));
        writeln!(code, "Family {{ name: {name:?}, digest: {digest:?}, wasm: {wasm} }},")?;
    }
    Ok(code + "];\n")
}

fn templates() -> Result<String> {
    let mut code = String::from("static TEMPLATES: &[(&str, &str)] = &[\n");
    for file in [files("templates")?, files("sdk")?, files("wit")?].concat() {
        writeln!(code, "({file:?}, {}),", embed("str", &file))?;
    }
    Ok(code + "];\n")
}

fn embed(kind: &str, file: &str) -> String {
    format!(r#"include_{kind}!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {file:?}))"#)
}

/// Every file at or below `path`, sorted. Follows symlinks, and skips hidden files and build
/// output.
fn files(path: &str) -> Result<Vec<String>> {
    println!("cargo::rerun-if-changed={path}");
    if !Path::new(path).is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !["__pycache__", "node_modules", "target"].contains(&&*name) {
            found.extend(files(&format!("{path}/{name}"))?);
        }
    }
    found.sort();
    Ok(found)
}
