//! The agents. Each holds a scripted conversation and yields the same transcript.
