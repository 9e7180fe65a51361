fn main() -> std::process::ExitCode {
    redfirst::main(redfirst_agents::programs::BUILT_IN)
}
