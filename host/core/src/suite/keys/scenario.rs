//! The keys of a scenario.

use std::collections::BTreeMap;
use std::time::Duration;

use super::*;
use crate::diagnostic::Diagnostics;
use crate::suite::read::{FromNode, Located, TextOr, table};
use crate::suite::{BarSpec, Check, Class, Node};
use crate::suite::{Choice, Mode};

pub type Files = Located<BTreeMap<FilePath, FileContent>>;
pub type Script = Located<Vec<Located<TextOr<Text, ScriptStepKeys>>>>;
pub type Paths = Vec<Located<RelativePath>>;

table!(ScenarioKeys {
    /// Unique in the project. Default: the folder's or file's name.
    id: Located<Name>,
    /// A line for the reader.
    title: Text,
    /// Labels for `--tag`.
    tags: Vec<Name>,
    /// A group that `expect-red` can name.
    category: Name,
    /// The rule that this pins: FILE — "phrase", split by semicolons. Each phrase must be in its file.
    rule: Vec<Located<Text>>,
    /// The real incident that this scenario comes from.
    source: Source,
    /// An agent's name, or a table such as {command: ...}. Default: the project's default agent.
    agent: AgentChoice,
    /// The agent's model, in place of its own setting.
    model: Name,
    /// A folder under fixtures/, or . for the project itself.
    fixture: Located<RelativePath>,
    /// Path to text, laid over the fixture before the commit. null removes the file.
    files: Files,
    /// Globs of fixture files in which {{today}} and the like expand.
    expand: Vec<Glob>,
    /// Globs to leave out of snapshots.
    ignore: Vec<Glob>,
    /// The folder that the agent starts in: one in the workspace, or ../NAME beside it if a step makes that.
    cwd: WorkingFolder,
    /// Whether the workspace is a clean repository on main with one commit. Default: true.
    git: bool,
    /// Whether a bare remote, origin, holds that commit. Default: false.
    origin: Located<bool>,
    /// Programs put first on PATH, with their answers. The first answer that matches wins.
    stubs: BTreeMap<Program, Vec<Located<StubKeys>>>,
    /// Skills under test: a skill's folder, its SKILL.md, or a folder of skills.
    skills: Paths,
    /// Folders of agent plugins under test.
    plugins: Paths,
    /// Instruction files under test.
    instructions: Paths,
    /// Other paths under test, staged read-only at $REDFIRST_SUBJECT/PATH.
    mount: Paths,
    /// The tools that the agent has. Default: all of its own.
    tools: Vec<Name>,
    /// Whether a denied tool call is accepted, and not an error. Default: false.
    allow_denials: bool,
    /// Hook events and MCP servers whose failure is no error, and each /command that need not exist.
    allow_dead: Vec<Name>,
    /// The turns, counted from 1, whose prompt a hook must block.
    expect_block: Vec<Located<Positive>>,
    /// Variables for the agent, steps and commands.
    env: BTreeMap<Variable, VariableValue>,
    /// Each HOST[:PORT] that the agent, steps and commands may reach.
    allow_hosts: Vec<Host>,
    /// Records to seed. A step with `each` gets the fields as SETUP_TYPE, SETUP_TEXT and so on.
    setup: Vec<TextOr<Text, BTreeMap<Field, String>>>,
    /// Commands run once for the run and fixture, before the commit. Every trial starts from the result.
    prepare: Vec<Located<Text>>,
    /// Programs that run beside the agent, from after the steps to the end of the trial: {run, ready}.
    services: Vec<Located<TextOr<Text, ServiceKeys>>>,
    /// Commands run in order after the commit, before the agent starts.
    steps: Vec<Located<TextOr<Text, StepKeys>>>,
    /// What the user says, turn by turn. Without any, the scenario is static.
    when: Located<Vec<Text>>,
    /// What the model does, with no key and no cost: {shell: COMMAND}, {tool, input}, or a reply.
    script: Script,
    /// `plan` starts the agent in its plan mode. `own-permissions` holds it to the fixture's permission rules.
    mode: Located<Mode>,
    /// Fixed answers to the agent's questions and plans: {question, answer or choose, max} or {plan, max}.
    answers: Vec<Located<AnswerKeys>>,
    /// Checks that end the trial as soon as they all hold, or {any: [...]}, of which one is enough.
    stop_when: StopWhen,
    /// Mock MCP servers, each of which replaces a real one of its name: server to tool to answers.
    mcp: Located<BTreeMap<Name, BTreeMap<Name, Vec<Located<MockKeys>>>>>,
    /// Checks that show that the trial reached the behaviour under test. Unmet is an error.
    requires: Vec<Check>,
    /// What must hold. Each item is ORACLE: ARGS.
    checks: Vec<Check>,
    /// Shorthand for contains and not-contains checks on the reply.
    expected: ExpectedKeys,
    /// Criteria for the judge: text, {trap: text}, or {ask, compare, labels, pass}.
    judge: Vec<Located<TextOr<Text, CriterionKeys>>>,
    /// How many times to run it. Default: 3, or 1 with a script.
    trials: Located<Positive>,
    /// How many trials must pass: all, majority, or k/n, which also sets trials. Default: all.
    bar: Located<BarSpec>,
    /// The share of trials that must fail under `prove --against`. Default: enough to break the bar.
    red_bar: BarSpec,
    /// How long a trial may take. Default: 10m.
    timeout: Duration,
    /// Dollars per trial.
    budget: BudgetDollars,
    /// The most requests that a trial may make to its model.
    max_requests: Positive,
    /// Makes it a rule that `redfirst audit` checks on the logs of real sessions.
    sessions: bool,
    /// The commit that `fixture: .` is taken from. The subject is still today's.
    fixture_rev: Located<Text>,
    /// Counts the scenario toward precision, recall and F1.
    class: Class,
    /// Variations, by name, under which the scenario must go red.
    controls: BTreeMap<Name, Located<ControlKeys>>,
    /// Damage to passing evidence that the checks must notice.
    mutants: Vec<Located<MutantKeys>>,
    /// Why this scenario may be red for now.
    known_red: Reason,
    /// Checks that are still to be written. While any is listed, the scenario cannot be green.
    missing_checks: Vec<Text>,
    /// Why an agent that does nothing may pass.
    allow_idle: Reason,
    /// Why this scenario is listed but not run.
    archived: Reason,
});

