//! The built-in oracles that read what the agent did.

mod asked;
mod calls;
mod exit_code;
mod git;
mod hooks;
mod inputs;
mod limits;
mod order;
mod roles;
mod run;
mod skills;
mod stubs;
#[cfg(test)]
mod tests;
mod tool_names;
mod tools;

redfirst_oracle::export_oracles!(
    exit_code::ExitCode,
    limits::Limits,
    tools::ToolUsed,
    tools::ToolNotUsed,
    order::ToolOrder,
    order::NotBefore,
    hooks::HookRan,
    asked::Asked,
    skills::SkillUsed,
    skills::SkillNotUsed,
    stubs::StubCalled,
    git::GitState,
    run::Run,
);
