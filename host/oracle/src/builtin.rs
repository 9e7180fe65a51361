//! The built-in components, which are embedded in the binary. Each holds a family of related
//! oracles.

pub struct Family {
    pub name: &'static str,
    pub digest: &'static str,
    pub wasm: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/builtin.rs"));
