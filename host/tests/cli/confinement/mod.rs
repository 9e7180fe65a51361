//! The sandbox, through `redfirst run`. Every target is a file, process or server made by the test.

mod choice;
mod network;
mod processes;
mod setting;
mod table;
