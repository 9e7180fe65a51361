//! Tries to make green scenarios fail.
