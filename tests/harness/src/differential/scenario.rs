//! The language of scenarios.

use std::fmt;
use std::sync::Arc;

use kube::api::DeleteParams;
use serde_json::{Value, json};
use trimtab_local::Kind;
use trimtab_local::kinds::{EVENT, POD};

use super::act::Act;
use super::pick::Pick;
use super::view::View;
use crate::workloads::with;

const STEPS_SHOWN: usize = 8;
pub(super) const AGO: &str = "$ago ";
pub(super) const OWN: &str = "$ns";
pub(super) const UID_OF: &str = "$uid ";

/// Stands, in a step's JSON, for the time this many seconds before the step.
pub fn ago(seconds: u32) -> String {
    format!("{AGO}{seconds}")
}

/// Stands, in a step's JSON, for the uid that an object has on each side.
pub fn uid_of(kind: Kind, name: &str) -> String {
    format!("{UID_OF}{} {name}", kind.name)
}

/// Steps, each followed by a quiet point. Expectations and differences belong to the step before them.
///
/// An object's name in a step may be one from the [`View`], such as `web-#0` for a slice. The empty name of a
/// Namespace is the scenario's own. A step that the API server refuses, or that picks no Pod, fails the scenario.
#[derive(Clone)]
#[must_use]
pub struct Scenario {
    /// Unique, in lower case with hyphens, and starting with its controller: `job-suspend-and-resume`.
    pub name: String,
    /// Its row in `docs/scenarios.md`, which scenarios may share: `Job: suspension`.
    pub feature: String,
    pub(super) groups: Vec<StepGroup>,
    pub(super) alone: bool,
    pub(super) compares_trigger_time: bool,
    /// Steps that find nothing to act on, or that both API servers refuse, are passed over.
    pub(super) lenient: bool,
    joins_next: bool,
}

/// Steps with one quiet point after them.
#[derive(Clone, Default)]
pub(super) struct StepGroup {
    pub steps: Vec<Step>,
    pub expectations: Vec<Expectation>,
    pub differences: Vec<Difference>,
    /// Deliberate differences that reach too far for the objects to be compared, each with what either side must show.
    pub divergences: Vec<(&'static str, [Expectation; 2])>,
    /// The reasons of Events that are left out of the comparison.
    pub overlooked_events: Vec<&'static str>,
}

#[derive(Clone)]
pub(super) enum Step {
    Create(Kind, Value),
    Patch(Kind, String, Value),
    PatchSubresource(Kind, String, &'static str, Value),
    Delete(Kind, String, DeleteParams),
    Pods(Pick, Box<Act>),
    Wait(u32),
}

#[derive(Clone)]
pub(super) struct Expectation {
    pub what: String,
    pub find: Arc<dyn Fn(&View) -> Value + Send + Sync>,
    pub value: Value,
}

#[derive(Clone)]
pub(super) struct Difference {
    pub name: &'static str,
    /// Into the whole view.
    pub pointer: String,
    pub upstream: Value,
    pub trimtab: Value,
}

impl Scenario {
    /// A scenario without steps. It must come to expect something, or two idle managers would pass it.
    pub fn new(name: impl Into<String>, feature: impl Into<String>) -> Self {
        let (name, feature, groups) = (name.into(), feature.into(), Vec::new());
        Self { name, feature, groups, alone: false, compares_trigger_time: false, lenient: false, joins_next: false }
    }

    /// Runs with no other scenario beside it, so that it may change Nodes, which are put back afterwards.
    /// Such scenarios take turns, at about two seconds a step.
    pub fn alone(self) -> Self {
        Self { alone: true, ..self }
    }

    /// Keeps the trigger-time annotation in the view. It depends on how changes fall into syncs, so each step must
    /// make only one.
    pub fn comparing_trigger_time(self) -> Self {
        Self { compares_trigger_time: true, ..self }
    }

    /// Does not compare Events with this reason after any of the steps so far.
    pub(super) fn overlooking_event(mut self, reason: &'static str) -> Self {
        self.groups.iter_mut().for_each(|group| group.overlooked_events.push(reason));
        self
    }

    /// Leaves out the quiet point before the next step. The result must not depend on when a manager looks.
    pub fn and(self) -> Self {
        Self { joins_next: true, ..self }
    }

