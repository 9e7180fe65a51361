//! The model gateway and the scripted model, called in-process. Every provider is a loopback server
//! that the test starts.

mod endings;
mod guards;
mod kit;
mod prompts;
mod reading;
mod script;
mod traffic;
mod upstream;
