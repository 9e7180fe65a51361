//! Features that a scenario asks for and its agent does not support. They are refused before any
//! trial.

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::protocol::Trait;
use redfirst_core::suite::{Ability, Scenario};

use super::PlannedCheck;

pub fn unsupported_features(
    scenario: &Scenario,
    checks: &[PlannedCheck],
    stop_when: &[PlannedCheck],
) -> Vec<Diagnostic> {
    let Some(agent) = &scenario.agent else { return Vec::new() };
    let (subject, lacks) = (&scenario.subject, |ability| !agent.can(ability));
    // A command agent does not report calls either, and gets the message about calls instead.
    let hides_hooks = lacks(Ability::ReportsHooks) && agent.can(Ability::ReportsCalls);
    let has_plans = scenario.answers.iter().any(|rule| rule.question.is_none());
    let keys = [
        (
            scenario.is_scripted() && agent.provider().is_none(),
            "a `script`",
            "`gateway` to play it",
            "use claude or codex, or set the agent's `gateway` to anthropic, openai or gemini",
        ),
        (
            scenario.mode.is_some() && lacks(Ability::Modes),
            "a `mode`",
            "such mode when it runs unattended",
            "use claude",
        ),
        (
            has_plans && lacks(Ability::Modes),
            "an answer to a plan",
            "tool that puts one",
            "use claude, or answer the plan as a `question`",
        ),
        (
            !subject.plugins.is_empty() && lacks(Ability::Plugins),
            "`plugins`",
            "way to be given them",
            "use claude or codex, or list the plugin's skills under `skills`",
        ),
        (
            !subject.skills.is_empty() && lacks(Ability::Skills),
            "`skills`",
            "known place for them",
            "put them in the fixture, where its program looks, or use its own `kind`",
        ),
        (
            !subject.instructions.is_empty() && lacks(Ability::Instructions),
            "`instructions`",
            "known place for them",
            "put them in the fixture, in the file that its program reads, or use its own `kind`",
        ),
        (
            !scenario.expect_block.is_empty() && hides_hooks,
            "`expect-block`",
            "way to show its hooks",
            "use claude or codex",
        ),
        (
            !scenario.mcp.is_empty() && lacks(Ability::Mcp),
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
    let mut mistakes: Vec<_> = keys.collect();
    let needing = |need| checks.iter().chain(stop_when).filter(move |it| it.has_trait(need));
    if lacks(Ability::ReportsCalls) {
        mistakes.extend(needing(Trait::NeedsCalls).map(|PlannedCheck { check, .. }| {
            let message =
                format!("`{}` reads calls or hooks, and a command agent shows none", check.oracle);
            check.place.mistake(message, "use claude or codex, or check a stub's calls")
        }));
    } else if hides_hooks {
        mistakes.extend(needing(Trait::NeedsHooks).map(|PlannedCheck { check, .. }| {
            let message = format!(
                "`{}` reads hooks, and the agent `{}` shows none",
                check.oracle, agent.name
            );
            check
                .place
                .mistake(message, "use claude or codex, or check what the hook leaves behind")
        }));
    }
    for it in stop_when.iter().filter(|it| it.prepared.plan.command.is_some() || it.is_skipped()) {
        mistakes.push(it.check.place.mistake(
            "`stop-when` is checked while the agent works, so it can neither run nor need a program",
            "stop on a file, a reply or a call, and keep this under `checks`",
        ));
    }
    mistakes
}
