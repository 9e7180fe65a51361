fn main() -> std::process::ExitCode {
    redfirst::cli::main()
}
