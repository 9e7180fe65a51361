//! The built-ins, compiled ahead of time, so that a first run need not compile them.
//!
//! Each is its length in four bytes, and then a zlib stream of what wasmtime serialised.

use gix_zlib::{Inflate, Status};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::builtin::Family;

/// None if there is no such code, or if it is for another version of wasmtime or other settings.
pub fn load(engine: &Engine, family: &Family) -> Option<Component> {
    let code = unpack(family.native)?;
    // SAFETY: the code is part of this binary, and the test below shows it to be wasmtime's output.
    unsafe { Component::deserialize(engine, code) }.ok()
}

fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let (length, stream) = packed.split_first_chunk()?;
    let mut code = vec![0; u32::from_le_bytes(*length) as usize];
    let (status, _, written) = Inflate::default().once(stream, &mut code).ok()?;
    (status == Status::StreamEnd && written == code.len()).then_some(code)
}

#[cfg(all(test, target_arch = "x86_64", target_os = "linux"))]
mod tests {
    use std::io::Write;
    use std::path::Path;
    use std::{env, fs};

    use gix_zlib::{Compression, stream::deflate};

    use super::*;
    use crate::builtin::FAMILIES;
    use crate::runtime::engine::{config, engine};

    /// Once a target is named, wasmtime uses no feature that some processor of that kind lacks.
    fn compile(family: &Family) -> Vec<u8> {
        let engine = Engine::new(config().target("x86_64-unknown-linux-gnu").unwrap()).unwrap();
        engine.precompile_component(family.wasm).unwrap()
    }

    fn write_all() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("builtin/native/x86_64-linux");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        for family in FAMILIES {
            let code = compile(family);
            let length = (code.len() as u32).to_le_bytes().to_vec();
            let mut packed = deflate::Write::new(length, Compression::BEST);
            packed.write_all(&code).and_then(|()| packed.flush()).unwrap();
            let file = folder.join(format!("{}.cwasm.z", family.digest));
            fs::write(file, packed.into_inner()).unwrap();
        }
    }

    #[test]
    fn the_native_code_is_what_the_built_ins_compile_to() {
        if env::var_os("REDFIRST_BLESS").is_some() {
            return write_all();
        }
        for family in FAMILIES {
            let is_current = unpack(family.native).is_some_and(|code| code == compile(family));
            assert!(is_current, "the native code of {} is stale: run `make native`", family.name);
            assert!(load(engine().unwrap(), family).is_some());
        }
    }

    #[test]
    fn code_that_does_not_fit_is_not_loaded() {
        let (family, usual) = (&FAMILIES[0], engine().unwrap());
        assert!(load(&Engine::new(config().consume_fuel(false)).unwrap(), family).is_none());
        for length in [0, family.native.len() / 2] {
            assert!(load(usual, &Family { native: &family.native[..length], ..*family }).is_none());
        }
    }
}
