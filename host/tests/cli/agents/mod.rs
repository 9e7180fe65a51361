//! The agents, through `redfirst run`. Claude Code and Codex are the real programs, and only the
//! model is scripted.

mod claude;
mod codex;
mod command;
mod either;
mod failures;
mod journal;
mod kit;
mod stand_ins;
