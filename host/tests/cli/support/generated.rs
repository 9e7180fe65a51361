//! Files of the repository that are generated from the product.

use std::fs;

use super::repository;

/// `REDFIRST_BLESS=1` rewrites the file in place of failing.
#[track_caller]
pub fn assert_current(path: &str, expected: &str) {
    let file = repository().join(path);
    if std::env::var_os("REDFIRST_BLESS").is_some_and(|value| value == "1") {
        fs::write(&file, expected).unwrap();
    }
    let is_current = fs::read_to_string(file).is_ok_and(|found| found == expected);
    assert!(is_current, "{path} is out of date: run this test with REDFIRST_BLESS=1");
}
