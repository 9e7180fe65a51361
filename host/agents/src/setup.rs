//! What every agent's program needs before it starts.

use std::path::Path;

use redfirst_core::model::TrialError;
use redfirst_core::suite::{Agent, AgentProfiles};
use redfirst_sandbox::confine::Launch;
use redfirst_sandbox::net::gateway::Gateway;
use serde_json::Value;

use super::Conversation;
use super::descriptor::Descriptor;
use super::failure::Doing;
use super::home::Folder;
use super::subject::Staged;

pub struct Setup<'a> {
    pub agent: &'a Agent,
    pub descriptor: &'static Descriptor,
    pub program: &'a Path,
    /// For reading other agents' names of tools.
    pub profiles: AgentProfiles,
    /// A login to write into the program's folder.
    pub login: Option<&'a Value>,
    pub gateway: Option<&'a Gateway>,
    pub conversation: Conversation<'a>,
    pub staged: Staged,
    /// The program's own folder in the home, with the skills linked in.
    pub config: Folder,
    /// How to start each mock MCP server, by its name.
    pub mocks: serde_json::Map<String, Value>,
}

impl<'a> Setup<'a> {
    pub fn new(
        agent: &'a Agent,
        descriptor: &'static Descriptor,
        program: &'a Path,
        profiles: AgentProfiles,
        login: Option<&'a Value>,
        gateway: Option<&'a Gateway>,
        mut conversation: Conversation<'a>,
    ) -> Result<Self, TrialError> {
        let staged = Staged::read(&conversation)?;
        let config = Folder::home(&conversation).and_then(|home| {
            if let Some(path) = conversation.env.get("PATH") {
                home.keep_path_in_login_shells(path)?;
            }
            descriptor.config_folder.split('/').try_fold(home, |folder, name| folder.make(name))
        });
        let config = config.doing(&format!("set up {}'s home", descriptor.title))?;
        // Each looks in `skills` there. Links keep the subject read-only.
        for skill in &staged.skills {
            let linked = config.make("skills").and_then(|all| all.link(&skill.folder, &skill.path));
            linked.doing(&format!("install {}", skill.written))?;
        }
        descriptor.config_variable.inspect(|name| conversation.set(name, &config.path));
        let mocks =
            super::mock::install(&conversation, &config).doing("set up the mock servers")?;
        Ok(Self {
            agent,
            descriptor,
            program,
            profiles,
            login,
            gateway,
            conversation,
            staged,
            config,
            mocks,
        })
    }

    pub fn launch(&self, args: Vec<String>) -> Launch {
        let Conversation { env, cwd, policy, .. } = self.conversation.clone();
        Launch { program: self.program.into(), args, env, cwd, policy }
    }
}
