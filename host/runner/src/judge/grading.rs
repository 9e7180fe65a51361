//! The judge as the rest of the program sees it.

use std::sync::Arc;
use std::time::Duration;

use redfirst_core::diagnostic::Diagnostic;
use redfirst_core::files::unmarked;
use redfirst_core::model::{Cancel, Cause, TrialError, fault};
use redfirst_core::suite::{
    CalibrationCase, Criterion, CriterionKind, JudgeConfig, JudgeKind, Suite, Tokens,
};
use redfirst_sandbox::confine::Sandbox;

use super::agent::AgentJudge;
use super::api::{ApiJudge, BYTES_PER_TOKEN, Dialect};
use super::command::CommandJudge;
use super::contradictions::{self, Contradictions, Page};
use super::grades::{self, Grade};
use super::labels::{self, Attempt};
use super::request::{Allowed, Profile};
use super::request::{Backend, Item, REVIEW, Reply, Request, Task, excerpt};

/// What the client libraries of both APIs allow one request.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Judge {
    backend: Box<dyn Backend>,
    material_bytes: u64,
    cancel: Cancel,
    /// A command costs nothing that we can see.
    pub is_paid: bool,
    pub profile: Profile,
}

type Graded = Result<Vec<Grade>, TrialError>;

#[derive(Debug)]
pub struct Judged<T> {
    /// The cause of a failure is `Judge`, `RateLimit`, `Auth` or `Interrupted`.
    pub result: Result<T, TrialError>,
    /// With retries, and whether or not there is a result.
    pub cost_usd: f64,
}

impl<T> Judged<T> {
    fn by(work: impl FnOnce(&mut f64) -> Result<T, TrialError>) -> Self {
        let mut cost_usd = 0.0;
        Self { result: work(&mut cost_usd), cost_usd }
    }
}

impl Judge {
    pub fn new(
        config: &JudgeConfig,
        suite: &Suite,
        agents: &redfirst_agents::AgentRegistry,
        sandbox: Arc<Sandbox>,
        cancel: Cancel,
    ) -> Result<Self, Diagnostic> {
        let (root, limits) = (&suite.root, &suite.config.limits);
        let timeout = config.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let allowed = Allowed { timeout, output_bytes: limits.output_bytes };
        let api = |dialect| ApiJudge::new(dialect, config, allowed).map(boxed);
        let backend = match &config.kind {
            JudgeKind::Anthropic => api(Dialect::Anthropic),
            JudgeKind::OpenAi => api(Dialect::OpenAi),
            JudgeKind::Agent(agent) => {
                AgentJudge::new(agent, agents, config, root, allowed, sandbox).map(boxed)
            }
            JudgeKind::Command(script) => {
                CommandJudge::new(script, config, root, allowed).map(boxed)
            }
        };
        let backend = backend.map_err(|mistake| mistake.at(&config.place))?;
        let is_paid = !matches!(config.kind, JudgeKind::Command(_));
        let profile = backend.profile();
        Ok(Self { backend, is_paid, profile, cancel, material_bytes: limits.judge_material_bytes })
    }

    pub fn has_let_key_in(&self) -> bool {
        self.backend.has_let_key_in()
    }

    /// Grades criteria and traps in one request. The grades are in the same order.
    pub fn grade(&self, material: &str, all: &[&Criterion]) -> Judged<Vec<Grade>> {
        let items =
            all.iter().map(|it| Item { text: &it.text, trap: it.kind == CriterionKind::Trap });
        let items: Vec<_> = items.collect();
        Judged::by(|cost_usd| self.grade_items(material, &items, cost_usd))
    }

    /// Puts a labelled question.
    pub fn ask(&self, material: &str, question: &Criterion) -> Judged<Grade> {
        Judged::by(|cost_usd| {
            let CriterionKind::Question { labels, pass, .. } = &question.kind else {
                return Err(fault!(Judge, "a question needs `labels` and `pass`"));
            };
            let task = Task::Label { question: &question.text, labels };
            self.consult(material, task, None, cost_usd, |reply, attempt| {
                labels::read(reply, labels, pass, attempt)
            })
        })
    }

    /// Asks whether the pages' changed lines contradict anything in them.
    pub fn review(&self, pages: &[Page], allowance: Option<f64>) -> Judged<Contradictions> {
        let material: String = pages.iter().map(Page::material).collect();
        Judged::by(|cost_usd| {
            self.consult(&material, Task::Review, allowance, cost_usd, |reply, _| {
                contradictions::read(reply, pages, &material)
            })
        })
    }

