//! What a trial records of a real agent, and what is made of it.

mod answers;
mod conduct;
mod cuts;
mod dead_parts;
mod models;
mod offers;
