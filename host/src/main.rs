use redfirst::sandbox::{confine, workspace};

fn main() -> std::process::ExitCode {
    if let Some(code) = confine::run_if_helper().or_else(workspace::answer_if_stub) {
        return code;
    }
    redfirst::cli::main()
}
