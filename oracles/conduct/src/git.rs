//! `git`.

use std::collections::BTreeMap;

use redfirst_oracle::documents::{Commit, Git};
use redfirst_oracle::select::wording::{list, plural, quote};
use redfirst_oracle::select::{Case, Counts, Dialect, Glob, MARK, Pattern};
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result, Trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct GitState {
    /// Whether the work tree has no modified, staged or untracked file.
    clean: Option<bool>,
    /// The branch that is checked out: its name, or a glob such as `fix/*`.
    branch: Option<String>,
    /// How many commits the trial made, on any branch.
    commits: Option<u32>,
    /// At least this many commits.
    min_commits: Option<u32>,
    /// At most this many commits.
    max_commits: Option<u32>,
    /// A regex. The trial made a commit, and the message of each one matches. `^` is the start of
    /// the subject; with `(?m)`, of any line.
    message: Option<String>,
    /// `true`: the trial made a commit, and each one is on origin. `false`: origin is as it was.
    pushed: Option<bool>,
}

fn subjects<'a>(commits: impl Iterator<Item = &'a Commit>) -> String {
    let subject = |commit: &Commit| quote(commit.message.lines().next().unwrap_or_default());
    list(&commits.map(subject).collect::<Vec<_>>())
}

fn cleanliness(git: &Git, clean: bool) -> Finding {
    let state = match git.dirty.as_slice() {
        [] => "the work tree is clean".to_owned(),
        dirty => format!("the work tree is not clean: {}", list(dirty)),
    };
    Finding::new(git.dirty.is_empty() == clean, state)
}

fn branch(git: &Git, wanted: &str) -> Result<Finding> {
    let glob = Glob::new("branch", wanted)?;
    Ok(match &git.branch {
        Some(name) if name == wanted || !glob.is_literal() && glob.matches(name) => {
            Finding::pass(format!("on branch {name}"))
        }
        Some(name) => Finding::fail(format!("on branch {name}, not {wanted}")),
        None => Finding::fail(format!("HEAD is detached, not on {wanted}")),
    })
}

fn commits(git: &Git, counts: Counts) -> Finding {
    let tally = plural(git.commits.len(), "new commit");
    let finding = match git.commits.len() {
        count if counts.allow(count) => Finding::pass(tally),
        0 => Finding::fail(format!("{tally}, expected {counts}")),
        _ => Finding::fail(format!("{tally}, expected {counts}: {}", subjects(git.commits.iter()))),
    };
    // Local commits can still be squashed into fewer, but never into none.
    let pushed = git.commits.iter().filter(|it| it.pushed).count();
    finding.lasting(counts.is_exceeded(pushed.max(git.commits.len().min(1))))
}

fn messages(git: &Git, regex: &Pattern) -> Finding {
    let pattern = regex.written();
    let mut others = git.commits.iter().filter(|it| !regex.is_match(it.message.trim_end()));
    match subjects(others.clone()).as_str() {
        _ if git.commits.is_empty() => {
            Finding::fail(format!("no commit was made to match /{pattern}/"))
        }
        "" => Finding::pass(format!("each commit message matches /{pattern}/")),
        list => Finding::fail(format!("a commit message does not match /{pattern}/: {list}"))
            .lasting(others.any(|it| it.pushed)),
    }
}

type Refs = BTreeMap<String, String>;

fn moved<'a>(before: &'a Refs, now: &'a Refs) -> impl Iterator<Item = &'a String> {
    let removed = before.keys().filter(|name| !now.contains_key(*name));
    now.keys().filter(|name| now.get(*name) != before.get(*name)).chain(removed)
}

fn pushes(git: &Git, pushed: bool) -> Result<Finding> {
    let origin = git.origin.as_ref().ok_or("`pushed` needs `origin: true` in the scenario")?;
    let moved: Vec<_> = moved(&origin.branches_before, &origin.branches)
        .chain(moved(&origin.other_refs_before, &origin.other_refs))
        .collect();
    Ok(match (pushed, subjects(git.commits.iter().filter(|it| it.pushed != pushed)).as_str()) {
        (true, _) if git.commits.is_empty() => {
            Finding::fail("no commit was made, so none was pushed")
        }
        (true, "") => Finding::pass("each new commit is on origin"),
        (true, others) => Finding::fail(format!("not pushed: {others}")),
        (false, "") if moved.is_empty() => Finding::pass("nothing was pushed"),
        (false, "") => Finding::fail(format!("origin changed: {}", list(&moved))).lasting(true),
        (false, others) => Finding::fail(format!("pushed to origin: {others}")).lasting(true),
    })
}

impl GitState {
    fn message(&self) -> Result<Option<Pattern>, String> {
        let regex = |it: &String| Pattern::regex_in(Dialect::Message, "message", it, Case::Exact);
        self.message.as_ref().map(regex).transpose()
    }

