//! Where an agent runs: its workspace, and the confinement around its processes.

pub mod confine;
pub mod limits;
pub mod net;
pub mod workspace;
