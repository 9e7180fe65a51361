//! The arguments that select text, and the reading of it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::excerpt::Source;
use super::narrow::Narrowing;
use super::seams::runs_on;
use super::wording::plural;
use super::{Case, Excerpt, Files, Moment, Origin, Pattern, Reading, decode, markdown};
use crate::{Damage, Evidence, Finding, Plan, Result, Trait};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Replies {
    #[default]
    All,
    Last,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stream {
    #[default]
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Whitespace {
    #[default]
    Exact,
    Collapse,
    Unwrap,
}

/// Some text: the reply, or files, or a part of either.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Selection {
    #[serde(flatten)]
    pub files: Files,
    /// Compare with the files as they stood after this turn, not with `before`.
    #[schemars(range(min = 1))]
    pub since: Option<u32>,
    /// `last` reads only the agent's final message.
    #[serde(default)]
    pub reply: Replies,
    /// `stderr` reads a command agent's stderr in place of its reply.
    #[serde(default)]
    pub stream: Stream,
    /// The Markdown section whose heading is this, or starts with it and then a space or colon.
    pub section: Option<String>,
    /// Two whole-line markers; selects the lines between them.
    pub between: Option<Vec<String>>,
    /// A regex; selects every match (group 1 if it has one), one per line.
    pub capture: Option<String>,
    /// Only the lines added since `before`.
    #[serde(default)]
    pub added: bool,
    /// Only the text outside code fences and HTML comments.
    #[serde(default)]
    pub prose: bool,
    /// `collapse` makes each run of whitespace one space; `unwrap` makes each paragraph and list
    /// item one line.
    #[serde(default)]
    pub whitespace: Whitespace,
    /// `ignore` makes upper and lower case the same.
    #[serde(default)]
    pub case: Case,
    /// For an oracle that judges line by line: `whitespace: collapse` then works within each line.
    #[serde(skip)]
    pub keeps_lines: bool,
}

impl Selection {
    pub fn reads_files(&self) -> bool {
        self.files.file.is_some()
    }

    /// This selection, with the arguments that it does not give taken from `shared`.
    pub fn or(&self, shared: &Self) -> Self {
        fn pick<T: Clone + Default + PartialEq>(own: &T, shared: &T) -> T {
            if *own == T::default() { shared } else { own }.clone()
        }
        let (own, files) = (&self.files, &shared.files);
        Self {
            files: Files {
                file: pick(&own.file, &files.file),
                except: pick(&own.except, &files.except),
                moment: pick(&own.moment, &files.moment),
            },
            since: pick(&self.since, &shared.since),
            reply: pick(&self.reply, &shared.reply),
            stream: pick(&self.stream, &shared.stream),
            section: pick(&self.section, &shared.section),
            between: pick(&self.between, &shared.between),
            capture: pick(&self.capture, &shared.capture),
            added: self.added || shared.added,
            prose: self.prose || shared.prose,
            whitespace: pick(&self.whitespace, &shared.whitespace),
            case: pick(&self.case, &shared.case),
            keeps_lines: self.keeps_lines || shared.keeps_lines,
        }
    }

    /// Whether it picks less than whole files or replies.
    pub fn is_partial(&self) -> bool {
        let is_marked = self.section.is_some() || self.between.is_some() || self.capture.is_some();
        is_marked || self.added || self.prose
    }

    /// Refuses arguments that make no sense together, and says what the selection reads.
    pub fn plan(&self) -> Result<Plan, String> {
        self.validate()?;
        if self.since.is_some() && !self.added {
            return Err("`since`: it has no effect here without `added: true`".into());
        }
        if self.added {
            return self.compared_files();
        }
        if self.reads_files() {
            return self.files.plan();
        }
        let mut traits = vec![Trait::NeedsAgent];
        traits.extend((self.stream == Stream::Stdout).then_some(Trait::ReadsReply));
        Ok(Plan { traits, ..self.files.moment.plan()? })
    }

    /// As [`plan`](Self::plan), for a check that compares files with their earlier selves.
    pub fn comparison_plan(&self) -> Result<Plan, String> {
        self.files.globs()?;
        self.validate()?;
        if self.added {
            return Err("`added`: this check compares with `before` already".into());
        }
        self.compared_files()
    }

    fn compared_files(&self) -> Result<Plan, String> {
        let paths = self.files.globs()?.contents();
        Ok(Plan { paths, ..self.files.moment.comparison_plan(self.since)? })
    }

    fn validate(&self) -> Result<(), String> {
        let first_of = |keys: &[(&'static str, bool)]| keys.iter().find(|it| it.1).map(|it| it.0);
        let (is_last, is_stderr) = (self.reply == Replies::Last, self.stream == Stream::Stderr);
        if self.reads_files() {
            self.files.globs()?;
            if let Some(key) = first_of(&[("reply", is_last), ("stream", is_stderr)]) {
                return Err(format!("`{key}`: it selects what the agent said, so drop `file`"));
            }
        } else if let Some(key) = first_of(&[
            ("except", !self.files.except.is_empty()),
            ("at", self.files.moment.at.as_ref().is_some_and(|at| at != "after")),
            ("added", self.added),
            ("since", self.since.is_some()),
        ]) {
            return Err(format!("`{key}`: it applies to files, so it needs `file`"));
        } else if is_last && is_stderr {
            return Err("`reply`: stderr has no messages; pick one turn's with `turn`".into());
        }
        Narrowing::new(self, Reading::Clean).map(drop)
    }

    /// The selected text: one excerpt for each file in the snapshot `at`, or one for the reply.
    /// Finding no file, section, marker or capture fails the check.
    pub fn read(
        &self,
        evidence: &dyn Evidence,
        at: &str,
        reading: Reading,
    ) -> Result<Vec<Excerpt>> {
        let narrowing = Narrowing::new(self, reading)?;
        if !self.reads_files() {
            return Ok(vec![narrowing.apply(self.said(evidence)?, None)?]);
        }
        let baseline =
            self.added.then(|| Moment::baseline(evidence, at, self.since)).transpose()?;
        let changed = baseline.as_ref().and_then(|old| evidence.changed_paths(old, at));
        let is_marked = self.section.is_some() || self.between.is_some();
        let read = |at: &str, path: &str| Some(decode(evidence.read_file(at, path)?, reading));
        let mut excerpts = Vec::new();
        for entry in self.files.readable(evidence, at)? {
            let is_same = changed.as_ref().is_some_and(|it| it.binary_search(&entry.path).is_err());
            let (text, old) = if is_same && !is_marked {
                (None, None)
            } else {
                let text = read(at, &entry.path);
                let text = text.ok_or_else(|| format!("{} cannot be read", entry.path))?;
                (Some(text), baseline.as_ref().and_then(|old| read(old, &entry.path)))
            };
            excerpts.push(narrowing.apply(Source::file(at, &entry.path, text), old.as_deref())?);
        }
        Ok(excerpts)
    }

    /// The selected text of one file, whatever `file` says. None if the file is not there.
    pub fn read_one(
        &self,
        evidence: &dyn Evidence,
        at: &str,
        path: &str,
        reading: Reading,
    ) -> Result<Option<Excerpt>> {
        let Some(bytes) = evidence.read_file(at, path) else { return Ok(None) };
        let source = Source::file(at, path, Some(decode(bytes, reading)));
        Narrowing::new(self, reading)?.apply(source, None).map(Some)
    }

    fn said(&self, evidence: &dyn Evidence) -> Result<Source> {
        let (count, turn) = (evidence.turn_count(), self.files.moment.turn);
        let mut turns = turn.map_or(1..=count, |turn| turn..=turn);
        if count == 0 || *turns.end() > count {
            return Err(format!("the trial did not reach turn {}", turn.unwrap_or(1)).into());
        }
        let replies = |turn| evidence.replies(turn).unwrap_or_default();
        let (mut lead, mut open) = (Vec::new(), Vec::new());
        let (origin, messages) = if self.stream == Stream::Stderr {
            let all = evidence.turns()?.into_iter().zip(1..);
            let chosen = all.filter(|(_, turn)| turns.contains(turn)).map(|(it, _)| it.stderr);
            let messages = chosen.collect::<Option<Vec<_>>>();
            (Origin::Stderr { turns }, messages.ok_or("only a command agent has a stderr")?)
        } else if self.reply == Replies::Last {
            let end = *turns.end();
            let turn = turns.rfind(|&turn| !replies(turn).is_empty()).unwrap_or(end);
            let mut all = replies(turn);
            let run = runs_on(evidence, turn, &all).into_iter().rev().skip(1).take_while(|&it| it);
            let last = all.pop();
            lead = all.split_off(all.len() - run.count());
            (Origin::LastMessage { turn }, last.into_iter().collect())
        } else {
            let mut messages = Vec::new();
            for turn in turns.clone() {
                let all = replies(turn);
                open.extend(runs_on(evidence, turn, &all));
                messages.extend(all);
            }
            (Origin::Reply { turns }, messages)
        };
        let (mut text, mut breaks, mut seams) = (String::new(), Vec::new(), Vec::new());
        for (index, message) in messages.iter().enumerate().filter(|it| !it.1.is_empty()) {
            if !text.is_empty() {
                seams.extend((open.get(index - 1) == Some(&true)).then_some(text.len()));
                text.extend((!text.ends_with('\n')).then_some('\n'));
                breaks.push(text.len());
            }
            text += message;
        }
        Ok(Source { origin, text: Some(text), breaks, seams, lead })
    }

    /// Reads the selection and judges it; with `at: new-branch`, on each branch until one passes.
    pub fn check(
        &self,
        evidence: &dyn Evidence,
        reading: Reading,
        judge: &dyn Fn(&[Excerpt]) -> Result<Finding>,
    ) -> Result<Finding> {
        self.check_at(evidence, &|at| judge(&self.read(evidence, at, reading)?))
    }

    /// As [`check`](Self::check), for a judge that does its own [`read`](Self::read).
    pub fn check_at(
        &self,
        evidence: &dyn Evidence,
        judge: &dyn Fn(&str) -> Result<Finding>,
    ) -> Result<Finding> {
        if self.reads_files() { self.files.moment.check(evidence, judge) } else { judge("") }
    }

    /// Reads the selection and proposes damage to it, on every snapshot that it could hold on.
    pub fn damage(
        &self,
        evidence: &dyn Evidence,
        reading: Reading,
        propose: &dyn Fn(&[Excerpt]) -> Result<Vec<Damage>>,
    ) -> Result<Vec<Damage>> {
        if !self.reads_files() {
            return propose(&self.read(evidence, "", reading)?);
        }
        self.files.moment.damage(evidence, &|at| propose(&self.read(evidence, at, reading)?))
    }

    /// The user's own text, given the treatment of whitespace that the selected text gets.
    pub fn normalise(&self, text: &str) -> String {
        match self.whitespace {
            Whitespace::Exact => text.to_owned(),
            Whitespace::Collapse => markdown::collapse(text),
            Whitespace::Unwrap => markdown::unwrap_text(text),
        }
    }

    /// A search for the user's text, the argument `key`, that follows `whitespace` and `case`.
    pub fn literal(&self, key: &str, text: &str) -> Result<Pattern, String> {
        let mut wanted = self.normalise(text);
        if self.whitespace == Whitespace::Collapse {
            // A space typed at either end marks the edge of a word.
            let space = |is_there| if is_there { " " } else { "" };
            wanted = [space(text.starts_with(' ')), &wanted, space(text.ends_with(' '))].concat();
        }
        Pattern::literal(key, &wanted, self.case)
    }

    /// What these excerpts are, for a message.
    pub fn name(&self, excerpts: &[Excerpt]) -> String {
        match excerpts {
            [only] => only.name().to_owned(),
            _ => format!("{}{}", plural(excerpts.len(), "file"), self.qualifier()),
        }
    }

    /// What follows a file's name in a message, such as `, section DEC-7`.
    pub fn qualifier(&self) -> String {
        let mut words = String::new();
        if let Some(section) = &self.section {
            words += &format!(", section {section}");
        }
        if let Some([start, end]) = self.between.as_deref() {
            words += &format!(", between {start} and {end}");
        }
        match (self.added, self.prose) {
            (true, true) => words += ", added prose",
            (true, false) => words += ", added lines",
            (false, true) => words += ", prose",
            (false, false) => {}
        }
        if let Some(capture) = &self.capture {
            words += &format!(", captures of /{capture}/");
        }
        words
    }
}
