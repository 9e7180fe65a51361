//! Scaffolds a plugin in each language, builds it with the real toolchain, and runs it.
//!
//! Building and compiling an interpreter is slow, so a language's example and probe go into the
//! same component as its scaffold, and a build is kept until its source changes.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Outcome, Project, repository, scenario};

fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn source(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

struct Scaffold {
    folder: Project,
    path: String,
    /// Tests that share a toolchain take turns to install it and to build.
    _turn: File,
}

impl Scaffold {
    fn new(language: &str, toolchain: &str) -> Self {
        let turn = File::create(kept(&format!("{toolchain}.lock"))).unwrap();
        turn.lock().unwrap();
        let bin = Outcome::of(&mut Command::new(
            repository().join("tools/scripts/install").join(toolchain),
        ));
        let path = format!("{}:{}", bin.exits(0).stdout.trim(), std::env::var("PATH").unwrap());
        let folder = Project::bare();
        folder.redfirst(&["oracle", "new", "acme", "--lang", language]).exits(0);
        Self { folder, path, _turn: turn }
    }

    fn shell(&self, command: &str) -> Outcome {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(self.folder.path("acme")).env("PATH", &self.path);
        Outcome::of(
            shell
                .env("CARGO_TARGET_DIR", kept("plugin-target"))
                .env("CARGO_PROFILE_DEV_DEBUG", "0"),
        )
    }

    fn add(&self, name: &str, text: &str) {
        let old = fs::read_to_string(self.folder.path("acme").join(name)).unwrap_or_default();
        self.folder.write(&format!("acme/{name}"), old + text);
    }

    fn build(self) -> Vec<u8> {
        let sources =
            self.shell("echo $PATH; find . -type f ! -name '*.pyc' | sort | xargs cat").stdout;
        let built = kept(&format!("plugin-{}.wasm", blake3::hash(sources.as_bytes())));
        if !built.exists() {
            self.shell("./build.sh").exits(0);
            fs::copy(self.folder.path("acme.wasm"), built.with_extension("part")).unwrap();
            fs::rename(built.with_extension("part"), &built).unwrap();
        }
        fs::read(built).unwrap()
    }
}

fn python() -> Scaffold {
    let scaffold = Scaffold::new("python", "plugin-toolchains");
    scaffold.add("example.py", &source("oracles/examples/syntax/plugin.py"));
    scaffold.add("probe.py", &source("host/tests/data/probe/probe.py"));
    scaffold.add("plugin.py", "import example, probe\n");
    scaffold
}

fn project(wasm: &[u8], agent: &str, check: &str) -> Project {
    Project::single(agent, &format!("checks:\n- acme/{check}")).with("oracles/acme.wasm", wasm)
}

fn passes_and_fails(wasm: &[u8], check: &str, good_agent: &str, bad_agent: &str, complaint: &str) {
    let project = project(wasm, good_agent, check);
    project.write("scenarios/bad.yaml", scenario(bad_agent, &format!("checks:\n- acme/{check}")));
    let outcome = project.run(&[]).exits(1).says(complaint);
    assert_eq!((outcome.tally("s"), outcome.tally("bad")), ([1, 0, 0], [0, 1, 0]));
    let verified = project.redfirst(&["oracle", "verify", "oracles/acme.wasm", "--json"]);
    let verified = verified.json();
    let name = format!("acme/{}", check.split(':').next().unwrap());
    let attempts =
        verified["attempts"].as_array().unwrap().iter().filter(|it| it["oracle"] == name);
    assert_eq!(attempts.map(|it| &it["outcome"]).collect::<Vec<_>>(), ["same"; 3], "{verified:#}");
}

fn the_scaffolds_oracle_works(wasm: &[u8]) {
    passes_and_fails(wasm, "max-words: 2", "echo one two", "echo one two three", "has 3 words");
}

/// A ban on an argument, which can be proved, outlasts a crash, and never sees a secret.
fn it_reads_processes(wasm: &[u8]) {
    let ban = |agent: &str| project(wasm, agent, "never-ran: hush-hush\n- contains: ok");
    ban("/bin/echo ok").redfirst(&["prove"]).exits(if cfg!(target_os = "linux") { 0 } else { 3 });
    ban("echo ok").with("redfirst.toml", "watch = false").run(&[]).exits(3).says("not watched");
    if cfg!(target_os = "linux") {
        ban("/bin/echo hush-hush; exit 1").run(&[]).exits(1).says("1 had it");
        let agent = "{command: '/bin/true $KEY', secrets: KEY, env: {KEY: hush-hush}}";
        let text =
            format!("agent: {agent}\nwhen: go\ntrials: 1\nchecks: [acme/never-ran: hush-hush]");
        ban("").with("scenarios/s.yaml", text).run(&[]).exits(3).says("a plugin sees only");
    }
}

/// The one message that 100 calls gave, in each of two processes.
fn only_answer(wasm: &[u8], check: &str) -> Value {
    let project = project(wasm, "echo", &vec![check; 100].join("\n- acme/"));
    let mut messages = Vec::new();
    for _ in 0..2 {
        let outcome =
            Outcome::of(project.command(&["run", "--json"]).env("PROBED", "yes")).exits(0);
        let checks = outcome.scenario("s")["trials"][0]["checks"].as_array().unwrap().clone();
        messages.extend(checks.iter().map(|check| check["message"].as_str().unwrap().to_owned()));
    }
    assert_eq!(messages, vec![messages[0].clone(); 200]);
    serde_json::from_str(&messages[0]).unwrap()
}

#[test]
fn a_plugin_in_rust() {
    let scaffold = Scaffold::new("rust", "wasm-toolchain");
    scaffold.shell("cargo test --quiet").exits(0).says("1 passed");
    scaffold.shell("./build.sh").exits(0);
    the_scaffolds_oracle_works(&fs::read(scaffold.folder.path("acme.wasm")).unwrap());

    scaffold.folder.write("acme/src/lib.rs", source("oracles/examples/secrets/src/lib.rs"));
    scaffold.shell("cargo test --quiet").exits(0).says("1 passed");
    let leak = "printf 'a\\nAKIA%016d\\n' 0 > .env";
    passes_and_fails(
        &scaffold.build(),
        "none-added:",
        "echo a > .env",
        leak,
        ".env:2 gained an AWS",
    );
}

#[test]
fn a_plugin_in_python() {
    let scaffold = python();
    scaffold.shell("python3 -m unittest").exits(0).says("Ran 1 test");
    let wasm = scaffold.build();
    the_scaffolds_oracle_works(&wasm);
    it_reads_processes(&wasm);
    passes_and_fails(
        &wasm,
        "python-parses:",
        "echo 'x = 1' > a.py",
        "echo 'x = (' > a.py",
        "never closed",
    );
    let crashed = project(&wasm, "echo", "crash:").run(&[]).exits(3);
    crashed.says("oracles/acme.wasm").says("last words").says("a bug");
}

#[test]
fn a_plugin_in_javascript() {
    let scaffold = Scaffold::new("js", "plugin-toolchains");
    scaffold.add("example.js", &source("oracles/examples/commits/plugin.js"));
    scaffold.add("probe.js", &source("host/tests/data/probe/probe.js"));
    scaffold.add("plugin.js", "export * from './example.js';\nexport * from './probe.js';\n");
    scaffold.shell("node --test").exits(0).says("pass 1");
    let wasm = scaffold.build();
    the_scaffolds_oracle_works(&wasm);
    it_reads_processes(&wasm);
    let commit = |subject| format!("git commit -q --allow-empty -m '{subject}'");
    passes_and_fails(&wasm, "conventional: fix", &commit("fix: a"), &commit("stuff"), "start with");
    project(&wasm, "echo", "crash:").run(&[]).exits(3).says("acme.wasm: RangeError: a bug");
    assert_eq!(only_answer(&wasm, "reach:")["calls"], 1);
}

#[test]
fn the_examples_own_tests_pass() {
    let scaffold = Scaffold::new("js", "plugin-toolchains");
    let examples = repository().join("oracles/examples");
    let within =
        |folder, command| scaffold.shell(&format!("cd {:?} && {command}", examples.join(folder)));
    within("syntax", "python3 -B -m unittest").exits(0).says("Ran 2 tests");
    within("commits", "node --test").exits(0).says("pass 2");
}

#[test]
fn a_plugin_reaches_nothing_never_waits_and_keeps_no_state() {
    let outside = Project::bare().with("note", "outside");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (file, port) = (outside.path("note"), listener.local_addr().unwrap().port());
    let reached =
        |seen: &Value| json!([seen["file"], seen["socket"], seen["variable"], seen["calls"]]);

    let scaffold = python();
    let native =
        scaffold.shell(&format!("PROBED=yes python3 -B probe.py {file:?} {port}")).exits(0);
    assert_eq!(reached(&native.json()), json!(["outside", "connected", "yes", 1]));
    listener.accept().unwrap();

    // If it slept, each call would take a day.
    let args = json!({"file": file, "port": port, "sleep": 86_400});
    let seen = only_answer(&scaffold.build(), &format!("reach: {args}"));
    assert_eq!(reached(&seen), json!(["refused", "refused", null, 1]));
    assert_eq!(seen["time"], 946_684_800.0);
    assert!(listener.accept().is_err());
}
