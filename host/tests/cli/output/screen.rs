//! What a series of commands printed, without what differs from one machine or moment to the next.

use std::fmt::Write;
use std::process::Command;

use regex::{Captures, Regex};
use snapbox::{Assert, Data};

use crate::support::{Outcome, Project, repository};

const VARYING: &[(&str, &str)] = &[
    (r"2> .*compiling the built-in .*\n", ""),
    (r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)", "[time]"),
    (r#"("millis": )\d+"#, "$1[n]"),
    (r#"time="[\d.]+""#, r#"time="[n]""#),
    (r#"uuid="[^"]+""#, r#"uuid="[id]""#),
    (r" *\b\d+(\.\d+)? (ms|s)\b", " [duration]"),
    (r"\[duration\]  +", "[duration]  "),
    (r"seed \d{4,}", "seed [random]"),
    (r"\b[0-9a-f]{40,64}\b", "[hash]"),
    (r#"(?s)("enforced": )\{.*?\}"#, "$1[by this machine]"),
    (r"\b(bubblewrap|landlock|seatbelt)\b", "[sandbox]"),
    (r"redfirst-[0-9]+-[0-9A-Za-z-]+", "[scratch]"),
    (r#"[^\s"]*/redfirst-scratch-\w+"#, "[scratch]"),
    (r#"(_us": )\d+"#, "$1[n]"),
    (r#"("program": ")[^"]*/"#, "$1[folder]/"),
    (r#""sed\w{6}""#, r#""[temporary file]""#),
    (r"\b(zsh|bash|sh) …", "[shell] …"),
];

pub struct Screen<'a> {
    project: &'a Project,
    text: String,
}

impl<'a> Screen<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self { project, text: String::new() }
    }

    /// Runs the binary with these space-separated arguments.
    pub fn enter(&mut self, line: &str) -> &mut Self {
        self.enter_with(line, |command| command)
    }

    pub fn enter_with(
        &mut self,
        line: &str,
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> &mut Self {
        let mut command = self.project.command(&line.split(' ').collect::<Vec<_>>());
        let Outcome { code, stdout, stderr } = Outcome::of(prepare(&mut command));
        let stderr: String = stderr.lines().map(|line| format!("2> {line}\n")).collect();
        let code = code.expect("no signal was sent");
        writeln!(self.text, "$ redfirst {line}\n{stderr}{stdout}[exit {code}]\n").unwrap();
        self
    }

    pub fn note(&mut self, text: &str) -> &mut Self {
        writeln!(self.text, "# {text}").unwrap();
        self
    }

    /// `REDFIRST_BLESS=1` rewrites the snapshot in place of failing.
    #[track_caller]
    pub fn matches(&self, name: &str) {
        let file = repository().join(format!("host/tests/snapshots/{name}.txt"));
        let seen = self.steady();
        if std::env::var_os("REDFIRST_BLESS").is_some_and(|value| value == "1") {
            std::fs::write(&file, &seen).unwrap();
        }
        Assert::new().eq(seen, Data::read_from(&file, None).raw());
    }

    fn steady(&self) -> String {
        let root = self.project.root().canonicalize().unwrap();
        let text = self.text.replace(root.to_str().unwrap(), "[project]");
        let mut runs = Vec::new();
        let numbered =
            Regex::new(r"\d{8}-\d{6}-\d{6}").unwrap().replace_all(&text, |id: &Captures| {
                if !runs.contains(&id[0].to_owned()) {
                    runs.push(id[0].to_owned());
                }
                format!("[run {}]", runs.iter().position(|known| *known == id[0]).unwrap() + 1)
            });
        VARYING.iter().fold(numbered.into_owned(), |text, (pattern, steady)| {
            Regex::new(pattern).unwrap().replace_all(&text, *steady).into_owned()
        })
    }
}
