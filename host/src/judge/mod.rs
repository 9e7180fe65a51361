//! The model that grades what no oracle can, and the checks that are made on it.
