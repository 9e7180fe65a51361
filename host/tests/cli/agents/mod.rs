//! The agents, through `redfirst run`. They are the real programs, and only the model is scripted.

mod acp;
mod calls;
mod claude;
mod codex;
mod conversations;
mod either;
#[cfg(target_os = "linux")]
mod examples;
mod failures;
#[cfg(target_os = "linux")]
mod first_minute;
mod journal;
pub mod kit;
#[cfg(target_os = "linux")]
mod nothing_happened;
#[cfg(target_os = "linux")]
mod on_a_runner;
mod output;
mod records;
#[cfg(target_os = "linux")]
mod same_prompt;
mod setup;
mod vendors;
