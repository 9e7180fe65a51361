//! One page that holds a whole run. It is rendered here in full, so it also works without scripts.

mod page;
mod panel;

pub(super) use page::render;
