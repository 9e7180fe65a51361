//! Embeds the components in `builtin/`, each with a digest, so that a start need not hash them.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=builtin");
    let mut files: Vec<PathBuf> =
        fs::read_dir("builtin")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.sort();

    let index = fs::read_to_string("builtin/index.json").unwrap_or_else(|_| "{}".into());
    let mut code = format!("const INDEX: &str = {index:?};\nstatic FAMILIES: &[Family] = &[\n");
    for file in files.iter().filter(|file| file.extension().is_some_and(|end| end == "wasm")) {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        // These bytes are our own, so the digest has only to tell one build from another.
        let mut digest = DefaultHasher::new();
        digest.write(&fs::read(file)?);
        let digest = format!("{name}-{:016x}", digest.finish());
        let wasm = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/builtin/{name}.wasm")"#);
        writeln!(
            code,
            "Family {{ name: {name:?}, digest: {digest:?}, wasm: include_bytes!({wasm}) }},"
        )?;
    }
    code.push_str("];\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("builtin.rs"), code)?)
}
