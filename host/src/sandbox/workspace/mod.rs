//! The folders of a trial: fixture, git repository, stubs and staged subject.
