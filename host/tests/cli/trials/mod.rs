//! What a trial starts with, what it may leave, and how it ends.

mod answers;
mod beyond;
mod dialogue;
mod fixture_commit;
mod lasting;
mod leftovers;
mod outcomes;
mod secrets;
#[cfg(target_os = "linux")]
mod service_writes;
#[cfg(target_os = "linux")]
mod shortages;
mod workspace;
