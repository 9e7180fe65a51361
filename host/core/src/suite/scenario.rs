//! A loaded scenario, which is the same whether it was written in YAML or in Markdown.
//!
//! A scenario's hash is that of its JSON. Places are skipped, so moving a line does not change it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Agent, AnswerRule, Bar, MockServer, Mode, Node, StubAnswer};
use crate::diagnostic::Place;
use crate::evidence::WORKSPACE;
use crate::files::join;

/// Paths are normalised and relative: to the workspace for `files` and `cwd`, else to the project.
/// The empty path is the root.
#[derive(Clone, Debug, Serialize)]
pub struct Scenario {
    pub id: String,
    #[serde(skip)]
    pub place: Place,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub category: Option<String>,
    pub rule: Vec<Citation>,
    pub source: Option<String>,
    /// The project's default unless the scenario names one. None for a static scenario.
    pub agent: Option<Agent>,
    /// The scenario's own choice, which is already applied to `agent`.
    #[serde(skip)]
    pub model: Option<String>,
    /// Whether it is a rule for `audit`, which is checked on logs and never run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sessions: bool,
    /// The revision that a `.` fixture is taken from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixture_rev: Option<String>,
    pub fixture: Fixture,
    /// None removes the path.
    pub files: BTreeMap<String, Option<String>>,
    pub expand: Vec<String>,
    pub ignore: Vec<String>,
    pub cwd: String,
    pub git: bool,
    pub origin: bool,
    pub stubs: BTreeMap<String, Vec<StubAnswer>>,
    pub subject: Subject,
    /// None means that the agent keeps all of its tools.
    pub tools: Option<Vec<String>>,
    pub allow_denials: bool,
    /// Hook events, MCP servers and typed commands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_dead: Vec<String>,
    /// Turn numbers, counting from 1.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expect_block: Vec<u32>,
    pub env: BTreeMap<String, String>,
    pub allow_hosts: Vec<String>,
    pub setup: Vec<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prepare: Vec<Step>,
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<Service>,
    /// Empty for a static scenario.
    pub turns: Vec<String>,
    /// The scripted model's answers. None means that a real model is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<Vec<ScriptStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<AnswerRule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop_when: Vec<Check>,
    /// Whether one check of `stop_when` is enough.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stops_on_any: bool,
    /// Mock servers, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp: BTreeMap<String, MockServer>,
    pub requires: Vec<Check>,
    /// With `expected` and `assert.sh` already turned into checks.
    pub checks: Vec<Check>,
    pub judge: Vec<Criterion>,
    pub bar: Bar,
    /// The share of trials that must fail under `prove --against`; None means enough to break `bar`.
    pub red_bar: Option<Bar>,
    pub timeout: Duration,
    pub budget: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_requests: Option<u64>,
    pub class: Option<Class>,
    pub controls: BTreeMap<String, Control>,
    pub mutants: Vec<Mutant>,
    pub known_red: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_checks: Vec<String>,
    pub allow_idle: Option<String>,
    pub archived: Option<String>,
}

impl Scenario {
    pub fn is_static(&self) -> bool {
        self.turns.is_empty()
    }

    /// The folder that the agent starts in, from the folder that holds the workspace.
    pub fn start_folder(&self) -> String {
        self.cwd.strip_prefix("../").map_or_else(|| join(WORKSPACE, &self.cwd), Into::into)
    }

    /// Whether a check may look into the agent's home folder, which is otherwise not kept.
    pub fn refers_to_home(&self) -> bool {
        let checks = (&self.requires, &self.checks, &self.stop_when, &self.judge);
        serde_json::to_string(&checks).is_ok_and(|text| text.contains("\"~/"))
    }

    /// Whether a script replaces the model, in which case results say nothing about a real one.
    pub fn is_scripted(&self) -> bool {
        self.script.is_some()
    }
}

/// One answer of the scripted model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum ScriptStep {
    /// Ends the turn.
    Reply(String),
    /// A command for the agent's shell tool, whatever that is called.
    Shell(String),
    /// If `input` is text, it is the input of a free-form tool.
    Tool {
        name: String,
        input: Node,
        /// The steps of the sub-agent that it starts.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        script: Vec<ScriptStep>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Citation {
    pub file: String,
    pub phrase: String,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Fixture {
    Empty,
    /// Relative to the project root, so it starts with the fixtures folder.
    Folder(String),
    /// `fixture: .`
    Project,
}

/// What is under test. Every path exists in the project.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Subject {
    /// Each is one skill's folder, which holds a `SKILL.md`.
    pub skills: Vec<String>,
    pub plugins: Vec<String>,
    /// Each is a file.
    pub instructions: Vec<String>,
    pub mount: Vec<String>,
}

impl Subject {
    pub fn lists(&mut self) -> [&mut Vec<String>; 4] {
        [&mut self.skills, &mut self.plugins, &mut self.instructions, &mut self.mount]
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let lists = [&self.skills, &self.plugins, &self.instructions, &self.mount];
        lists.into_iter().flatten().map(String::as_str)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub name: Option<String>,
    pub run: String,
    pub each: bool,
    /// Empty means always.
    pub if_any: BTreeMap<String, String>,
    #[serde(skip)]
    pub place: Place,
}

type Record = BTreeMap<String, String>;

impl Step {
    /// One item for each time that the step runs, holding its `setup` record if it has `each`.
    pub fn invocations<'a>(&self, setup: &'a [Record]) -> Vec<Option<&'a Record>> {
        let fits = |record: &Record| {
            self.if_any.iter().all(|(field, value)| record.get(field) == Some(value))
        };
        if !self.if_any.is_empty() && !setup.iter().any(fits) {
            Vec::new()
        } else if self.each {
            setup.iter().map(Some).collect()
        } else {
            vec![None]
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    /// Such as `contains` or `acme/no-secrets`.
    pub oracle: String,
    pub args: Node,
    pub name: Option<String>,
    pub chafe: Option<String>,
    pub needs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    #[serde(skip)]
    pub place: Place,
}

impl Check {
    /// A check with no options, located at its arguments.
    pub fn new(oracle: &str, args: Node) -> Self {
        let place = args.place.clone();
        Self {
            oracle: oracle.into(),
            args,
            name: None,
            chafe: None,
            needs: Vec::new(),
            weight: None,
            place,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Criterion {
    /// The criterion, the trap or the question.
    pub text: String,
    pub kind: CriterionKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum CriterionKind {
    Must,
    Trap,
    Question {
        /// A text selection, shown to the judge before and after. None shows the usual material.
        compare: Option<Node>,
        labels: Vec<String>,
        /// One of `labels`.
        pass: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Positive,
    Negative,
}

/// Changes to a scenario. A field that is None keeps the scenario's own value.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Control {
    pub env: BTreeMap<String, Option<String>>,
    pub files: BTreeMap<String, Option<String>>,
    pub skills: Option<Vec<String>>,
    pub plugins: Option<Vec<String>>,
    pub instructions: Option<Vec<String>>,
    pub mount: Option<Vec<String>>,
    pub agent: Option<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<Vec<ScriptStep>>,
    /// Ids or categories, each of which names some scenario. None means all but negatives.
    pub expect_red: Option<Vec<String>>,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Mutant {
    pub files: BTreeMap<String, Option<String>>,
    pub reply: Option<String>,
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Service {
    pub run: String,
    pub ready: Option<String>,
    #[serde(skip)]
    pub place: Place,
}