    /// Creates an object.
    pub fn create(self, kind: Kind, object: Value) -> Self {
        self.step(Step::Create(kind, object))
    }

    /// Creates copies of a Pod named `NAME-0`, `NAME-1` and so on, with one quiet point after them all.
    pub fn create_pods(self, count: u32, pod: Value) -> Self {
        (0..count).fold(self, |scenario, number| {
            let name = format!("{}-{number}", crate::name_of(&pod));
            let scenario = if number == 0 { scenario } else { scenario.and() };
            scenario.create(POD, with(pod.clone(), json!({ "metadata": { "name": name } })))
        })
    }

    /// Merge-patches an object.
    pub fn patch(self, kind: Kind, name: &str, patch: Value) -> Self {
        self.step(Step::Patch(kind, name.into(), patch))
    }

    /// Merges `spec` into an object's spec.
    pub fn patch_spec(self, kind: Kind, name: &str, spec: Value) -> Self {
        self.patch(kind, name, json!({ "spec": spec }))
    }

    /// Merges `status` into an object's status.
    pub fn patch_status(self, kind: Kind, name: &str, status: Value) -> Self {
        self.patch_subresource(kind, name, "status", json!({ "status": status }))
    }

    /// Merge-patches a subresource.
    pub fn patch_subresource(self, kind: Kind, name: &str, subresource: &'static str, patch: Value) -> Self {
        self.step(Step::PatchSubresource(kind, name.into(), subresource, patch))
    }

    /// Deletes an object with background propagation. To keep it in deletion, give it a finalizer.
    pub fn delete(self, kind: Kind, name: &str) -> Self {
        self.delete_with(kind, name, DeleteParams::background())
    }

    /// Deletes an object with these options.
    pub fn delete_with(self, kind: Kind, name: &str, options: DeleteParams) -> Self {
        self.step(Step::Delete(kind, name.into(), options))
    }

    /// Does something to each of the picked Pods.
    pub fn on(self, pick: Pick, act: Act) -> Self {
        self.step(Step::Pods(pick, Box::new(act)))
    }

    /// Lets time pass. Only needed to show that nothing happens: a quiet point waits 25 s for its expectations.
    pub fn wait(self, seconds: u32) -> Self {
        self.step(Step::Wait(seconds))
    }

    /// Expects a value at a JSON pointer into an object's view, where null stands for absent.
    pub fn expect(self, kind: Kind, name: &str, pointer: &str, value: impl Into<Value>) -> Self {
        let what = format!("{} {name} at {pointer:?}", kind.name);
        let (name, pointer) = (name.to_owned(), pointer.to_owned());
        self.expect_that(&what, value, move |view| view.at(kind, &name, &pointer).clone())
    }

    /// Expects these members in an object's status, where null stands for absent.
    pub fn expect_status(self, kind: Kind, name: &str, members: Value) -> Self {
        let members = members.as_object().expect("the members are a map");
        let expect = |scenario: Self, (key, value): (&String, &Value)| {
            scenario.expect(kind, name, &format!("/status/{key}"), value.clone())
        };
        members.iter().fold(self, expect)
    }

    /// Expects an object's condition to be True for this reason.
    pub fn expect_condition(self, kind: Kind, name: &str, condition: &'static str, reason: &str) -> Self {
        let (what, name) = (format!("{condition} of {} {name}", kind.name), name.to_owned());
        self.expect_that(&what, json!(["True", reason]), move |view| {
            let condition = view.condition(kind, &name, condition);
            json!([condition["status"], condition["reason"]])
        })
    }

    /// Expects a pick to find this many Pods.
    pub fn expect_pods(self, pick: Pick, count: usize) -> Self {
        self.expect_that(&format!("the number of {pick}"), count, move |view| view.pods(&pick).len())
    }

    /// Expects this many objects of a kind.
    pub fn expect_count(self, kind: Kind, count: usize) -> Self {
        self.expect_that(&format!("the number of {}", kind.plural), count, move |view| view.all(kind).len())
    }

    /// Expects that an object has had an Event with this reason.
    pub fn expect_event(self, kind: Kind, name: &str, reason: &'static str) -> Self {
        let subject = format!("{} {name}", kind.name);
        let what = format!("an Event {reason} about {subject}");
        self.expect_that(&what, true, move |view| view.get(EVENT, &subject)[reason].is_string())
    }

