//! `lint`: whether agent programs can load a project's skills, plugins and settings.
//!
//! A rule belongs here only if a vendor's specification or program shows the file to be broken.
//! `docs/reference/lint.md` lists each with its source.

mod front_matter;
mod hooks;
mod instructions;
mod json;
mod manifests;
mod marketplace;
mod mcp;
mod mentions;
mod parts;
mod report;
mod skills;
#[cfg(test)]
mod tests;
mod tree;

use redfirst_oracle::select::{Files, MARK, Moment};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::links::or_everything;
use parts::{Kind, Part};
use report::{Page, Report};
use tree::Tree;

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Lint(Files);

impl Lint {
    /// Each path that was given must hold a part, so that a misspelt one cannot pass.
    fn parts(&self, tree: &Tree) -> Result<Vec<Part>> {
        let globs = or_everything(&self.0).globs()?;
        if let (_, Some(glob)) = globs.list(tree.evidence, tree.at) {
            return Err(glob.not_found(tree.at).into());
        }
        let parts = parts::find(tree, &globs);
        match globs.include.iter().find(|glob| !parts.iter().any(|it| glob.matches(&it.path))) {
            Some(glob) => Err(Finding::fail(format!(
                "{} holds no skill, plugin, hook, MCP setting, command, sub-agent or instruction \
                 file where an agent would look for one",
                Moment::label(tree.at, glob.name())
            ))
            .into()),
            None => Ok(parts::each_file_once(tree, parts)),
        }
    }

    fn judge(&self, tree: &Tree) -> Result<Finding> {
        let (parts, mut report) = (self.parts(tree)?, Report::default());
        if parts.is_empty() {
            return Ok(Finding::fail(
                "all that it found are symlinks that lead out of the project",
            ));
        }
        for part in &parts {
            let Some(page) = &mut Page::open(tree, &part.path, &mut report) else { continue };
            match &part.kind {
                Kind::Skill(readers) => skills::skill(page, readers),
                Kind::Command => skills::command(page),
                Kind::SubAgent { in_plugin } => skills::sub_agent(page, *in_plugin),
                Kind::Instructions => instructions::check(page),
                Kind::Hooks(owner) => hooks::file(page, owner),
                Kind::Mcp(owner) => mcp::file(page, owner),
                Kind::ClaudeManifest => manifests::claude(page),
                Kind::CodexManifest => manifests::codex(page),
                Kind::GeminiManifest => manifests::gemini(page),
                Kind::Marketplace => marketplace::check(page),
            }
        }
        Ok(report.finding(&parts))
    }
}

impl Oracle for Lint {
    const NAME: &str = "lint";
    const SUMMARY: &str = "Agent programs can load the skills, plugins, hooks, MCP settings, \
        commands, sub-agents and instruction files there, and the files that they name exist.";
    const SHORTHAND: Option<&str> = Some("file");

    fn prepare(&self) -> Result<Plan, String> {
        Ok(or_everything(&self.0).plan()?.with(Trait::FollowsPaths))
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        self.0.moment.check(evidence, &|at| self.judge(&Tree::new(evidence, at)))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.0.moment.damage(evidence, &|at| {
            let tree = Tree::new(evidence, at);
            let parts = self.parts(&tree)?;
            let Some(path) = parts.iter().find_map(|it| tree.real(&it.path)) else {
                return Ok(Vec::new());
            };
            let broken = format!("---\n{{\n---\n[gone](./{MARK}.md)\n");
            Ok(vec![Damage::new(format!("garbled {path}"), [Edit::write(at, &path, broken)])])
        })
    }
}
