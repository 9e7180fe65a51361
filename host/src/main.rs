fn main() -> std::process::ExitCode {
    // Only this file knows of the native code, so embedding it recompiles no other crate.
    #[cfg(precompiled)]
    // SAFETY: `tools/dist/build` sets the variable to what `precompile_if_asked` printed.
    unsafe {
        redfirst_oracle::use_precompiled(include_bytes!(env!("REDFIRST_PRECOMPILED")));
    }
    redfirst::main(redfirst_agents::programs::BUILT_IN)
}
