//! Finding, pinning, refusing and caching plugins.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Component, Outcome, Project, repository};

fn project(wasm: impl AsRef<[u8]>) -> Project {
    Project::single("echo", "checks:\n- acme/x:").with("oracles/acme.wasm", wasm)
}

fn importing(items: &'static str) -> Vec<u8> {
    Component { items, ..Component::default() }.wasm()
}

#[test]
fn each_kind_of_bad_file_has_its_own_error_and_remedy() {
    let good = Component::default().wasm();
    assert_eq!(project(&good).run(&[]).exits(0).tally("s"), [1, 0, 0]);

    let of_version = |version| Component { version, ..Component::default() }.wasm();
    let with_schema =
        |schema: &str| Component { schema: schema.into(), ..Component::default() }.wasm();
    for (wasm, cause, remedy) in [
        (b"not wasm".to_vec(), "is not WebAssembly", "oracle new"),
        (b"version https://git-lfs".to_vec(), "Git LFS pointer", "git lfs pull"),
        (wat::parse_str("(module)").unwrap(), "not a component", "wasm-tools component new"),
        (wat::parse_str("(component)").unwrap(), "wrong world", "against the WIT"),
        (good[..good.len() / 2].to_vec(), "not a valid WebAssembly component", "cut short"),
        (of_version("1.1.0"), "a newer interface", "upgrade redfirst"),
        (of_version("2.0.0"), "a newer interface", "upgrade redfirst"),
        (of_version("0.9.0"), "an older interface", "against the WIT"),
        (
            importing(r#"(import "acme:net/dial" (instance))"#),
            "forbidden import: `acme:net/dial`",
            "remove",
        ),
        (
            importing(r#"(import "wasi:http/types@0.2.0" (instance))"#),
            "`wasi:http/types@0.2.0`",
            "-d http",
        ),
        (
            importing(
                r#"(import "redfirst:oracle/evidence@1.0.0" (instance (export "write-file" (func))))"#,
            ),
            "write-file",
            "against the WIT",
        ),
        (with_schema("{"), "bad schema for `x`", "oracle verify"),
    ] {
        project(wasm).run(&[]).exits(2).says("oracles/acme.wasm").says(cause).says(remedy);
    }
}

#[test]
fn a_plugin_over_the_size_limit_is_refused() {
    let project = project(Component::default().wasm());
    project.write("redfirst.toml", "[limits]\nplugin-bytes = 100");
    project.run(&[]).exits(2).says("acme.wasm is too large").says("plugin-bytes");
}

#[test]
fn a_wrong_pin_prints_the_line_that_mends_it() {
    let wasm = Component::default().wasm();
    let line = format!("sha256 = \"{:x}\"", Sha256::digest(&wasm));
    let project = project(wasm);
    project.write("redfirst.toml", format!("[plugins.acme]\nsha256 = \"{}\"", "0".repeat(64)));
    project.redfirst(&["run"]).exits(2).says("redfirst.toml:1").says(&line);
    project.write("redfirst.toml", format!("[plugins.acme]\n{line}"));
    project.run(&[]).exits(0);
    project.write("redfirst.toml", format!("[plugins.acmee]\n{line}"));
    project.run(&[]).exits(2).says("acmee.wasm does not exist").says("did you mean `acme`?");
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let project = project(Component::default().wasm());
    for (name, remedy) in [
        ("contians", "did you mean `contains`?"),
        ("acmi/x", "did you mean `acme`?"),
        ("acme/other", "it has: x"),
        ("x", "`acme/NAME`"),
    ] {
        project.write("scenarios/s.yaml", format!("checks:\n- {name}: {{}}"));
        project.run(&[]).exits(2).says("s.yaml:2").says(remedy);
    }
}

#[test]
fn arguments_are_read_through_the_plugins_own_schema() {
    let schema = json!({"required": ["id"], "properties": {
        "id": {"type": "string"}, "max-count": {"type": "integer", "maximum": 9},
    }});
    let wasm = Component { schema: schema.to_string(), ..Component::default() }.wasm();
    let run = |args: &str| {
        let project = Project::single("echo", &format!("checks:\n- acme/x:{args}"));
        project.with("oracles/acme.wasm", &wasm).run(&[])
    };
    let seen = |args| run(args).exits(0).scenario("s")["trials"][0]["checks"][0]["message"].clone();
    assert_eq!(seen(" 0007"), r#"{"id":"0007"}"#);
    assert_eq!(seen(" {id: no, max_count: 3}"), r#"{"id":"no","max-count":3}"#);
    run("\n    id: a\n    max-count: 10").exits(2).says("s.yaml:7").says("maximum of 9");
    run("\n    id: a\n    max-cuont: 1")
        .exits(2)
        .says("s.yaml:7")
        .says("did you mean `max-count`?");
}

#[test]
fn a_plan_may_read_the_project_and_nothing_more() {
    let run =
        |plan| project(Component { plan: Some(plan), ..Component::default() }.wasm()).run(&[]);
    let planned =
        run(json!({"args": {"a": 1}, "project-files": ["redfirst.toml"], "later": 1})).exits(0);
    assert_eq!(planned.scenario("s")["trials"][0]["checks"][0]["message"], r#"{"a":1}"#);
    run(json!({"command": {"script": "true"}})).exits(2).says("only a built-in");
    run(json!({"project-files": ["a/../../b"]})).exits(2).says("outside the project");
    run(json!({"project-files": ["/b"]})).exits(2).says("outside the project");
    run(json!({"traits": 3})).exits(2).says("malformed plan");
}

#[test]
fn a_plugin_built_for_the_first_interface_still_works() {
    let wasm = fs::read(repository().join("host/tests/data/frozen/frozen.wasm")).unwrap();
    assert_eq!(
        format!("{:x}", Sha256::digest(&wasm)),
        "bb60eb9dc96e09a90ddda648dc7da68ef28512de37370019c1e086459a7761ca",
        "never rebuild this file"
    );
    let project = |args| {
        let keys = format!("git: false\nchecks:\n- frozen/survey: {args}");
        let project = Project::single("printf hi > a; chmod +x a; ln -s a b; printf done", &keys);
        project.with("oracles/frozen.wasm", &wasm).with("gold.txt", "gold")
    };
    let passing = project("{file: a, golden: gold.txt}");
    assert_eq!(
        passing.run(&[]).exits(0).scenario("s")["trials"][0]["checks"][0]["message"],
        r#"text Some("hi"); golden Some("gold"); files [("a", Executable, 2), ("b", Symlink, 1)]; "#
            .to_owned()
            + r#"changed Some(["a", "b"]); turns 1; replies Some(["done"]); trial Some(1)"#
    );
    passing.redfirst(&["prove"]).exits(0).omits("unexercised");
    project("missing").run(&[]).exits(1);
    project("''").run(&[]).exits(2).says("`file`: it is empty");
}

/// A project with a cache of its own.
struct Cached(Project);

impl Cached {
    fn new() -> Self {
        Self(project(Component::default().wasm()))
    }

    fn command(&self) -> Command {
        let mut command = self.0.command(&["oracle", "verify", "oracles/acme.wasm"]);
        command.env("XDG_CACHE_HOME", self.0.path("cache"));
        command
    }

    fn load(&self) {
        Outcome::of(&mut self.command()).exits(0);
    }

    fn entries(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.0.path("cache/redfirst/oracles")).unwrap();
        let files = files.map(|file| file.unwrap().path());
        files.filter(|file| file.extension().is_some_and(|it| it == "cwasm")).collect()
    }
}

#[test]
fn a_sound_cache_entry_is_reused_and_a_damaged_one_is_rebuilt() {
    let cached = Cached::new();
    cached.load();
    let entry = cached.entries().remove(0);
    let (code, inode) = (fs::read(&entry).unwrap(), entry.metadata().unwrap().ino());
    cached.load();
    assert_eq!(entry.metadata().unwrap().ino(), inode);

    let mut flipped = code.clone();
    flipped[code.len() / 2] ^= 1;
    for damaged in [&flipped, &code[..100], &[]] {
        let modified = entry.metadata().unwrap().modified().unwrap();
        fs::write(&entry, damaged).unwrap();
        fs::File::open(&entry).unwrap().set_modified(modified).unwrap();
        cached.load();
        let rebuilt = fs::read(&entry).unwrap();
        assert!(rebuilt != damaged && rebuilt.len() == code.len());
    }
}

#[test]
fn runs_that_start_together_share_one_entry() {
    let cached = Cached::new();
    let start = |_| cached.command().stdout(Stdio::piped()).spawn().unwrap();
    for child in (0..6).map(start).collect::<Vec<_>>() {
        Outcome::from(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(cached.entries().len(), 1);
}

#[test]
fn a_cache_that_cannot_be_written_or_trusted_only_costs_time() {
    let blocked = Cached::new();
    blocked.0.write("cache", "a file stops even root from making the folder");
    blocked.load();

    let shared = Cached::new();
    let folder = shared.0.path("cache/redfirst/oracles");
    fs::create_dir_all(&folder).unwrap();
    fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
    shared.load();
    assert_eq!(shared.entries().len(), 0);
}

/// `tools/dist/check` relies on this to show that the shipped binary compiles no built-in.
#[test]
fn a_compile_leaves_a_lock_file() {
    let cached = Cached::new();
    cached.load();
    assert!(cached.entries()[0].with_extension("lock").exists());
}
