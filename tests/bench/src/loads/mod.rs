//! The loads, and the repeats of each.

pub mod apps;
mod clusters;
mod crowd;
mod jobs;
mod large;
mod nodes;
mod owned;
mod webhook;
mod whole;

use anyhow::Result;
use trimtab_harness::Manager;

use crate::bench::{Bench, Programs};
use crate::figure::{Figure, Sample, rounded};
use crate::objects::App;
use crate::reconcile;
use crate::state::State;

/// One part of the benchmark.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Load {
    /// All 41 controllers, with 10,000 Pods of every workload on 200 Nodes.
    Whole,
    /// A tenth of that.
    WholeTenth,
    /// 500 ReplicaSets of 20 Pods, each with a Service, in 50 namespaces.
    Main,
    /// The same in one namespace.
    OneNamespace,
    /// A tenth of the main load.
    Tenth,
    /// One ReplicaSet of 5,000 Pods, with a Service.
    OneSet,
    /// 200 Jobs of 10 completions.
    Jobs,
    /// Restarts of all controllers among 150,000 Pods on 5,000 Nodes.
    Large,
    /// A cascade among 50,000 owned objects of 100 custom kinds.
    Owned,
    /// 5,000 Nodes that renew their Leases.
    Nodes,
    /// A validating webhook for the Pods of the main load.
    Webhook,
    /// 100 further plugins in the host.
    Plugins,
    /// 20 further member clusters, which are idle.
    Clusters,
    /// Single reconciles, with no cluster.
    Reconcile,
}

/// What one manager's run came to.
type Run = Vec<(Figure, f64)>;

impl Load {
    pub fn title(self) -> &'static str {
        match self {
            Self::Whole => "All 41 controllers, 10,000 Pods on 200 Nodes",
            Self::WholeTenth => "All 41 controllers, 1,000 Pods on 20 Nodes",
            Self::Main => "10,000 Pods in 50 namespaces",
            Self::OneNamespace => "10,000 Pods in one namespace",
            Self::Tenth => "1,000 Pods in 5 namespaces",
            Self::OneSet => "One ReplicaSet of 5,000 Pods",
            Self::Jobs => "200 Jobs of 10 completions",
            Self::Large => "All 41 controllers, 150,000 Pods on 5,000 Nodes",
            Self::Owned => "50,000 owned objects of 100 kinds",
            Self::Nodes => "5,000 Nodes renewing their Leases",
            Self::Webhook => "A webhook for 10,000 Pods",
            Self::Plugins => "100 further plugins",
            Self::Clusters => "20 further clusters",
            Self::Reconcile => "One reconcile",
        }
    }

    pub async fn run(self, programs: &Programs, turns: &[Manager]) -> Result<Vec<Sample>> {
        let repeats = turns.iter().filter(|manager| **manager == Manager::Trimtab).count();
        let apps = match self {
            Self::Whole => return whole::run(programs, 200, turns).await,
            Self::WholeTenth => return whole::run(programs, 20, turns).await,
            Self::Main => App::many(500, 20, 50),
            Self::OneNamespace => App::many(500, 20, 1),
            Self::Tenth => App::many(50, 20, 5),
            Self::OneSet => App::many(1, 5000, 1),
            Self::Jobs => App::many(200, 10, 1),
            Self::Large => return large::run(programs, turns).await,
            Self::Owned => return owned::run(programs, turns).await,
            Self::Nodes => return nodes::run(programs, turns).await,
            Self::Webhook => return webhook::run(programs, &App::many(500, 20, 50), repeats).await,
            Self::Plugins => return crowd::run(programs, repeats).await,
            Self::Clusters => return clusters::run(programs, repeats).await,
            Self::Reconcile => return reconcile::run(programs, repeats).await,
        };
        let (mut samples, mut first_state) = (Vec::new(), None);
        for &manager in turns {
            let mut bench = Bench::start(programs).await?;
            if manager == Manager::Trimtab {
                bench.warm_up().await?;
            }
            let run = match self {
                Self::Jobs => jobs::run(&mut bench, manager, &apps).await?,
                _ => apps::run(&mut bench, manager, &apps, self == Self::Main).await?,
            };
            let state = State::read(&bench.driver).await?;
            first_state.get_or_insert_with(|| state.clone()).ensure_equals(&state)?;
            samples.extend(announce(manager, run));
        }
        Ok(samples)
    }
}

/// Shows a run's figures as progress, and makes them samples.
pub fn announce(manager: Manager, run: Run) -> impl Iterator<Item = Sample> {
    eprintln!("  {manager:?}");
    run.iter()
        .filter(|(figure, _)| !figure.is_of_plugin())
        .for_each(|(Figure { name, unit }, value)| eprintln!("    {name}: {} {unit}", rounded(*value)));
    run.into_iter().map(move |(figure, value)| Sample { manager, figure, value })
}
