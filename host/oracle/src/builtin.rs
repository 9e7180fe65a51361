//! The components that are embedded in the binary.

pub struct Family {
    pub name: &'static str,
    pub digest: &'static str,
    pub wasm: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));
