//! One page that holds a whole run. It is rendered here in full, so it also works without scripts.

mod ab;
mod cover;
mod diff;
mod page;
mod panel;
mod prose;
mod scenarios;
mod transcript;
mod trials;

pub(super) use page::render;
