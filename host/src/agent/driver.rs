//! One agent of a run: what it needs from this machine, found once, and the way to talk to it.

use std::path::{Path, PathBuf};

use super::access::{Access, add_traffic, holds_credential};
use super::provision::{Provision, placed, resolve};
use super::session::{Session, hold};
use super::setup::Setup;
use super::{Conversation, acp, claude, codex, command};
use crate::diagnostic::Diagnostic;
use crate::documents::Usage;
use crate::evidence::{Billing, KeyPlace, Transcript};
use crate::model::TrialError;
use crate::net::gateway::Gateway;
use crate::sandbox::confine::{Policy, Sandbox, parts_of_codex};
use crate::suite::{Agent, AgentKind, Routing};

#[derive(Debug)]
pub struct Driver {
    agent: Agent,
    pub(super) provision: Provision,
    runner: Runner,
    /// None for a command with no gateway.
    access: Option<Access>,
}

#[derive(Debug)]
enum Runner {
    Command(String),
    Program(Program),
}

/// What sets one real agent apart from another.
#[derive(Debug)]
pub struct Product {
    pub title: &'static str,
    pub program: &'static str,
    pub npm_package: Option<&'static str>,
    /// Its own folder in the home, and any variable that points it there.
    pub config_folder: &'static str,
    pub config_variable: Option<&'static str>,
    pub reports_cost: bool,
    pub open: for<'a> fn(Setup<'a>) -> Result<Box<dyn Session + 'a>, TrialError>,
}

/// A real agent, as it was found here.
#[derive(Debug)]
pub struct Program {
    pub product: &'static Product,
    pub path: PathBuf,
    grants: Vec<PathBuf>,
}

