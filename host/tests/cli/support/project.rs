//! A throwaway project, and what the binary says about it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_redfirst");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Filled before any test uses it, so that no test sees the notice of a built-in being compiled.
static CACHE: std::sync::LazyLock<PathBuf> = std::sync::LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let mut list = Command::new(BINARY);
    Outcome::of(list.args(["oracle", "list"]).current_dir("/").env("XDG_CACHE_HOME", &cache))
        .exits(0);
    cache
});

pub struct Project {
    folder: TempDir,
}

impl Project {
    /// A folder with nothing in it. The space in its name catches bad quoting.
    pub fn bare() -> Self {
        Self { folder: tempfile::Builder::new().prefix("test project ").tempdir().unwrap() }
    }

    pub fn unspaced() -> Self {
        Self { folder: TempDir::new().unwrap() }
    }

    pub fn new() -> Self {
        Self::bare().with("redfirst.toml", "")
    }

    /// A copy of a project in `tests/data`.
    pub fn copy_of(name: &str) -> Self {
        let project = Self::bare();
        let original = repository().join("host/tests/data").join(name).join(".");
        Outcome::of(Command::new("cp").arg("-R").arg(original).arg(project.root())).exits(0);
        project
    }

    /// One scenario, `s`, whose agent is a shell command. `keys` is more YAML: its checks, at least.
    pub fn single(command: &str, keys: &str) -> Self {
        Self::new().with("scenarios/s.yaml", scenario(command, keys))
    }

    pub fn with(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    /// The binary in a cleared environment, with a compile cache that all tests share.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(self.root()).stdin(Stdio::null()).env_clear();
        command
            .envs(["PATH", "HOME"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("XDG_CACHE_HOME", &*CACHE);
        command
    }

    pub fn redfirst(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// `redfirst run --json`, and more arguments.
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.redfirst(&[&["run", "--json"], args].concat())
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(args);
        git.current_dir(self.root()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        Outcome::of(&mut git).exits(0).stdout.trim().to_owned()
    }

    /// Commits everything and returns the commit's id.
    pub fn commit(&self) -> String {
        self.git(&["init", "-q"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "step"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

/// YAML for a command agent, with one turn and one trial unless `keys` says otherwise.
pub fn scenario(command: &str, keys: &str) -> String {
    let has = |key: &str| keys.lines().any(|line| line.starts_with(key));
    let when = if has("when:") { "" } else { "when: go\n" };
    let trials = if has("trials:") || has("bar:") { "" } else { "trials: 1\n" };
    format!("agent: {}\n{when}{trials}{keys}\n", json!({ "command": command }))
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert!(!stderr.contains("panicked at host"), "{stderr}");
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no {words:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn omits(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.text()))
    }

    #[track_caller]
    pub fn scenario(&self, id: &str) -> Value {
        let json = self.json();
        let found = json["scenarios"].as_array().unwrap().iter().find(|one| one["id"] == id);
        found.unwrap_or_else(|| panic!("no scenario {id} in:\n{}", self.stdout)).clone()
    }

    /// Trials passed, failed and errored.
    #[track_caller]
    pub fn tally(&self, id: &str) -> [u64; 3] {
        let scenario = self.scenario(id);
        ["passed", "failed", "errored"].map(|key| scenario[key].as_u64().unwrap())
    }
}
