//! Builds the image that a scenario's trials start from. It is built once and copied for each.

use std::io;
use std::path::Path;

use cap_std::fs::Dir;
use jiff::civil::Date;
use redfirst_core::evidence::{EntryKind, WORKSPACE};
use redfirst_core::files::{
    FIXTURE_TIME, Scratch, WalkAction, set_mode, set_time, system_time, walk, write_or_remove,
};
use redfirst_core::suite::{Scenario, expand_dates, globs};

use super::repository::commit_fixture;
use super::{Image, Listing};

/// Builds the image of a fixture that needs no `prepare`.
pub fn fixture_image(listing: &Listing, scenario: &Scenario, date: Date) -> io::Result<Image> {
    finish_fixture(write_fixture(listing, scenario, date)?, scenario, date)
}

/// Copies the fixture into a new folder, expands its dates, and applies the scenario's `files`.
pub fn write_fixture(listing: &Listing, scenario: &Scenario, date: Date) -> io::Result<Scratch> {
    let template = Scratch::new()?;
    template.dir().create_dir(WORKSPACE)?;
    set_mode(template.dir(), WORKSPACE, 0o755)?;
    let workspace = template.dir().open_dir(WORKSPACE)?;
    listing.copy_into(&workspace, system_time(FIXTURE_TIME))?;
    for symlink in listing.0.values().filter(|listed| listed.kind == EntryKind::Symlink) {
        set_time(&workspace, &symlink.path, FIXTURE_TIME)?;
    }
    for (path, text) in expanded_files(listing, scenario, date)? {
        set_file(&workspace, &path, Some(&text))?;
    }
    for (path, text) in &scenario.files {
        set_file(&workspace, path, text.as_deref())?;
    }
    Ok(template)
}

/// New parent folders get a fixed mode, so that the evidence does not depend on the user's umask.
fn set_file(workspace: &Dir, path: &str, text: Option<&str>) -> io::Result<()> {
    let parents = path.match_indices('/').map(|(end, _)| &path[..end]);
    let new: Vec<_> = parents.filter(|it| text.is_some() && !workspace.exists(it)).collect();
    write_or_remove(workspace, Path::new(path), text, system_time(FIXTURE_TIME))?;
    new.iter().try_for_each(|folder| set_mode(workspace, folder, 0o755))
}

/// Commits the files, if the scenario uses git, and turns the folder into an image.
pub fn finish_fixture(template: Scratch, scenario: &Scenario, date: Date) -> io::Result<Image> {
    if scenario.git {
        set_distinct_times(&template.dir().open_dir(WORKSPACE)?)?;
        commit_fixture(&template, date, scenario.origin)?;
    }
    Image::of(template)
}

/// The fixture's files that match the scenario's `expand`, with their dates filled in.
pub fn expanded_files(
    listing: &Listing,
    scenario: &Scenario,
    date: Date,
) -> io::Result<Vec<(String, String)>> {
    let wanted = globs(&scenario.expand).map_err(io::Error::other)?;
    let files = listing.0.iter().filter(|(_, listed)| listed.kind == EntryKind::File);
    let mut expanded = Vec::new();
    for (path, listed) in files.filter(|(path, _)| wanted.is_match(path)) {
        // Binary files are left as they are.
        if let Ok(text) = String::from_utf8(listed.read()?) {
            expanded.push((path.clone(), expand_dates(&text, date).into_owned()));
        }
    }
    Ok(expanded)
}

/// Gives files of the same size different modification times. Git compares only size and time in
/// a workspace, so it would not notice a file being moved over another that shares both.
fn set_distinct_times(workspace: &Dir) -> io::Result<()> {
    let mut files = Vec::new();
    walk(workspace, &mut |found| {
        if found.meta.is_file() || found.meta.is_symlink() {
            files.push(((found.meta.is_file(), found.meta.len()), found.raw_path()));
        }
        Ok(WalkAction::Descend)
    })?;
    files.sort_unstable();
    for alike in files.chunk_by(|(one, _), (next, _)| one == next) {
        for (seconds, (_, path)) in (FIXTURE_TIME + 1..).zip(alike) {
            set_time(workspace, path, seconds)?;
        }
    }
    Ok(())
}
