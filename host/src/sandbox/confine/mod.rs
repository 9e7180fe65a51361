//! Runs a program so that it reaches only what a policy grants, and nothing of it outlives the run.
