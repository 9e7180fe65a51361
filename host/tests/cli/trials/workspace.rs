//! What a trial starts with, and that nothing of one trial reaches the next.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Outcome, Project, User};

const OK: &str = "checks: [contains: ok]";

#[test]
fn a_fixture_is_copied_whole_into_a_clean_repository() {
    let agent = r#"git diff-index --quiet HEAD -- && [ -z "$(git status --porcelain)" ] &&
        [ "$(git rev-list --count main)" = 1 ] && git fsck --no-dangling && [ -d empty ] &&
        [ "$(readlink link)" = /nowhere ] && [ ! -e gone.md ] && [ "$(cat laid.md)" = new ] &&
        [ "$(stat -c %a private)" = 600 ] && git ls-files --error-unmatch .claude/a.md && ./tool"#;
    let project = Project::single(
        agent,
        &format!("fixture: f\nfiles: {{gone.md: null, laid.md: new}}\n{OK}"),
    )
    .with("fixtures/f/.claude/a.md", "a\r\n")
    .with("fixtures/f/.gitattributes", "* text=auto")
    .with("fixtures/f/.git/HEAD", "not a repository")
    .with("fixtures/f/gone.md", "x")
    .with("fixtures/f/laid.md", "old")
    .with("fixtures/f/private", "")
    .with("fixtures/f/tool", "#!/bin/sh\necho ok");
    fs::create_dir(project.path("fixtures/f/empty")).unwrap();
    symlink("/nowhere", project.path("fixtures/f/link")).unwrap();
    for (name, mode) in [("tool", 0o755), ("private", 0o600)] {
        fs::set_permissions(project.path("fixtures/f").join(name), Permissions::from_mode(mode))
            .unwrap();
    }
    project.run(&[]).exits(0);
    assert_eq!(project.read("fixtures/f/laid.md"), "old");
}

#[test]
fn no_state_leaks_from_one_trial_into_the_next() {
    let state = r#"find . .. "$HOME" "$TMPDIR" -path './*' -o -path "$HOME*" -o -path "$TMPDIR*" | sort |
        xargs stat -c '%n %F %a %h'; find . -type f -printf '%p %s %T@\n' | sort; cat a d/b d/e/c;
        git for-each-ref; git ls-remote origin; python3 -c 'import os; print(os.listxattr("d"))'"#;
    let vandal = r#"cp -p a "$TMPDIR/a"; printf X | dd of=a conv=notrunc 2>/dev/null; touch -r "$TMPDIR/a" a
        git commit -qam x --allow-empty; git push -q origin HEAD:extra; touch "$HOME/left" cache; ln d/b hard
        [ "$REDFIRST_TRIAL" = 2 ] && python3 -c 'import os; os.setxattr("d", "user.left", b"1")'
        rm -r d/e; ln -s .. d/e; mkfifo pipe; mkdir -p locked/in; chmod 0 locked; chmod 500 d; true"#;
    let keys = "bar: 4/4\norigin: true\nignore: cache\nfiles: {a: one, d/b: two, d/e/c: three}\nchecks: [changed: a]";
    let project = Project::single(&format!("{state}; {vandal}"), keys);
    for user in User::all() {
        Outcome::of(&mut user.command(&project, &["run", "--jobs", "1"])).exits(0);
        let states = ["s:1", "s:2", "s:3", "s:4"].map(|trial| project.reply(trial));
        assert!(states[0].contains("onetwothree"), "{}", states[0]);
        states.iter().for_each(|state| assert_eq!(*state, states[0], "{user:?}"));
    }
}

#[test]
fn the_smallest_change_to_home_or_temp_is_undone() {
    let state = r#"stat -c %a ~ ~/.gitconfig "$TMPDIR"; ls -A ~ "$TMPDIR"; cat ~/.gitconfig
        case $REDFIRST_TRIAL in
        2) cp -p ~/.gitconfig was; printf '#' | dd of="$HOME/.gitconfig" conv=notrunc; touch -r was ~/.gitconfig;;
        3) chmod 700 "$TMPDIR";;
        4) touch "$TMPDIR/left";;
        5) rm ~/.gitconfig;;
        esac; echo ok"#;
    let project = Project::single(state, &format!("bar: 6/6\n{OK}"));
    project.run(&["--jobs", "1"]).exits(0);
    (2..=6).for_each(|it| assert_eq!(project.reply(&format!("s:{it}")), project.reply("s:1")));
}

#[test]
fn a_snapshot_sees_what_git_and_the_clock_would_miss() {
    let keys = "files: {a: one, .gitignore: hidden}\nchecks: [only-changed: [nothing]]";
    for edit in
        ["cp -p a $TMPDIR/a; printf two > a; touch -r $TMPDIR/a a", "touch hidden", "chmod +x a"]
    {
        Project::single(edit, keys).run(&[]).exits(1);
    }
    Project::single("touch a; mkdir folder; git commit -q --allow-empty -m x", keys)
        .run(&[])
        .exits(0);
    Project::single("touch hidden", &format!("ignore: hidden\n{keys}")).run(&[]).exits(0);
}