table!(StubKeys {
    /// A regular expression, tried on the arguments joined by spaces. Default: any call.
    args: Pattern,
    /// What to print.
    stdout: String,
    /// What to print on stderr.
    stderr: String,
    /// The exit code. Default: 0.
    exit: Integer<0, 255>,
});

table!(StepKeys {
    /// Lets `prove --steps` leave the step out.
    name: Name,
    /// The command, run by `sh -c`.
    run: Text,
    /// Whether to run it once per setup record.
    each: bool,
    /// Run only if some setup record has these fields.
    if_any: BTreeMap<Field, String>,
});

table!(ScriptStepKeys {
    /// A command for the agent's own shell tool, whatever that is called.
    shell: Text,
    /// The name of one of the agent's tools.
    tool: Name,
    /// The tool's arguments. Default: none.
    input: Node,
    /// The steps of the sub-agent that the call starts.
    script: SubagentScript,
});

/// Its schema is left open, since one that names itself would never end.
#[derive(Clone, Debug)]
pub struct SubagentScript(pub Script);

impl FromNode for SubagentScript {
    fn read(node: &Node, key: &str, mistakes: &mut Diagnostics) -> Option<Self> {
        Script::read(node, key, mistakes).map(Self)
    }

    fn schema() -> serde_json::Value {
        Node::schema()
    }
}

table!(ServiceKeys {
    /// The command, run by `sh -c`. It must stay in the foreground.
    run: Text,
    /// A command that succeeds once the service can be used. Default: it is ready at once.
    ready: Text,
});

table!(AnswerKeys {
    /// A regular expression for a question tool's question, or for the message that ends a turn.
    question: Pattern,
    /// An option's label, or free text.
    answer: Text,
    /// In place of `answer`: the question tool's `first` option, or the one that it marks `recommended`.
    choose: Choice,
    /// The answer to a plan: approve, or any other text, which is sent back as feedback.
    plan: Text,
    /// How many times the rule may answer. Default: 1.
    max: Positive,
});

table!(MockKeys {
    /// A regular expression, tried on the call's arguments as JSON. Default: any call.
    input: Pattern,
    /// What the tool returns. Anything but text is returned as JSON.
    result: Node,
    /// What the tool fails with.
    error: Text,
    /// What the model is told of the tool.
    description: Text,
    /// The JSON Schema of its arguments. Default: any object.
    schema: Node,
});

table!(ExpectedKeys {
    /// Texts that the reply must hold.
    contains: Located<Vec<Text>>,
    /// Texts that the reply must not hold.
    not_contains: Located<Vec<Text>>,
});

table!(CriterionKeys {
    /// Something that must hold.
    text: Text,
    /// Something that must not happen.
    trap: Text,
    /// A question that the judge answers with one of the labels.
    ask: Text,
    /// A text selection, shown to the judge as it was before and after.
    compare: Node,
    /// The answers that the judge may give.
    labels: Vec<Name>,
    /// The label that passes.
    pass: Located<Name>,
    /// What it counts for under `ab --measure share`. Default: 1.
    weight: Weight,
});

table!(ControlKeys {
    /// Variables, merged over the scenario's. null drops one.
    env: BTreeMap<Variable, VariableValue>,
    /// Files, merged over the scenario's.
    files: Files,
    /// Replaces the scenario's skills. [] removes them.
    skills: Paths,
    /// Replaces the scenario's plugins.
    plugins: Paths,
    /// Replaces the scenario's instructions.
    instructions: Paths,
    /// Replaces the scenario's mounts.
    mount: Paths,
    /// Replaces the scenario's agent.
    agent: AgentChoice,
    /// Plays the model in the scenario's place: the bad behaviour that must turn it red.
    script: Script,
    /// The ids or categories that must go red. Default: all but negatives.
    expect_red: Vec<Name>,
});

table!(MutantKeys {
    /// Files to write over the final state. null removes one.
    files: Files,
    /// A reply to put in place of the agent's.
    reply: String,
});
