//! A folder for each agent program, and the list of them.

pub mod claude;
pub mod codex;
mod copilot;
mod gemini;
mod generic;
mod instructions;
mod opencode;
mod settings;

/// In the order in which messages and schemas list them.
pub const BUILT_IN: &[&crate::Descriptor] = &[
    &claude::DESCRIPTOR,
    &codex::DESCRIPTOR,
    &gemini::DESCRIPTOR,
    &opencode::DESCRIPTOR,
    &copilot::DESCRIPTOR,
    &generic::DESCRIPTOR,
];