    /// Expects `find` to give this value on both sides.
    pub fn expect_that<T: Into<Value>>(
        mut self,
        what: &str,
        value: impl Into<Value>,
        find: impl Fn(&View) -> T + Send + Sync + 'static,
    ) -> Self {
        let find = Arc::new(move |view: &View| find(view).into());
        self.group().expectations.push(Expectation { what: what.into(), find, value: value.into() });
        self
    }

    /// Declares a deliberate difference at this quiet point, under the name that `docs/compatibility.md` gives it.
    ///
    /// Each side must hold its value at the JSON pointer, where null stands for absent; all else is compared as usual.
    /// Declare it again at each quiet point for as long as it lasts.
    pub fn differs(
        mut self,
        difference: &'static str,
        (kind, name, pointer): (Kind, &str, &str),
        upstream: impl Into<Value>,
        trimtab: impl Into<Value>,
    ) -> Self {
        let pointer = format!("/{}/{name}{pointer}", kind.name);
        let difference = Difference { name: difference, pointer, upstream: upstream.into(), trimtab: trimtab.into() };
        self.group().differences.push(difference);
        self
    }

    /// Declares a deliberate difference that reaches many objects. `find` must give each side's value, and the objects
    /// are not compared at this quiet point, so it should be the scenario's last.
    pub fn diverges<T: Into<Value>>(
        mut self,
        difference: &'static str,
        what: &str,
        [upstream, trimtab]: [impl Into<Value>; 2],
        find: impl Fn(&View) -> T + Send + Sync + 'static,
    ) -> Self {
        let find = Arc::new(move |view: &View| find(view).into());
        let expect = |value| Expectation { what: format!("{what} ({difference})"), find: find.clone(), value };
        self.group().divergences.push((difference, [upstream.into(), trimtab.into()].map(expect)));
        self
    }

    /// The names of the deliberate differences that it checks.
    pub fn differences(&self) -> impl Iterator<Item = &'static str> {
        let narrow = self.groups.iter().flat_map(|group| &group.differences).map(|difference| difference.name);
        narrow.chain(self.groups.iter().flat_map(|group| &group.divergences).map(|(name, _)| *name))
    }

    /// Whether two idle managers could not pass it.
    pub fn expects_something(&self) -> bool {
        self.groups.iter().any(|group| !group.expectations.is_empty()) || self.differences().next().is_some()
    }

    pub(super) fn seconds_of_waiting(&self) -> u32 {
        let steps = self.groups.iter().flat_map(|group| &group.steps);
        steps.map(|step| if let Step::Wait(seconds) = step { *seconds } else { 0 }).sum()
    }

    fn step(mut self, step: Step) -> Self {
        if !std::mem::take(&mut self.joins_next) {
            self.groups.push(StepGroup::default());
        }
        self.group().steps.push(step);
        self
    }

    fn group(&mut self) -> &mut StepGroup {
        self.groups.last_mut().expect("a scenario begins with a step")
    }
}

/// The steps, numbered by their quiet points. A precision limits how many of those are shown.
impl fmt::Display for Scenario {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (group, number) in self.groups.iter().take(out.precision().unwrap_or(usize::MAX)).zip(1..) {
            group.steps.iter().take(STEPS_SHOWN).try_for_each(|step| writeln!(out, "{number:4}. {step}"))?;
            if group.steps.len() > STEPS_SHOWN {
                writeln!(out, "{number:4}. and {} more", group.steps.len() - STEPS_SHOWN)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Create(kind, object) => write!(out, "create {} {object}", kind.name),
            Self::Patch(kind, name, patch) | Self::PatchSubresource(kind, name, _, patch) => {
                write!(out, "patch {} {name} {patch}", kind.name)
            }
            Self::Delete(kind, name, options) if *options == DeleteParams::background() => {
                write!(out, "delete {} {name}", kind.name)
            }
            Self::Delete(kind, name, options) => write!(out, "delete {} {name} {}", kind.name, json!(options)),
            // Merging into nothing drops the members that are unset.
            Self::Pods(pick, act) => write!(out, "on {pick}: {}", with(Value::Null, json!(act))),
            Self::Wait(seconds) => write!(out, "wait {seconds} s"),
        }
    }
}
