//! Tells kubelets how long they may cache Secrets and ConfigMaps: the larger the cluster, the longer.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

const ANNOTATION: &str = "node.alpha.kubernetes.io/ttl";
/// Each number of seconds, and the least and the most Nodes that keep it. They overlap, so that it does not flap.
const STEPS: [(&str, usize, usize); 5] =
    [("0", 0, 100), ("15", 90, 500), ("30", 450, 1000), ("60", 900, 2000), ("300", 1800, usize::MAX)];
const MOST_IN_A_RUN: usize = 5000;

#[derive(Deserialize)]
struct Node {
    metadata: Meta,
}

object!(Node, "v1", [r#"metadata.annotations["node.alpha.kubernetes.io/ttl"]"#]);

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ttl {}

impl Plugin for Ttl {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("ttl", env!("CARGO_PKG_VERSION"))
            .controller(Controller::singleton("ttl").batch(Duration::from_secs(1)))
            .reads::<Node>()
            .may::<Node>(&[Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let nodes = snapshot.select::<Node>(Query::everywhere())?;
        let holders = |seconds: &str| nodes.iter().filter(|node| node.annotation(ANNOTATION) == Some(seconds)).count();
        // The Nodes themselves say which step it is on, so a takeover changes nothing.
        let fitting = STEPS.iter().rev().filter(|(_, least, most)| (*least..=*most).contains(&nodes.len()));
        let Some((seconds, ..)) = fitting.max_by_key(|(seconds, ..)| holders(seconds)) else { return Ok(()) };
        for node in nodes.iter().filter(|node| node.annotation(ANNOTATION) != Some(seconds)).take(MOST_IN_A_RUN) {
            plan.merge_patch(node, json!({"metadata": {"annotations": {ANNOTATION: seconds}}})).tolerate(404);
        }
        Ok(())
    }
}
