//! Gives each Node a block of Pod addresses. The API server does not check for overlap, so one key does all of it.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::blocks::Blocks;

/// Keeps the memo within its limit.
const MOST_IN_A_RUN: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    metadata: Meta,
    spec: Spec,
}

object!(Node, "v1", ["spec.podCIDRs"]);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(rename = "podCIDRs")]
    pod_cidrs: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Memo {
    /// The blocks that were last handed out.
    last: Vec<IpNet>,
    /// By uid: those that were sent for a Node that does not show them. The request may yet be stored.
    offered: BTreeMap<String, Vec<IpNet>>,
}

/// The plugin and its configuration. A mask size of 0 counts as left out.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct NodeIpam {
    allocate: bool,
    cluster_cidr: Option<String>,
    service_cidr: String,
    mask_size: u8,
    mask_size_ipv4: u8,
    mask_size_ipv6: u8,
    allocator: String,
}

impl Default for NodeIpam {
    fn default() -> Self {
        let (cluster_cidr, service_cidr, mask_size, mask_size_ipv4, mask_size_ipv6) = Default::default();
        let allocator = "RangeAllocator".to_owned();
        Self { allocate: false, cluster_cidr, service_cidr, mask_size, mask_size_ipv4, mask_size_ipv6, allocator }
    }
}

impl Plugin for NodeIpam {
    fn describe(&self) -> Result<Manifest> {
        // Its rights can be inspected without a configuration.
        if self.allocate || self.cluster_cidr.is_some() {
            self.ranges()?;
        }
        let controller = Controller::singleton("node-ipam").retry(Duration::from_millis(50), Duration::from_secs(10));
        Ok(Manifest::new("node-ipam", env!("CARGO_PKG_VERSION"))
            .controller(controller.event_source("cidrAllocator"))
            .memo_version(1)
            .reads::<Node>()
            .may::<Node>(&[Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        if !self.allocate {
            return Err(Error::terminal("it gives out no blocks until its configuration has allocate: true"));
        }
        let lacking = Query::everywhere().field("spec.podCIDRs", Is::Absent);
        let mut waiting = snapshot.select::<Node>(lacking)?;
        if waiting.iter().all(Node::is_deleting) {
            return Ok(());
        }
        let Memo { mut last, mut offered } = snapshot.memo().unwrap_or_default();
        let still_offered = waiting.iter().filter_map(|node| offered.remove_entry(node.uid()));
        let mut offered: BTreeMap<_, _> = still_offered.collect();
        let mut ranges = self.ranges()?;
        let nodes = snapshot.select::<Node>(Query::everywhere())?;
        let held = nodes.iter().flat_map(|node| &node.spec.pod_cidrs).filter_map(|block| block.parse().ok());
        for block in held.chain(offered.values().flatten().copied()) {
            ranges.iter_mut().for_each(|range| range.take(block));
        }

        waiting.retain(|node| !node.is_deleting());
        waiting.sort_by_key(|node| !offered.contains_key(node.uid()));
        for node in waiting.iter().take(MOST_IN_A_RUN) {
            let next = |(at, range): (usize, &Blocks)| range.next_after(last.get(at).copied());
            let fresh = || ranges.iter().enumerate().map(next).collect::<Option<Vec<_>>>();
            let Some(blocks) = offered.get(node.uid()).cloned().or_else(fresh) else {
                plan.event("CIDRNotAvailable", format!("Node {} status is now: CIDRNotAvailable", node.name()))
                    .about(node);
                continue;
            };
            ranges.iter_mut().zip(&blocks).for_each(|(range, block)| range.take(*block));
            plan.merge_patch(node, json!({"spec": {"podCIDR": blocks[0], "podCIDRs": blocks}}))
                .if_unchanged()
                .tolerate(404)
                .on_failure(Notice::new("CIDRAssignmentFailed", "Node {name} has no block: {error}").about_object());
            if offered.insert(node.uid().to_owned(), blocks.clone()).is_none() {
                last = blocks;
            }
        }
        plan.remember(Memo { last, offered });
        Ok(())
    }
}

impl NodeIpam {
    /// The cluster's ranges, with what the Services have of them taken.
    fn ranges(&self) -> Result<Vec<Blocks>> {
        if self.allocator != "RangeAllocator" {
            return Err(Error::terminal("only RangeAllocator is supported; a cloud's own is the cloud controller's"));
        }
        let cluster = parse(self.cluster_cidr.as_deref().unwrap_or_default())?;
        let is_v4 = |range: &IpNet| range.addr().is_ipv4();
        match &cluster[..] {
            [_] => {}
            [_, _] if self.mask_size > 0 => {
                return Err(Error::terminal("with two IP families, give each its mask size"));
            }
            [first, second] if is_v4(first) != is_v4(second) => {}
            _ => return Err(Error::terminal("--cluster-cidr needs one range, or one of each IP family")),
        }
        let services = parse(&self.service_cidr)?;
        let blocks = |range: &IpNet| {
            let (own, usual) = if is_v4(range) { (self.mask_size_ipv4, 24) } else { (self.mask_size_ipv6, 64) };
            let size = [own, self.mask_size].into_iter().find(|size| *size > 0).unwrap_or(usual);
            let unfit =
                || Error::terminal(format!("{range} has no blocks of /{size}; change the range or the mask size"));
            let mut blocks = Blocks::new(*range, size).ok_or_else(unfit)?;
            services.iter().for_each(|service| blocks.take(*service));
            Ok(blocks)
        };
        cluster.iter().map(blocks).collect()
    }
}

fn parse(list: &str) -> Result<Vec<IpNet>> {
    let invalid = |text| Error::terminal(format!("{text:?} is no range; write one such as 10.244.0.0/16"));
    let entries = list.split(',').map(str::trim).filter(|text| !text.is_empty());
    entries.map(|text| text.parse().map_err(|_| invalid(text))).collect()
}
