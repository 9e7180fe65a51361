//! What a scenario asks for that its agent cannot show or do. It is refused before any trial.

use super::ReadyCheck;
use crate::diagnostic::{Diagnostic, mistake};
use crate::protocol::Trait;
use crate::suite::{AgentKind, Scenario};

pub fn unshown(
    scenario: &Scenario,
    checks: &[ReadyCheck],
    stop_when: &[ReadyCheck],
) -> Vec<Diagnostic> {
    let Some(agent) = &scenario.agent else { return Vec::new() };
    let (is_claude, is_command) =
        (agent.kind == AgentKind::Claude, matches!(agent.kind, AgentKind::Command(_)));
    let (speaks_acp, subject) = (agent.kind.speaks_acp(), &scenario.subject);
    let has_plans = scenario.answers.iter().any(|rule| rule.question.is_none());
    let keys = [
        (
            scenario.is_scripted() && agent.provider().is_none(),
            "a `script`",
            "`gateway` to play it",
            "use claude or codex, or set the agent's `gateway` to anthropic, openai or gemini",
        ),
        (
            scenario.mode.is_some() && !is_claude,
            "a `mode`",
            "such mode when it runs unattended",
            "use claude",
        ),
        (
            has_plans && !is_claude,
            "an answer to a plan",
            "tool that puts one",
            "use claude, or answer the plan as a `question`",
        ),
        (
            !subject.plugins.is_empty() && speaks_acp,
            "`plugins`",
            "way to be given them",
            "use claude or codex, or list the plugin's skills under `skills`",
        ),
        (
            !subject.skills.is_empty() && agent.kind == AgentKind::Acp,
            "`skills`",
            "known place for them",
            "put them in the fixture, where its program looks, or use its own `kind`",
        ),
        (
            !subject.instructions.is_empty() && agent.kind == AgentKind::Acp,
            "`instructions`",
            "known place for them",
            "put them in the fixture, in the file that its program reads, or use its own `kind`",
        ),
        (
            !scenario.expect_block.is_empty() && speaks_acp,
            "`expect-block`",
            "way to show its hooks",
            "use claude or codex",
        ),
        (
            !scenario.mcp.is_empty() && is_command,
            "`mcp`",
            "way to be given servers",
            "use claude or codex, or `stubs`",
        ),
    ];
    let keys = keys.into_iter().filter(|(applies, ..)| *applies).map(|(_, key, lack, remedy)| {
        mistake!("`{}` has {key}, but the agent `{}` has no {lack}", scenario.id, agent.name)
            .at(&scenario.place)
            .remedy(remedy)
    });
    let blind = checks
        .iter()
        .chain(stop_when)
        .filter(|check| is_command && check.has(Trait::NeedsCalls))
        .map(|it| {
            let message = format!(
                "`{}` reads calls or hooks, and a command agent shows none",
                it.check.oracle
            );
            it.check.place.mistake(message, "use claude or codex, or check a stub's calls")
        });
    let hooks = checks.iter().chain(stop_when).filter(|it| speaks_acp && it.has(Trait::NeedsHooks));
    let hooks = hooks.map(|it| {
        let message =
            format!("`{}` reads hooks, and the agent `{}` shows none", it.check.oracle, agent.name);
        it.check.place.mistake(message, "use claude or codex, or check what the hook leaves behind")
    });
    let commands = stop_when.iter().filter(|it| it.prepared.plan.command.is_some() || it.is_skipped()).map(|it| {
let message = "`stop-when` is checked while the agent works, so it can neither run nor need a program";
it.check.place.mistake(message, "stop on a file, a reply or a call, and keep this under `checks`")
});
    keys.chain(blind).chain(hooks).chain(commands).collect()
}
