mod across_selections;
mod changes;
mod coherence;
mod search;
