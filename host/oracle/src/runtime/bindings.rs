//! The types and the exports of `wit/oracle.wit`.

wasmtime::component::bindgen!({ path: "wit", world: "full-oracle" });

pub use exports::redfirst::oracle::{checks, planning, proof};
pub use redfirst::oracle::evidence::{Entry, FileKind};

pub const PACKAGE: &str = "redfirst:oracle";
/// The major and minor version of the interface.
pub const VERSION: (u64, u64) = (1, 0);
