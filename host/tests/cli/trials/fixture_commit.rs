//! The commit that redfirst makes of a fixture is the one that git makes, and is never an old one.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::Project;

/// Git must find the tree clean before anything has refreshed its index.
const DESCRIBE: &str = r#"set -e; git diff-index --quiet HEAD --; git fsck --strict --full 2>&1
    git verify-pack .git/objects/pack/*.idx; git -C ../origin.git fsck --strict 2>&1
    git log --format=raw; git ls-files --stage; git status --short --branch --ignored; git ls-remote origin
    git for-each-ref; cat .git/logs/HEAD .git/logs/refs/heads/main .git/config .git/COMMIT_EDITMSG
    find . -name .git -prune -o ! -type d -printf '%p %y %m %s %T@ %l\n' | sort
    find . -name .git -prune -o -type d ! -name '*~' -print | sort
    echo more >> a.md; git commit -qam more; git push -q; echo ok; git count-objects | cut -d' ' -f1"#;

fn varied_project() -> Project {
    let keys = r##"
fixture: f
origin: true
expand: dated.md
files: {gone: null, tool: "new", a-b/new/deep: "#!/bin/sh", was-folder: text}
checks: [contains: ok]"##;
    let mut project = Project::single(DESCRIBE, keys);
    let large: String = (0..40_000).map(|number| format!("{number}\n")).collect();
    for (path, content) in [
        // Git sorts the folder `a` after `a.md` and `a-b`, and before `a0`.
        ("a/x", "same"),
        ("a-b/x", "same"),
        ("a.md", "size"),
        ("a0", ""),
        ("large", &large),
        ("a/large-twin", &large),
        ("large.log", &large),
        ("dated.md", "{{today}}\r\n"),
        ("gone/x", "x"),
        ("was-folder/x", "x"),
        ("tool", "old"),
        ("café \"*\n", "odd"),
        (":(top)colon.log", "ignored"),
        (".gitattributes", "* text=auto"),
        (".gitignore", "*.log\n!kept.log\nbuilt/\n/top\n{a0,b}\n"),
        ("kept.log", "kept"),
        ("built/kept.log", "ignored with its folder"),
        ("a/built", "a file, which that rule spares"),
        ("top", "ignored"),
        ("a/top", "kept"),
        ("sub/.gitignore", "*\n!again.log\n"),
        ("sub/again.log", "kept"),
        ("sub/other", "ignored"),
    ] {
        project = project.with(&format!("fixtures/f/{path}"), content);
    }
    // Bytes that compression only makes longer.
    let mut noise = vec![0; 60_000];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    project.write("fixtures/f/noise", noise.iter().map(|byte| byte | 0xc0).collect::<Vec<_>>());
    fs::create_dir(project.path("fixtures/f/empty")).unwrap();
    symlink("a", project.path("fixtures/f/link")).unwrap();
    fs::set_permissions(project.path("fixtures/f/tool"), Permissions::from_mode(0o750)).unwrap();
    project
}

#[test]
#[cfg(target_os = "linux")]
fn the_commit_is_the_same_whether_redfirst_or_git_makes_it() {
    let project = varied_project();
    let describe = || {
        project.run(&["--date", "2026-03-01"]).exits(0);
        let reply = project.reply("s:1");
        let (state, loose) = reply.trim_end().rsplit_once('\n').unwrap();
        (state.to_owned(), loose.parse::<u32>().unwrap())
    };
    let (ours, our_loose_objects) = describe();
    // A name like this leaves the fixture to git, and an empty folder is no part of a commit.
    fs::create_dir(project.path("fixtures/f/odd~")).unwrap();
    let (gits, gits_loose_objects) = describe();
    assert_eq!(ours, gits);
    assert!(ours.contains("\tsub/again.log") && ours.contains("!! built/"), "{ours}");
    assert!(our_loose_objects < gits_loose_objects);
}

#[test]
fn a_repository_inside_a_fixture_is_committed_as_a_link() {
    let inner = Project::bare().with("a", "a");
    let id = inner.commit();
    let project = Project::single("git ls-files --stage", "fixture: f\nchecks: [contains: inner]")
        .with("fixtures/f/b", "b");
    fs::rename(inner.root(), project.path("fixtures/f/inner")).unwrap();
    project.run(&[]).exits(0);
    assert!(project.reply("s:1").contains(&format!("160000 {id} 0\tinner")));
}

#[test]
fn an_edit_that_keeps_size_and_time_reaches_the_next_run() {
    let keys = "fixture: f\nchecks: [contains: one]";
    let project = Project::single("cat a; git show HEAD:a", keys).with("fixtures/f/a", "one");
    project.run(&[]).exits(0);
    let file = File::open(project.path("fixtures/f/a")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    project.write("fixtures/f/a", "two");
    file.set_modified(modified).unwrap();
    project.run(&[]).exits(1);
    assert_eq!(project.reply("s:1"), "twotwo");
}
