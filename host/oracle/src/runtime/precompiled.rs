//! The built-ins as native code, which the shipped binary embeds so that its first run need not
//! compile them. `tools/dist/build` makes that code. Any other build compiles them on first use.
//!
//! The bundle has three fields for each family: its digest, the length of its code, and the code as
//! a zlib stream. Each field follows its own length, in four bytes.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use gix_zlib::{Compression, Inflate, Status, stream::deflate};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::engine::config;
use crate::builtin::{FAMILIES, Family};

const MODE: &str = "--precompile-built-ins";

static BUNDLE: OnceLock<&[u8]> = OnceLock::new();

/// Handles `redfirst --precompile-built-ins TARGET`, which prints the bundle.
pub fn precompile_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let target = arguments.next().filter(|mode| mode == MODE).and(arguments.next())?;
    let bundle = precompile(FAMILIES, &target.to_string_lossy());
    let printed = bundle.and_then(|bundle| Ok(io::stdout().write_all(&bundle)?));
    if let Err(error) = printed.and_then(|()| Ok(io::stdout().flush()?)) {
        eprintln!("cannot precompile the built-ins: {error:#}");
        return Some(ExitCode::FAILURE);
    }
    Some(ExitCode::SUCCESS)
}

/// # Safety
///
/// `bundle` must be what `precompile_if_asked` printed, because it is run as native code.
pub unsafe fn use_precompiled(bundle: &'static [u8]) {
    BUNDLE.get_or_init(|| bundle);
}

/// None if there is no code for this family, or if it is for another version of wasmtime or other
/// settings.
pub fn load(engine: &Engine, family: &Family) -> Option<Component> {
    let code = unpack(BUNDLE.get()?, family)?;
    // SAFETY: the caller of `use_precompiled` promised that this is wasmtime's own output.
    unsafe { Component::deserialize(engine, code) }.ok()
}

fn precompile(families: &[Family], target: &str) -> wasmtime::Result<Vec<u8>> {
    // With an explicit target, wasmtime uses only the features that every such processor has.
    let engine = Engine::new(config().target(target)?)?;
    let mut bundle = Vec::new();
    for family in families {
        let code = engine.precompile_component(family.wasm)?;
        let mut stream = deflate::Write::new(Vec::new(), Compression::BEST);
        stream.write_all(&code)?;
        stream.flush()?;
        let length = (code.len() as u64).to_le_bytes();
        for field in [family.digest.as_bytes(), &length, &stream.into_inner()] {
            bundle.extend(u32::try_from(field.len())?.to_le_bytes());
            bundle.extend(field);
        }
    }
    Ok(bundle)
}

fn unpack(mut bundle: &[u8], family: &Family) -> Option<Vec<u8>> {
    loop {
        let mut field = || {
            let (length, rest) = bundle.split_first_chunk()?;
            bundle = rest;
            bundle.split_off(..u32::from_le_bytes(*length) as usize)
        };
        let (digest, length, stream) = (field()?, field()?, field()?);
        if digest == family.digest.as_bytes() {
            let mut code = vec![0; u64::from_le_bytes(length.try_into().ok()?) as usize];
            let (status, _, written) = Inflate::default().once(stream, &mut code).ok()?;
            return (status == Status::StreamEnd && written == code.len()).then_some(code);
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::runtime::engine::engine;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    #[test]
    fn precompiled_code_is_loaded_only_for_the_same_bytes_and_settings() {
        let family = |digest| Family { name: "empty", digest, wasm: EMPTY_COMPONENT };
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let bundle = precompile(&[family("first"), family("second")], &target).unwrap().leak();
        assert!(unpack(&bundle[..bundle.len() - 1], &family("second")).is_none());

        let usual = engine().unwrap();
        assert!(load(usual, &family("second")).is_none());
        // SAFETY: `precompile` has just made it.
        unsafe { use_precompiled(bundle) };
        assert!(load(usual, &family("first")).is_some());
        assert!(load(usual, &family("second")).is_some());
        assert!(load(usual, &family("rebuilt")).is_none());
        let without_fuel = Engine::new(config().consume_fuel(false)).unwrap();
        assert!(load(&without_fuel, &family("second")).is_none());
    }
}