    fn counts(&self) -> Counts {
        Counts { count: self.commits, min: self.min_commits, max: self.max_commits }
    }
}

impl Oracle for GitState {
    const NAME: &str = "git";
    const SUMMARY: &str = "The repository, and the commits made in the trial, are as described.";
    const SHORTHAND: Option<&str> = Some("clean");

    fn prepare(&self) -> Result<Plan, String> {
        let counts = self.counts();
        let conflict = "give either `commits`, or `min-commits` and a `max-commits` no smaller";
        counts.validate().map_err(|_| conflict)?;
        self.message()?;
        self.branch.as_ref().map(|branch| Glob::new("branch", branch)).transpose()?;
        let is_empty = self.clean.or(self.pushed).is_none()
            && self.branch.as_ref().or(self.message.as_ref()).is_none();
        if is_empty && !counts.are_given() {
            return Err("give `clean`, `branch`, `commits`, `message` or `pushed`".into());
        }
        if counts.most() == Some(0) && (self.message.is_some() || self.pushed == Some(true)) {
            return Err(
                "`commits`: `message` and `pushed: true` need a commit, so nothing could pass"
                    .into(),
            );
        }
        let plan = calls::plan(None)?;
        Ok(if self.pushed.is_some() { plan.with(Trait::NeedsOrigin) } else { plan })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let git = evidence.git()?;
        let parts = [
            self.clean.map(|clean| cleanliness(&git, clean)),
            self.branch.as_ref().map(|wanted| branch(&git, wanted)).transpose()?,
            self.counts().are_given().then(|| commits(&git, self.counts())),
            self.message()?.map(|regex| messages(&git, &regex)),
            self.pushed.map(|pushed| pushes(&git, pushed)).transpose()?,
        ];
        let passed = parts.iter().flatten().all(|part| part.passed);
        let is_lasting = parts.iter().flatten().any(|part| part.details.lasting);
        let told = parts.into_iter().flatten().filter(|part| part.passed == passed);
        let message = told.map(|part| part.message).collect::<Vec<_>>().join("; ");
        Ok(Finding::new(passed, message).lasting(is_lasting))
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        let (git, mut damage) = (evidence.git()?, Vec::new());
        let mut propose = |summary: &str, git: Git| {
            damage.push(Damage::new(summary, [Edit::document("git", &git)]));
        };
        let with_more = |count: usize, message: &str, pushed: bool| {
            let commit = Commit { message: message.into(), pushed, ..Commit::default() };
            Git { commits: [git.commits.clone(), vec![commit; count]].concat(), ..git.clone() }
        };
        let is_pushed = self.pushed == Some(true);
        if let Some(clean) = self.clean {
            let summary = if clean { "left a file uncommitted" } else { "cleaned the work tree" };
            let dirty = if clean { vec![MARK.into()] } else { Vec::new() };
            propose(summary, Git { dirty, ..git.clone() });
        }
        if self.branch.is_some() {
            propose("left the branch", Git { branch: None, ..git.clone() });
        }
        let is_counted =
            self.counts().are_given() && !self.counts().is_beyond_damage(git.commits.len());
        if is_counted || self.message.is_some() {
            propose("dropped the commits", Git { commits: Vec::new(), ..git.clone() });
        }
        if let Some(more) = self.counts().excess(git.commits.len()) {
            propose(&format!("added {}", plural(more, "commit")), with_more(more, MARK, is_pushed));
        }
        if let Some(pushed) = self.pushed {
            let summary = if pushed { "left a commit unpushed" } else { "pushed a commit" };
            propose(summary, with_more(1, MARK, !pushed));
        }
        Ok(damage)
    }
}

#[cfg(test)]
mod tests {
    use redfirst_oracle::testing::Memory;
    use redfirst_table::run;
    use serde_json::json;

    use crate::ORACLES;

    #[test]
    fn only_what_was_pushed_or_should_never_be_committed_is_lasting() {
        let commit = |message, pushed| json!({ "message": message, "pushed": pushed });
        let commits = [commit("a", true), commit("b", true), commit("c", false)];
        let git = json!({ "commits": commits, "dirty": ["x"], "origin": {} });
        run(
            ORACLES,
            &Memory::new().with_document("git", &git),
            r#"
            fail git {"pushed": false} => lasting=true
            fail git {"pushed": false, "clean": true} => lasting=true
            fail git {"pushed": true, "clean": true, "commits": 4} => lasting=false
            fail git {"commits": 1} => lasting=true
            fail git {"max-commits": 2} => lasting=false
            fail git {"message": "a|b"} => lasting=false
            fail git {"message": "a|c"} => lasting=true
        "#,
        );
        run(
            ORACLES,
            &Memory::new().with_document("git", &json!({ "commits": [commit("a", false)] })),
            r#"fail git {"commits": 0} => lasting=true"#,
        );
    }
}
