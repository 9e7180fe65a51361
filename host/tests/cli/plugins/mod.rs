//! Oracles that others write.

mod commands;
mod fetching;
mod limits;
mod loading;
