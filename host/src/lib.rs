//! The `redfirst` program. It is a library only so that a test can run it with one more agent;
//! none of the crates is a public interface. See `docs/architecture.md`.

#![doc(hidden)]

mod cli;
mod doctor;
mod scaffold;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod static_libc;

use std::process::ExitCode;

use redfirst_agents::{AgentRegistry, Descriptor};
use redfirst_sandbox::{confine, workspace};

pub fn main(agents: &[&'static Descriptor]) -> ExitCode {
    // Inside a sandbox, the same binary is the supervisor, the stubs and the mock servers.
    // In `tools/dist/build`, it also compiles the built-in oracles.
    if let Some(code) = confine::run_if_supervisor()
        .or_else(workspace::run_if_stub)
        .or_else(redfirst_agents::serve_if_mock)
        .or_else(redfirst_oracle::precompile_if_asked)
    {
        return code;
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if cfg!(target_feature = "crt-static") {
        static_libc::use_only_built_in_lookups();
    }
    cli::main(AgentRegistry::new(agents))
}
