//! How each kind of agent is driven and read, with recordings and scripts in place of the real programs.

mod acp;
mod command;
mod stand_ins;
