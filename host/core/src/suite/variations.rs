//! Derives a scenario from another, by expanding its dates or applying a control.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Span;
use jiff::civil::Date;
use regex::Captures;

use super::{Bar, Control, CriterionKind, Node, Scenario, ScriptStep, Value};

/// Expands `{{today}}`, `{{today-30d}}` and `{{iso-week}}`, and leaves any other braces alone.
pub fn expand_dates(text: &str, date: Date) -> Cow<'_, str> {
    let braces = regex::regex!(r"\{\{([a-z0-9-]{1,16})\}\}");
    braces.replace_all(text, |it: &Captures| placeholder(&it[1], date).unwrap_or(it[0].into()))
}

fn placeholder(name: &str, date: Date) -> Option<String> {
    match name {
        "today" => Some(date.to_string()),
        "iso-week" => {
            let week = date.iso_week_date();
            Some(format!("{}-W{:02}", week.year(), week.week()))
        }
        _ => {
            let days = name.strip_prefix("today-")?.strip_suffix('d')?;
            let days: u32 = days.parse().ok()?;
            Some(date.checked_sub(Span::new().try_days(days).ok()?).ok()?.to_string())
        }
    }
}

struct DateExpander(Date);

impl DateExpander {
    fn text(&self, text: &mut String) {
        *text = expand_dates(text, self.0).into_owned();
    }

    fn files(&self, files: &mut BTreeMap<String, Option<String>>) {
        for (mut path, mut content) in std::mem::take(files) {
            self.text(&mut path);
            content.iter_mut().for_each(|text| self.text(text));
            files.insert(path, content);
        }
    }

    fn script(&self, steps: &mut [ScriptStep]) {
        for step in steps {
            match step {
                ScriptStep::Reply(text) | ScriptStep::Shell(text) => self.text(text),
                ScriptStep::Tool { input, script, .. } => {
                    self.node(input);
                    self.script(script);
                }
            }
        }
    }

    fn node(&self, node: &mut Node) {
        match &mut node.value {
            Value::Plain(text) | Value::Quoted(text) => self.text(text),
            Value::List(items) => items.iter_mut().for_each(|item| self.node(item)),
            Value::Map(entries) => {
                for (key, value) in entries {
                    self.text(&mut key.text);
                    self.node(value);
                }
            }
        }
    }
}

impl Scenario {
    /// Expands date placeholders, except in turns, which are sent verbatim.
    pub fn with_dates(&self, date: Date) -> Scenario {
        let dates = DateExpander(date);
        let mut scenario = self.clone();
        dates.files(&mut scenario.files);
        scenario.setup.iter_mut().flat_map(BTreeMap::values_mut).for_each(|text| dates.text(text));
        for step in &mut scenario.steps {
            dates.text(&mut step.run);
            step.if_any.values_mut().for_each(|text| dates.text(text));
        }
        scenario.script.iter_mut().for_each(|steps| dates.script(steps));
        for check in
            scenario.requires.iter_mut().chain(&mut scenario.checks).chain(&mut scenario.stop_when)
        {
            dates.node(&mut check.args);
        }
        for criterion in &mut scenario.judge {
            if let CriterionKind::Question { compare: Some(selection), .. } = &mut criterion.kind {
                dates.node(selection);
            }
        }
        scenario.controls.values_mut().for_each(|control| dates.files(&mut control.files));
        for mutant in &mut scenario.mutants {
            dates.files(&mut mutant.files);
            mutant.reply.iter_mut().for_each(|text| dates.text(text));
        }
        scenario
    }

    /// Applies a control. It drops no `requires` checks, because only their oracles know which to.
    pub fn with_control(&self, control: &Control) -> Scenario {
        let mut scenario = self.clone();
        for (name, value) in &control.env {
            match value {
                Some(value) => scenario.env.insert(name.clone(), value.clone()),
                None => scenario.env.remove(name),
            };
        }
        scenario.files.extend(control.files.clone());
        let replacements =
            [&control.skills, &control.plugins, &control.instructions, &control.mount];
        for (paths, replacement) in scenario.subject.lists().into_iter().zip(replacements) {
            replacement.iter().for_each(|replacement| paths.clone_from(replacement));
        }
        scenario.agent = control.agent.clone().or(scenario.agent);
        if !self.is_static()
            && let Some(script) = &control.script
            && scenario.script.replace(script.clone()).is_none()
        {
            // The number of trials was chosen for a real model, but a script is deterministic.
            scenario.bar = Bar::ONCE;
        }
        scenario
    }
}
