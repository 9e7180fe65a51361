//! Runs guarded scripts in real shells, and reads what they report.

use std::fs;
use std::process::{Command, Stdio};

use redfirst_core::shell::{IgnoredFailure, IgnoredFailureKind, add_guards};

/// Runs a script beside a file `a` that holds `hello`. Returns its exit code and stderr.
fn run(shell: &str, script: &[u8]) -> (i32, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), "hello\n").unwrap();
    fs::write(folder.path().join("script"), script).unwrap();
    let mut command = Command::new(shell);
    command.arg("script").current_dir(&folder).stdin(Stdio::null());
    let output =
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    (output.status.code().unwrap(), output.stderr)
}

/// Also asserts that the guards change no exit code, and that none of their notes is left behind.
#[track_caller]
fn all_end_as(
    is_expected: fn(i32, Option<IgnoredFailureKind>) -> bool,
    portable: &[&str],
    bash_only: &[&str],
) {
    let in_bash = portable.iter().chain(bash_only).map(|script| ("bash", script));
    let mut wrong = Vec::new();
    for (shell, script) in in_bash.chain(portable.iter().map(|script| ("sh", script))) {
        let (code, mut stderr) = run(shell, &add_guards(script.as_bytes()));
        let found = IgnoredFailure::extract_from(&mut stderr, code == 0).map(|it| it.kind);
        let unguarded = run(shell, script.as_bytes()).0;
        if !is_expected(code, found) || code != unguarded || stderr.contains(&0x1e) {
            wrong
                .push(format!("{shell} {script:?}: {found:?}, exit {code}, unguarded {unguarded}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_test_whose_failure_nothing_reads_is_reported() {
    all_end_as(
        |_, found| found == Some(IgnoredFailureKind::LostFailure),
        &[
            "grep -q bye a\ntest -f a",
            "#!/bin/sh\n# é\n[ -f b ] # why\n\necho done\n",
            "cmp -s a /dev/null; true",
            "diff a - <<E\nbye\nE\ntrue",
            "cat a | grep -Fq bye 2>/dev/null; true",
            "grep bye a >/dev/null; true",
            "git diff --quiet --no-index a /dev/null; true",
            "set -e\n! grep -q hello a\ntrue",
            "! (cd . && grep hello a); true",
            "test -f a && test -f b; true",
            "test -f b || test -f c; true",
            "test -f a || exit 1\ntest -f b\ntrue",
            "for f in b a; do test -f $f; done",
            "echo b | while read f; do test -f $f; done; true",
            "if true; then test -f b; fi; true",
            "(test -f b; true) 2>/dev/null",
            "has() { grep -q $1 a; }\nhas bye\nhas hello",
            "main() {\n  test -f b\n  true\n}\nmain",
            "test -f b\nif true; then true; echo $?; fi",
            "exec 7>/dev/null 2>&1; test -f b; true",
            "bash -c 'test -f b; true'",
        ],
        &["[[ -f b ]]\ntrue", "grep -q bye <<< hello; true"],
    );
}

#[test]
fn a_script_that_reads_the_status_or_exits_by_itself_keeps_its_meaning() {
    all_end_as(
        |code, found| code == 0 && found.is_none(),
        &[
            "grep -q hello a\n! grep -q bye a\ntest -f a",
            "grep -q bye a && exit 1\nif ! test -f a; then exit 1; fi\ntrue",
            "test -f b || true; test -f b && grep -q x b; true",
            "grep -q bye a\n[ $? = 1 ]",
            "grep -q bye a; code=$?; test $code = 1",
            "grep -q bye a\nif [ $? = 0 ]; then false; fi",
            "grep -q bye a\ncase $? in 1) true;; *) false;; esac",
            "failed() { [ $? != 0 ]; }\ntest -f b\nfailed",
            "has() { grep -q $1 a; }\nif has bye; then exit 1; fi; ! has bye",
            "has() { test -f b; return; }; ! has",
            "grep -q bye a\nexit 0",
            "diff a /dev/null > out; x=$(diff a /dev/null; true); diff a /dev/null | wc; test -s out",
            "grep bye a; rm b; false; true",
            "false; env test $? = 1",
            "mkdir d; sleep 9 & kill $!; wait $!; test $? = 143",
            "cat > b <<'E' && cmp a b\nhello\nE\ntest \"`cat \\\"a\\\"`\" = \"$(cat \"b\")\"",
            "cat <<-E | grep -q hello\n\t$(cat a)\n\tE\nfind . -name a -exec true {} \\;",
            "set -eu; ! test -f b; x=${y:-$(cat a)}; test $x = hello",
            "command -v no-such >/dev/null && no-such; no-such || true; x=$(no-such) || true",
            "no-such; test $? = 127",
            "mkdir d; cp /bin/sh d/own; PATH=d own -c true",
        ],
        &[
            "trap 'echo seen' ERR\ntest -f b\ntrue",
            "false | grep -q x\n[[ ${PIPESTATUS[0]} == 1 ]]",
            "mkdir d && cd $_ && [[ $PWD == */d ]]",
            "f() { cat a; }; export -f f; echo | xargs bash -c f",
            "declare -a x=(1 2)\n((n++))\n[[ $LINENO == 3 && ${BASH_SOURCE[0]} == \"$0\" ]]",
        ],
    );
}

#[test]
fn a_program_that_is_not_found_is_reported() {
    all_end_as(
        |code, found| {
            found == Some(IgnoredFailureKind::NotInstalled)
                || (code == 0 && found == Some(IgnoredFailureKind::NotRun))
        },
        &[
            "no-such",
            "! no-such -q TODO a 2>/dev/null",
            "! no-such || exit 1",
            "no-such && exit 1; true",
            "if no-such; then exit 1; fi; exit 0",
            "set -e; no-such | wc",
            "set -e; test -z \"$(no-such)\" || exit 1",
            "test -z \"`no-such`\"",
            "! ./no-such",
            "tool=no-such; ! $tool",
            "! env A=1 no-such",
            "! sh -c no-such",
        ],
        &["[[ -z $(no-such) ]]", "diff <(no-such) /dev/null"],
    );
}
