//! The tools and MCP servers that Codex had. It lists no tools, and names servers only in its log.

use std::collections::BTreeSet;

use itertools::Itertools;
use redfirst_core::documents::{OfferedTool, ToolCall, Tools};
use redfirst_core::evidence::{PartKind, SessionHealth};
use regex::regex;

use super::calls::{EXEC, PATCH};
use super::profile::PROFILE;
use super::toolset::Toolset;
use crate::mock::full_name;
use crate::setup::Setup;
use crate::tools::{self, READ, WRITE};

/// For `RUST_LOG`: its usual errors, the servers that fail, and the one event that lists them all.
pub const LOG_FILTER: &str = "error,opentelemetry_sdk=off,opentelemetry_otlp=off,\
                              codex_mcp::rmcp_client=warn,codex_otel.log_only[{mcp_servers}]=info";

/// Codex offers different ones to different models, so any of these may have been available.
const ALWAYS: &str = "exec wait sleep update_plan request_user_input request_user_input_async \
                      send_message_to_user_async list_agent_models create_goal get_goal \
                      update_goal tool_search list_mcp_resources list_mcp_resource_templates \
                      read_mcp_resource";
const SUBAGENTS: &str = "spawn_agent wait_agent close_agent resume_agent send_input send_message \
                         followup_task interrupt_agent list_agents";

#[derive(Debug, Default)]
pub struct Inventory {
    /// None until the log has listed them.
    servers: Option<BTreeSet<String>>,
}

impl Inventory {
    /// Returns the log without the lines that only `LOG_FILTER` asked for.
    pub fn read_log(&mut self, stderr: &str, vitals: &mut SessionHealth) -> String {
        let listing = regex!(r#" mcp_servers="?(.*?)"? [\w.]+="#);
        let failure = regex!(r#"MCP server startup failed server_name="(.*?)" error=([^\[]*)"#);
        let is_asked_for = |line: &&str| {
            line.contains(" codex_otel.log_only: ") || line.contains(" codex_mcp::rmcp_client: ")
        };
        let (asked_for, rest): (Vec<_>, Vec<_>) = stderr.lines().partition(is_asked_for);
        for line in asked_for {
            if let Some(failed) = failure.captures(line) {
                vitals.record_failure(PartKind::Server, &failed[1], &failed[2]);
            } else if let Some(listed) = listing.captures(line) {
                let names = listed[1].split(", ").filter(|name| !name.is_empty());
                self.servers.get_or_insert_default().extend(names.map(str::to_owned));
            }
        }
        rest.join("\n")
    }

    pub fn tools(
        &self,
        toolset: Option<Toolset>,
        Setup { agent, conversation, .. }: &Setup<'_>,
        calls: &[ToolCall],
        vitals: &SessionHealth,
    ) -> Tools {
        let has = |wanted: fn(Toolset) -> bool| toolset.is_none_or(wanted);
        let searches =
            toolset.is_some_and(|set| set.web) || agent.args.join(" ").contains("search");
        let groups = [
            (ALWAYS, true),
            (SUBAGENTS, has(|set| set.subagents)),
            (EXEC, has(|set| set.shell)),
            ("write_stdin", has(|set| set.shell)),
            (PATCH, has(|set| set.shell || set.write)),
            ("view_image", has(|set| set.read)),
            ("web_search", searches),
        ];
        let configured = groups.iter().filter(|(_, is_on)| *is_on);
        let is_dead = |name: &String| {
            vitals.dead.iter().any(|dead| dead.part == PartKind::Server && dead.name == *name)
        };
        let mocks = conversation.mcp.iter().filter(|(server, _)| !is_dead(server));
        let mocked: Vec<_> = mocks
            .flat_map(|(server, mock)| mock.keys().map(|tool| full_name(server, tool)))
            .collect();
        let called = calls.iter().filter(|call| !call.rejected).map(|call| &call.name);
        let others = called.chain(&mocked).map(String::as_str);
        let names: BTreeSet<_> =
            configured.flat_map(|(names, _)| names.split_whitespace()).chain(others).collect();
        let tool = |name: &str| {
            let mut neutral_names = tools::neutral_names(PROFILE.role(name));
            if name == EXEC {
                neutral_names.extend([READ, WRITE].map(Into::into));
            }
            OfferedTool { name: name.into(), neutral_names }
        };
        // A call that ran keeps a dash in its server's name, and one that was refused does not.
        let both = |prefix: String| [prefix.replace('-', "_"), prefix];
        let unlisted = self.servers.as_ref().map_or(vec!["mcp__".into()], |servers| {
            let alive =
                servers.iter().filter(|it| !is_dead(it) && !conversation.mcp.contains_key(*it));
            alive.flat_map(|name| both(tools::server_prefix(name))).sorted().dedup().collect()
        });
        Tools { offered: names.into_iter().map(tool).collect(), unlisted }
    }
}
