//! `docs/architecture.md` describes the source as it is.

use std::collections::BTreeSet;
use std::fs;

use regex::regex;

use crate::support::repository;

#[test]
fn the_architecture_page_names_every_crate() {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = regex!(r"(?m)^\| `host/(\w+)` \|").captures_iter(&page);
    let listed: BTreeSet<_> = rows.map(|row| row[1].to_owned()).collect();
    let folders = fs::read_dir(repository().join("host")).unwrap().map(|it| it.unwrap().path());
    let crates = folders.filter(|it| it.join("Cargo.toml").exists() || it.ends_with("src"));
    let names = crates.map(|it| it.file_name().unwrap().to_string_lossy().into_owned());
    assert_eq!(listed, names.collect());
}
