#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod static_libc;

use redfirst::sandbox::{confine, workspace};

fn main() -> std::process::ExitCode {
    if let Some(code) = confine::run_if_helper()
        .or_else(workspace::answer_if_stub)
        .or_else(redfirst::agent::serve_if_mock)
    {
        return code;
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if cfg!(target_feature = "crt-static") {
        static_libc::use_only_built_in_lookups();
    }
    redfirst::cli::main()
}