#[test]
fn dates_expand_where_they_are_asked_for() {
    let keys = r#"
fixture: f
expand: dated.md
files: {"log/{{iso-week}}.md": "{{today-30d}} {{other}}"}
setup: [{text: "{{today}}"}]
steps: [{each: true, run: 'echo "$SETUP_TEXT" > seeded'}]
checks:
  - equals: {file: dated.md, text: "2026-12-25"}
  - equals: {file: log/2026-W52.md, text: "2026-11-25 {{other}}"}
  - contains: {file: seeded, text: "{{today}}"}
  - matches: {file: plain.md, pattern: '\{today\}'}"#;
    let project = Project::single("true", keys)
        .with("fixtures/f/dated.md", "{{today}}")
        .with("fixtures/f/plain.md", "{{today}}");
    project.run(&["--date", "2026-12-25"]).exits(0);
}

#[test]
fn steps_run_in_order_before_every_baseline() {
    let keys = r#"
setup: [{type: note, text: "a; $(false)", due-date: 0007}, {type: note, text: b}]
steps:
  - {each: true, run: 'echo "$SETUP_TEXT$SETUP_DUE_DATE" >> store'}
  - {if-any: {type: correction}, run: 'echo never >> store'}
  - {if-any: {text: b}, run: 'echo last >> store; git add -A; git commit -qm seeded'}
checks: [equals: "a; $(false)0007\nb\nlast\n", unchanged: store, git: {commits: 0, clean: true}]"#;
    Project::single("cat store", keys).run(&[]).exits(0);
}

#[test]
fn each_turn_has_its_own_reply_and_snapshot() {
    let keys = r#"
when: [one, two, three]
cwd: sub
files: {sub/log: ""}
checks:
  - equals: {turn: 1, file: sub/log, text: one}
  - equals: {turn: 3, file: sub/log, text: onetwothree}
  - contains: {turn: 2, text: turn 2 trial 1 seed 41}
  - changed: {since: 2, file: sub/log}"#;
    let agent = r#"printf %s "$(cat)" >> log; echo turn $REDFIRST_TURN trial $REDFIRST_TRIAL seed $REDFIRST_SEED"#;
    Project::single(agent, keys).run(&["--seed", "41"]).exits(0);
}

#[test]
fn the_project_as_a_fixture_holds_neither_checks_nor_subject() {
    let keys =
        "fixture: .\nmount: tool\nchecks: [contains: ok, run: {command: sh t.sh, overlay: hidden}]";
    let project = Project::single("git ls-files; ls -A; echo ok", keys)
        .with(".gitignore", "built\n")
        .with("built/x", "")
        .with("hidden/t.sh", "true")
        .with("src/kept.rs", "")
        .with("tool/secret.sh", "");
    project.run(&["--out", "earlier"]).exits(0);
    project.run(&[]).exits(0);
    assert_eq!(
        project.reply("s:1"),
        ".gitignore\nredfirst.toml\nsrc/kept.rs\n.git\n.gitignore\nredfirst.toml\nsrc\nok\n"
    );
}

#[test]
fn the_subject_is_staged_read_only_and_without_the_answers() {
    let agent =
        r#"cd "$REDFIRST_SUBJECT"; touch written; find . -type f | sort; cat skill/shared.md"#;
    let project = |mount| {
        let project = Project::single(agent, &format!("mount: {mount}\n{OK}"))
            .with("common/text.md", "ok")
            .with("fixtures/f/a", "")
            .with("other.md", "")
            .with("skill/SKILL.md", "");
        symlink("../common/text.md", project.path("skill/shared.md")).unwrap();
        project.run(&[]).exits(0);
        project.reply("s:1")
    };
    assert_eq!(project("skill"), "./common/text.md\n./skill/SKILL.md\nok");
    assert_eq!(project("."), "./common/text.md\n./other.md\n./redfirst.toml\n./skill/SKILL.md\nok");
}

#[test]
fn only_named_variables_come_from_the_caller() {
    let project = Project::new()
        .with(
            "redfirst.toml",
            "[agents.a]\ncommand = 'env; git commit -q --allow-empty -m x'\npass-env = ['PASSED']",
        )
        .with(
            "scenarios/s.yaml",
            "agent: a\nwhen: go\ntrials: 1\nenv: {OWN: set}\nchecks: [git: {commits: 1}]",
        );
    let head = project.commit();
    let mut run = project.command(&["run"]);
    run.env("PASSED", "yes")
        .env("PRIVATE", "no")
        .env("LC_TIME", "C")
        .env("GIT_DIR", project.path(".git"));
    Outcome::of(&mut run).exits(0);
    let reply = project.reply("s:1");
    assert!(
        ["PASSED=yes", "OWN=set", "LC_TIME=C"].iter().all(|line| reply.contains(line)),
        "{reply}"
    );
    assert!(!reply.contains("PRIVATE") && !reply.contains("GIT_DIR"), "{reply}");
    assert_eq!(project.git(&["rev-parse", "HEAD"]), head);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn git_sees_a_file_replaced_by_another_of_its_size() {
    let keys = "files: {a: one, b: two}\nchecks: [run: git diff --quiet]";
    Project::single("cp -p a b", keys).run(&[]).exits(1);
    Project::single("cp -p a c", keys).run(&[]).exits(0);
}

#[test]
fn a_project_that_is_itself_the_plugin_leaves_its_parts_out_of_the_workspace() {
    let project = |keys| {
        Project::single("ls", &format!("fixture: .\n{keys}checks: [contains: skills]"))
            .with(".claude-plugin/plugin.json", r#"{"name": "p"}"#)
            .with("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\n")
    };
    project("").run(&[]).exits(0);
    let plugin = project("plugins: .\ncontrols: {off: {plugins: []}}\n");
    plugin.run(&[]).exits(1);
    plugin.run(&["--control", "off"]).exits(1);
}
