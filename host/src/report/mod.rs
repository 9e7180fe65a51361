//! Everything that people and other programs read: consumers of events and stored runs.
