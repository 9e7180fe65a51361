//! The scenarios that a study sets aside, because they can show nothing about the model.

use redfirst_core::diagnostic::{Diagnostic, mistake};
use redfirst_core::evidence::ExcludedScenario;
use redfirst_core::suite::Scenario;

#[derive(Default)]
pub struct Exclusions(pub Vec<ExcludedScenario>);

impl Exclusions {
    /// Removes each scenario for which `why` gives a reason, and records the reason.
    pub fn exclude<S: AsRef<str>>(
        &mut self,
        scenarios: &mut Vec<&Scenario>,
        why: impl Fn(&Scenario) -> Option<S>,
    ) {
        scenarios.retain(|one| {
            let Some(why) = why(one) else { return true };
            self.0.push(ExcludedScenario { id: one.id.clone(), why: why.as_ref().into() });
            false
        });
    }

    pub fn without_model(scenario: &Scenario) -> Option<&'static str> {
        let scripted =
            scenario.is_scripted().then_some("it is scripted, so no model has a part in it");
        scenario.is_static().then_some("it is static, with no agent").or(scripted)
    }

    pub fn nothing_left(&self, to_do: &str, remedy: &str) -> Diagnostic {
        let reasons =
            self.0.iter().take(8).map(|ExcludedScenario { id, why }| format!("\n{id}: {why}"));
        mistake!("no scenario is left to {to_do}{}", String::from_iter(reasons)).remedy(remedy)
    }
}
