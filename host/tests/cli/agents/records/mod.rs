//! What a trial records of a real agent, and what is made of it.

mod answers;
mod claude;
mod commands;
mod conduct;
mod cuts;
mod dead_parts;
mod generated_lines;
mod models;
mod offers;
mod programs;
