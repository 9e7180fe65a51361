mod across_selections;
mod changes;
mod coherence;
mod git_refs;
mod narrowing;
mod search;
