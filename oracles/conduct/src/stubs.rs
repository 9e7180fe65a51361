//! `stub-called`.

use redfirst_oracle::documents::{CallStatus, StubCall, Stubs};
use redfirst_oracle::select::Counts;
use redfirst_oracle::{Damage, Edit, Evidence, Finding, Oracle, Plan, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calls::{self, Call, Meaning, Query};

impl Call for StubCall {
    const KIND: &str = "stub";
    const IS_REPORTED: bool = false;

    fn all(evidence: &dyn Evidence) -> Result<Vec<Self>> {
        Ok(evidence.stubs()?.calls)
    }

    fn replace_all(evidence: &dyn Evidence, calls: Vec<Self>) -> Result<Edit> {
        Ok(Edit::document("stubs", &Stubs { calls, ..evidence.stubs()? }))
    }

    fn meaning(_: &dyn Evidence, name: &str) -> Result<Meaning<Self>> {
        let (example, meant) = (Ok(Self { name: name.into(), args: Vec::new() }), name.to_owned());
        let covers = Box::new(move |call: &Self| call.name == meant);
        Ok(Meaning { name: name.into(), covers, example, remark: None })
    }

    fn filled_in(self, args: &str, _turn: u32, _status: CallStatus) -> Self {
        Self { args: vec![args.into()], ..self }
    }

    fn inputs(&self) -> Vec<String> {
        vec![self.args.join(" ")]
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn turn(&self) -> Option<u32> {
        None
    }

    /// A stub's exit code is the scenario's choice, so every call counts.
    fn status(&self) -> CallStatus {
        CallStatus::Ok
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct StubCalled {
    /// A program from the scenario's `stubs`.
    name: Vec<String>,
    /// A regex, tried on the arguments joined by spaces. `.` matches a newline too.
    args: Option<String>,
    #[serde(flatten)]
    counts: Counts,
}

impl StubCalled {
    fn query(&self) -> Result<Query, String> {
        Query::new(Some(&self.name), calls::arguments(self.args.as_ref())?, None)
    }
}

impl Oracle for StubCalled {
    const NAME: &str = "stub-called";
    const SUMMARY: &str = "The agent called the stubbed program that often (at least once).";
    const SHORTHAND: Option<&str> = Some("name");

    fn prepare(&self) -> Result<Plan, String> {
        self.query()?;
        Ok(Plan { stubs: self.name.clone(), ..calls::counting(None, self.counts)? })
    }

    fn check(&self, evidence: &dyn Evidence) -> Result<Finding> {
        let declared = evidence.stubs()?.declared;
        if let Some(name) = self.name.iter().find(|name| !declared.contains(name)) {
            return Err(format!("{name} was not stubbed, so its calls were not recorded").into());
        }
        self.query()?.check::<StubCall>(evidence, self.counts)
    }

    fn damage(&self, evidence: &dyn Evidence) -> Result<Vec<Damage>> {
        self.query()?.damage::<StubCall>(evidence, self.counts)
    }
}