impl Driver {
    pub fn new(agent: &Agent, root: &Path, sandbox: &Sandbox) -> Result<Self, Diagnostic> {
        let provision = Provision::of(agent, root)?;
        let find = |product: &'static Product| {
            let name = agent.program.as_deref().unwrap_or(product.program);
            let path = name.contains('/').then(|| resolve(name, root));
            let grants = path.as_deref().map(grants_for).unwrap_or_default();
            let read = [&provision.policy.read[..], &grants].concat();
            let wanted = path.as_deref().map_or(name.into(), Path::to_string_lossy);
            let how = product.npm_package.map(|it| format!(" with `npm install -g {it}`"));
            let remedy = format!(
                "install it{}, or set `program` in [agents.{}] to an executable file",
                how.unwrap_or_default(),
                agent.name
            );
            let path = sandbox.locate(&wanted, &Policy { read, ..Policy::default() }, &remedy)?;

            Ok(Runner::Program(Program { product, path, grants }))
        };
        let runner = match &agent.kind {
            AgentKind::Command(script) => Ok(Runner::Command(script.clone())),
            AgentKind::Claude => find(&claude::PRODUCT),
            AgentKind::Codex => find(&codex::PRODUCT),
            AgentKind::Gemini => find(&acp::gemini::PRODUCT),
            AgentKind::OpenCode => find(&acp::opencode::PRODUCT),
            AgentKind::Copilot => find(&acp::copilot::PRODUCT),
            AgentKind::Acp => find(&acp::any::PRODUCT),
        };
        let runner = runner.map_err(|mistake| placed(mistake, agent))?;
        let access = Access::of(agent, &provision.env).map_err(|mistake| placed(mistake, agent))?;
        Ok(Self { agent: agent.clone(), provision, runner, access })
    }

    /// A real agent's program, and the paths that it needs to read.
    pub fn program(&self) -> Option<(&Path, Vec<PathBuf>)> {
        let Runner::Program(Program { path, grants, .. }) = &self.runner else { return None };
        Some((path, [&self.provision.policy.read[..], grants].concat()))
    }

    /// The name and value of each of `secrets`, and of each credential.
    pub fn secrets(&self) -> Vec<(String, String)> {
        let mut secrets = self.provision.secrets.clone();
        secrets.extend(self.access.iter().flat_map(Access::secrets));
        secrets.sort();
        secrets.dedup();
        secrets
    }

    pub fn cost_is_known(&self) -> bool {
        let counts_tokens =
            !self.agent.kind.speaks_acp() || self.agent.gateway != Some(Routing::Direct);
        matches!(&self.runner, Runner::Program(program) if program.product.reports_cost)
            || self.access.is_some() && self.agent.price.is_some() && counts_tokens
    }

    /// Calls `after_turn(n)` when turn `n` has ended well and another follows.
    pub fn converse(
        &self,
        mut conversation: Conversation<'_>,
        after_turn: &mut dyn FnMut(u32),
    ) -> Transcript {
        let access = self.access.as_ref();
        for (name, value) in access.iter().flat_map(|access| &access.variables) {
            conversation.suggest(name, value);
        }
        let billing = access.map_or(Billing::None, |access| access.billing(&conversation.env));
        let connected = access.map(|access| access.connect(&self.agent, &mut conversation));
        let gateway = match connected.transpose() {
            Ok(gateway) => gateway.flatten(),
            Err(error) => return never_started(error),
        };
        let opened = self.open(conversation.clone(), gateway.as_ref());
        let mut transcript = opened.map_or_else(never_started, |session| {
            hold(session, &conversation, gateway.as_ref(), after_turn)
        });
        if transcript.billing == Billing::None {
            transcript.billing = billing;
        }
        let has_login = match (access, gateway) {
            (Some(access), Some(gateway)) => {
                add_traffic(&mut transcript, &gateway.close(), &self.agent, access.provider);
                false
            }
            (Some(access), None) => {
                transcript.error = transcript.error.map(|error| access.explain(error));
                // Another provider's credentials can have come only from the agent's table.
                billing != Billing::Unknown || !self.provision.env.is_empty()
            }
            (None, _) => false,
        };
        let last = conversation.turns.len() as u32;
        transcript.error = transcript.error.or(conversation.afford(&transcript.usage, last).err());
        let env = &conversation.env;
        let has_secret = self.provision.secrets.iter().any(|(name, it)| env.get(name) == Some(it));
        let is_inside = has_login || has_secret || holds_credential(env);
        transcript.key = Some(if is_inside { KeyPlace::Inside } else { KeyPlace::Outside });
        transcript
    }

    fn open<'a>(
        &'a self,
        mut conversation: Conversation<'a>,
        gateway: Option<&'a Gateway>,
    ) -> Result<Box<dyn Session + 'a>, TrialError> {
        let has_gateway = gateway.is_some();
        let program = match &self.runner {
            Runner::Program(program) => program,
            Runner::Command(script) => return Ok(command::open(script, &self.agent, conversation)),
        };
        conversation.policy.read.extend_from_slice(&program.grants);
        // The gateway keeps the budget at the user's price, where the program would go by its own.
        conversation.budget.take_if(|_| has_gateway && self.agent.price.is_some());
        let login = self.access.as_ref().and_then(|it| it.login.as_ref()).filter(|_| !has_gateway);
        (program.product.open)(Setup::new(&self.agent, program, login, gateway, conversation)?)
    }
}

fn never_started(error: TrialError) -> Transcript {
    Transcript {
        tool_calls: Some(Vec::new()),
        skills: Some(Default::default()),
        usage: Usage { cost_usd: Some(0.0), ..Usage::default() },
        error: Some(error),
        ..Transcript::default()
    }
}

/// Naming a program by its path grants it, with what was installed along with it.
fn grants_for(program: &Path) -> Vec<PathBuf> {
    let real = program.canonicalize().unwrap_or_default();
    let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let parts = real.parent().into_iter().flat_map(parts_of_codex);
    packages.into_iter().chain([program]).map(PathBuf::from).chain(parts).collect()
}
