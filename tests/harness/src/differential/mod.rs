//! Runs one [`Scenario`] against the real kube-controller-manager and against Trimtab, and compares the two.
//!
//! Each manager has a control plane of its own, which all scenarios share, with one namespace each. After every step
//! comes a quiet point, where the two [`View`]s must agree and the step's expectations must hold on both.
//! `scenarios/examples.rs` shows the language.
//!
//! Controllers that would meddle with each other's scenarios run in different suites, and a scenario's name starts with
//! the plugin whose suite it belongs to. `suite.rs` lists them.
//!
//! `$ns` in a step or an expectation stands for the scenario's namespace. A cluster-scoped object belongs to the scenario
//! if its name starts with `$ns-`, and any object does with the label `scenario: $ns`. A step names an object of another
//! namespace as `NAMESPACE/NAME`.
//!
//! Nothing else runs: no kubelet, no scheduler and, outside its own suite, no garbage collector. So a deleted owner's
//! dependants stay, and so does a gracefully deleted Pod that has a node, until a step [`remove`]s it.
//!
//! | Node | Zone | CPU | |
//! |---|---|---|---|
//! | `a1`, `a2` | `a` | 2 each | Pods start on `a1` unless told otherwise |
//! | `b1` | `b` | 4 | |
//! | `c1` | `c` | 4 | tainted `dedicated=gpu:NoExecute` |
//! | `control` | none | 2 | labelled and tainted as a control-plane Node |
//!
//! Where upstream's choice is arbitrary, a scenario must not depend on it. Pods that differ only in their generated
//! name, their addresses and their recent timestamps compare as equal, so a scale-down may take any of them. Pods that
//! differ in more must not tie in the order of removal.

mod act;
mod barrier;
mod budgets;
mod by_kind;
mod compare;
mod comparison;
mod controllers;
mod daemonset_generator;
mod deployment_generator;
mod generator;
mod hashes;
mod kubelet;
mod mirror;
mod nodes;
mod normalise;
mod pick;
mod podgc;
mod scenario;
pub mod scenarios;
mod sequence;
mod side;
mod suite;
mod view;

pub use act::{Act, bind, delete, edit, evict, fail, ready, remove, restarts, start, status, succeed, unready};
pub use comparison::{Comparison, Failure};
pub use pick::{Pick, all_pods, pod_named, pods};
pub use scenario::{Scenario, ago, uid_of};
pub use sequence::{GENERATORS, Generator, Sequence};
pub use suite::run;
pub use view::View;