    /// Grades the frozen cases as a trial would be graded, and describes each disagreement.
    pub fn calibrate(&self, cases: &[CalibrationCase]) -> Judged<Vec<String>> {
        Judged::by(|cost_usd| {
            let mut disagreements = Vec::new();
            for case in cases {
                let item = Item { text: &case.criterion, trap: case.trap };
                match self.grade_items(&case.material, &[item], cost_usd) {
                    Ok(grades) => disagreements
                        .extend(grades.iter().filter_map(|grade| disagreement(case, grade))),
                    // One disagreement has settled the matter already.
                    Err(failure) if failure.cause == Cause::Judge && !disagreements.is_empty() => {
                        break;
                    }
                    Err(TrialError { cause, message }) => {
                        return Err(TrialError::new(cause, format!("{}: {message}", case.place)));
                    }
                }
            }
            Ok(disagreements)
        })
    }

    fn grade_items(&self, material: &str, items: &[Item], cost_usd: &mut f64) -> Graded {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        self.consult(material, Task::Grade(items), None, cost_usd, |reply, _| {
            grades::read(reply, items, material)
        })
    }

    /// Asks, and asks once more if `read` cannot use the reply. A paid judge is asked only while
    /// the cost is below `allowance`.
    fn consult<T>(
        &self,
        material: &str,
        task: Task,
        allowance: Option<f64>,
        cost_usd: &mut f64,
        read: impl Fn(&str, Attempt) -> Result<T, String>,
    ) -> Result<T, TrialError> {
        self.check_size(material)?;
        let (mut complaint, mut shown) = (None, String::new());
        for attempt in [Attempt::First, Attempt::Last] {
            if self.is_paid && allowance.is_some_and(|most| *cost_usd >= most) {
                let request = complaint.map_or("the request".into(), |fault| {
                    format!("a second request, and the first reply was malformed: {fault}")
                });
                return Err(fault!(Judge, "--max-spend does not cover {request}"));
            }
            let request =
                Request { material, task, complaint: complaint.as_deref(), cancel: &self.cancel };
            complaint = Some(match self.backend.send(&request, cost_usd)? {
                Reply::Whole(reply) => match read(answer_in(&reply), attempt) {
                    Ok(value) => return Ok(value),
                    Err(fault) => {
                        shown = format!("; it said: \"{}\"", excerpt(&reply));
                        fault
                    }
                },
                Reply::Unusable(fault) => {
                    shown.clear();
                    fault
                }
            });
        }
        let fault = complaint.unwrap_or_default();
        Err(fault!(Judge, "the judge's reply was malformed twice: {fault}{shown}"))
    }

    fn check_size(&self, material: &str) -> Result<(), TrialError> {
        let (size, limit) = (material.len() as u64, self.material_bytes);
        if size <= limit {
            return Ok(());
        }
        Err(fault!(
            Judge,
            "the material for the judge is {size} bytes, over the limit of {limit}, and is never \
             cut; raise `judge-material-bytes` under [limits], or `ignore` bulky files"
        ))
    }
}

/// Roughly what a review of so much material costs before its reply. None if no price is known.
pub fn review_cost(config: &JudgeConfig, material_bytes: usize) -> Option<f64> {
    let price = match &config.kind {
        JudgeKind::Command(_) => return Some(0.0),
        JudgeKind::Agent(agent) => config.price.or(agent.price),
        JudgeKind::Anthropic | JudgeKind::OpenAi => config.price,
    };
    let input = (REVIEW.len() + material_bytes) as u64 / BYTES_PER_TOKEN;
    Some(price?.of(Tokens { input, ..Tokens::default() }))
}

fn boxed(backend: impl Backend + 'static) -> Box<dyn Backend> {
    Box::new(backend)
}

/// Local reasoning models put their thoughts, drafts included, before the answer.
fn answer_in(reply: &str) -> &str {
    let reply = unmarked(reply).trim();
    let after_thoughts =
        reply.strip_prefix("<think>").and_then(|rest| rest.rsplit_once("</think>"));
    after_thoughts.map_or(reply, |(_, answer)| answer.trim())
}

fn disagreement(case: &CalibrationCase, grade: &Grade) -> Option<String> {
    let frozen = if case.passed { "pass" } else { "fail" };
    (grade.passed != case.passed).then(|| {
        let CalibrationCase { place, criterion, .. } = case;
        format!("{place}: \"{criterion}\" is frozen as a {frozen}, but {}", grade.message)
    })
}
