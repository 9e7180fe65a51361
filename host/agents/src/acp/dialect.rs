//! How one program that speaks the protocol is set up, and where it departs from the others.

use std::io;
use std::sync::Arc;

use redfirst_core::documents::ToolCall;
use redfirst_core::model::TrialError;
use redfirst_core::suite::Ability;
use redfirst_sandbox::confine::Launch;
use redfirst_sandbox::net::gateway::CallResult;
use serde_json::Value;

use super::toolset::Toolset;
use crate::home::Folder;
use crate::setup::Setup;

const TURN_FILE: &str = "turn.sh";

pub const PRESET_ABILITIES: &[Ability] =
    &[Ability::Instructions, Ability::Skills, Ability::Mcp, Ability::ReportsCalls];

pub type Results = Vec<Arc<CallResult>>;

pub struct Dialect {
    /// The file in its folder that it reads instructions from.
    pub instructions: Option<&'static str>,
    /// Writes its settings, and returns its arguments.
    pub prepare: fn(&mut Setup<'_>, Option<&Toolset>) -> io::Result<Vec<String>>,
    /// Whether it starts the MCP servers that a session is opened with.
    pub takes_servers: bool,
    /// How its own notices start, which it sends as it does replies. The first is for failures.
    pub notices: &'static [&'static str],
    /// With no gateway, how its calls ended, from its own folder.
    pub recorded_results: Option<fn(&Folder) -> Results>,
    /// Finds a tool that failed for want of something on this machine.
    pub unusable: fn(&[ToolCall]) -> Option<TrialError>,
}

impl Dialect {
    /// A program of which we know only that it speaks the protocol.
    pub const PLAIN: Self = Self {
        instructions: None,
        prepare: |setup, _| {
            setup
                .agent
                .model
                .as_ref()
                .inspect(|model| setup.conversation.set("REDFIRST_MODEL", model));
            Ok(Vec::new())
        },
        takes_servers: true,
        notices: &[],
        recorded_results: None,
        unusable: |_| None,
    };
}

pub fn prepare(
    setup: &mut Setup<'_>,
    dialect: &Dialect,
    toolset: Option<&Toolset>,
) -> io::Result<Launch> {
    if let Some((file, instructions)) = dialect.instructions.zip(setup.staged.instructions.as_ref())
    {
        let left_by_steps = setup.config.read_settings(file)?;
        setup.config.write(file, format!("{left_by_steps}\n\n{instructions}").trim_start())?;
    }
    // One process holds every turn, so the number cannot be in its environment. Copilot CLI drops this.
    let turn = setup.config.write(TURN_FILE, "")?;
    setup.conversation.suggest("BASH_ENV", &turn.to_string_lossy());
    let ours = (dialect.prepare)(setup, toolset)?;
    // The user's come first, since `program` may be a launcher such as `npx`.
    Ok(setup.launch([setup.agent.args.clone(), ours].concat()))
}

pub fn begin_turn(setup: &Setup<'_>, number: u32) -> io::Result<()> {
    setup.config.write(TURN_FILE, &format!("export REDFIRST_TURN={number}\n")).map(drop)
}

/// Settings as JSON, which may be empty.
pub fn settings(text: &str) -> io::Result<Value> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    Ok(Value::Object(serde_json::from_str(text)?))
}

pub fn overlay(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, it)| overlay(under.entry(key).or_insert(Value::Null), it));
        }
        (under, over) => *under = over,
    }
}
