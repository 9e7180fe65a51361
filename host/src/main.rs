fn main() -> std::process::ExitCode {
    if let Some(code) = redfirst::sandbox::confine::run_if_helper() {
        return code;
    }
    redfirst::cli::main()
}
