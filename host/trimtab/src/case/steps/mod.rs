//! Cases of several steps, in which plans are carried out and time passes.

mod patch;
mod simulation;
mod storage;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use trimtab_manager::describe;
use trimtab_sandbox::{Component, LogLine};

use self::simulation::{Answer, Simulation, timestamp};
use self::storage::{Storage, reference};
use super::{Case, diff};
use crate::duration::long_duration;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    /// Runs the keys that are due, once.
    Reconcile,
    /// Runs keys until none is due.
    Settle,
    /// Moves the clock on by a duration.
    Advance(String),
    /// Merges this into its object, or creates that.
    Change(Value),
    Delete(Value),
    /// Answers HTTP requests from here on.
    Answer(Answer),
    Expect(Expectation),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Expectation {
    objects: Vec<Value>,
    absent: Vec<Value>,
    events: Option<Vec<String>>,
    calls: Option<Vec<String>>,
}

impl Case {
    /// Whether it has steps, in place of one reconcile.
    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Takes the steps, and then lets the plugin settle. Leaves the log of its last reconcile in `logs`.
    pub async fn run_steps(&self, component: &Component, logs: &mut Vec<LogLine>) -> Result<()> {
        let is_of_one_call =
            self.expect.is_some() || self.key.is_some() || self.controller.is_some() || self.webhook.is_some();
        ensure!(
            !is_of_one_call && self.memo.is_null() && self.outcomes.is_empty() && self.unreadable.is_empty(),
            "`expect`, `key`, `controller`, `webhook`, `memo`, `outcomes` and `unreadable` do not go with `steps`"
        );
        let step = |(number, step): (usize, &Value)| {
            Step::deserialize(step).with_context(|| format!("cannot read step {number}"))
        };
        let steps: Vec<_> = (1..).zip(&self.steps).map(step).collect::<Result<_>>()?;
        let later =
            Vec::from_iter(steps.iter().filter_map(|step| if let Step::Change(it) = step { Some(it) } else { None }));

        let manifest = describe(component, &self.config, &self.limits.limits()).await?;
        let (schemas, clock) = (self.schemas(&manifest), self.clock_and_seed()?);
        let storage = Storage::new(&schemas, self.stored_objects(&schemas)?, timestamp(&clock)?)?;
        let mut simulation = Simulation::new(component, self.resolve(manifest)?, storage, &later, clock)?;
        let run = async {
            for (number, step) in (1..).zip(&steps) {
                step.take(&mut simulation).await.with_context(|| format!("step {number}"))?;
            }
            simulation.settle().await.context("after the last step")?;
            match simulation.failing.first_key_value() {
                Some((key, cause)) => bail!("the plugin never settles: {key} is retried, because {cause}"),
                None => Ok(()),
            }
        };
        let result = run.await;
        *logs = simulation.logs;
        result
    }
}

impl Step {
    async fn take(&self, simulation: &mut Simulation<'_>) -> Result<()> {
        match self {
            Self::Reconcile => simulation.reconcile().await,
            Self::Settle => simulation.settle().await,
            Self::Advance(time) => simulation.advance(long_duration(time)?),
            Self::Change(patch) => simulation.storage.change(patch),
            Self::Delete(object) => Ok(simulation.storage.delete(&reference(object)?).map(drop)?),
            Self::Answer(answer) => {
                simulation.answers.insert(0, answer.clone());
                Ok(())
            }
            Self::Expect(expected) => {
                expected.check(simulation).map_err(|error| match simulation.failing.first_key_value() {
                    Some((key, cause)) => error.context(format!("{key} is retried, because {cause}")),
                    None => error,
                })
            }
        }
    }
}

impl Expectation {
    fn check(&self, simulation: &mut Simulation) -> Result<()> {
        let Self { objects, absent, events, calls } = self;
        ensure!(objects.len() + absent.len() > 0 || events.is_some() || calls.is_some(), "it expects nothing");
        for expected in objects {
            let name = reference(expected)?;
            let found = simulation.storage.objects.get(&name).with_context(|| format!("there is no {name}"))?;
            let found = narrowed(found, expected);
            ensure!(found == *expected, "{name} differs:\n{}", diff(expected, &found, ["expected", "stored"])?);
        }
        for object in absent {
            let name = reference(object)?;
            ensure!(!simulation.storage.objects.contains_key(&name), "{name} exists");
        }
        for (what, expected, seen) in
            [("Events", events, &mut simulation.events), ("calls", calls, &mut simulation.calls)]
        {
            let seen = std::mem::take(seen);
            ensure!(expected.as_ref().is_none_or(|expected| *expected == seen), "the {what} were {seen:?}");
        }
        Ok(())
    }
}

/// Only the members that the model has; null for one that is absent.
fn narrowed(value: &Value, model: &Value) -> Value {
    match (value, model) {
        (Value::Object(_), Value::Object(members)) => {
            members.iter().map(|(name, inner)| (name, narrowed(&value[name], inner))).collect()
        }
        (Value::Array(elements), _) => {
            elements.iter().enumerate().map(|(place, it)| narrowed(it, &model[place])).collect()
        }
        _ => value.clone(),
    }
}
