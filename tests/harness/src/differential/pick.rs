//! Choosing Pods without knowing their names.

use std::fmt;

use serde_json::Value;

/// Where a DaemonSet's Pod names the Node that it is for.
pub(super) const PIN: &str = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution\
                              /nodeSelectorTerms/0/matchFields/0/values/0";

/// Some of a namespace's Pods, in the order of their names in the [`View`](super::View).
///
/// That order follows what the Pods hold, so it is the same on both sides, but it changes as they do. Narrow a pick
/// by state, as in `pods("web").ready().first(1)`, rather than relying on a Pod keeping its place.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pick {
    tests: Vec<Test>,
    limit: Limit,
}

#[derive(Clone, Debug)]
enum Test {
    Has(String, Value),
    Active,
    Terminating,
    Finished,
    Ready(bool),
}

#[derive(Clone, Copy, Debug)]
enum Limit {
    All,
    First(usize),
    Nth(usize),
}

/// Every Pod.
pub fn all_pods() -> Pick {
    Pick { tests: Vec::new(), limit: Limit::All }
}

/// The Pods labelled `app=APP`, as those of [`crate::workloads`] are.
pub fn pods(app: &str) -> Pick {
    all_pods().label("app", app)
}

/// The Pod that a step created under this name.
pub fn pod_named(name: &str) -> Pick {
    all_pods().having("/metadata/name", name)
}

impl Pick {
    /// Those with this value at a JSON pointer into their view, where null stands for absent.
    pub fn having(self, pointer: &str, value: impl Into<Value>) -> Self {
        self.test(Test::Has(pointer.into(), value.into()))
    }

    /// Those with this label.
    pub fn label(self, key: &str, value: &str) -> Self {
        self.having(&format!("/metadata/labels/{}", key.replace('/', "~1")), value)
    }

    /// Those with this completion index.
    pub fn index(self, index: u32) -> Self {
        self.having("/metadata/annotations/batch.kubernetes.io~1job-completion-index", index.to_string())
    }

    /// Those bound to this Node.
    pub fn on(self, node: &str) -> Self {
        self.having("/spec/nodeName", node)
    }

    /// Those that a DaemonSet has made for this Node.
    pub fn pinned_to(self, node: &str) -> Self {
        self.having(PIN, node)
    }

    /// Those in this phase, being deleted or not.
    pub fn phase(self, phase: &str) -> Self {
        self.having("/status/phase", phase)
    }

    /// Those that have not finished and are not being deleted.
    pub fn active(self) -> Self {
        self.test(Test::Active)
    }

    /// The active ones in the phase Pending.
    pub fn pending(self) -> Self {
        self.active().phase("Pending")
    }

    /// The active ones in the phase Running.
    pub fn running(self) -> Self {
        self.active().phase("Running")
    }

    /// The active ones that are Ready.
    pub fn ready(self) -> Self {
        self.active().test(Test::Ready(true))
    }

    /// The active ones that are not Ready.
    pub fn unready(self) -> Self {
        self.active().test(Test::Ready(false))
    }

    /// Those that have not finished and are being deleted.
    pub fn terminating(self) -> Self {
        self.test(Test::Terminating)
    }

    /// Those that have succeeded or failed.
    pub fn finished(self) -> Self {
        self.test(Test::Finished)
    }

    /// Only the first few of those that pass every test.
    pub fn first(self, count: usize) -> Self {
        Self { limit: Limit::First(count), ..self }
    }

    /// Only one of those that pass every test, counting from 0 and wrapping around.
    pub fn nth(self, position: usize) -> Self {
        Self { limit: Limit::Nth(position), ..self }
    }

    fn test(mut self, test: Test) -> Self {
        self.tests.push(test);
        self
    }

    pub(super) fn among<'a>(&self, pods: Vec<&'a Value>) -> Vec<&'a Value> {
        let passing: Vec<_> = pods.into_iter().filter(|pod| self.tests.iter().all(|test| test.passes(pod))).collect();
        match self.limit {
            Limit::All => passing,
            Limit::First(count) => passing.into_iter().take(count).collect(),
            Limit::Nth(position) => position.checked_rem(passing.len()).map(|at| passing[at]).into_iter().collect(),
        }
    }
}

impl Test {
    fn passes(&self, pod: &Value) -> bool {
        let finished = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let deleting = pod["metadata"]["deletionTimestamp"].is_string();
        match self {
            Self::Has(pointer, value) => pod.pointer(pointer).unwrap_or(&Value::Null) == value,
            Self::Active => !finished && !deleting,
            Self::Terminating => !finished && deleting,
            Self::Finished => finished,
            Self::Ready(ready) => {
                let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
                conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True") == *ready
            }
        }
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Pods [")?;
        for test in &self.tests {
            match test {
                Test::Has(pointer, value) => write!(out, "{pointer}={value}, ")?,
                other => write!(out, "{other:?}, ")?,
            }
        }
        write!(out, "{:?}]", self.limit)
    }
}
