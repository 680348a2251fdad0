//! One Node: listing the volumes that have been attached to it, and detaching those that it has let go of.

use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;

use super::objects::{Attached, Node, VolumeAttachment, announce, attachment_name, unique_name};
use super::{AttachDetach, FAILED};
use crate::objects::PersistentVolumeClaim;
use crate::pod::Pod;

/// An operator's word that the Node is shut down.
const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";
/// An attach that takes longer is reported.
const SLOW_ATTACH: Duration = Duration::from_secs(120);
const IN_TREE: [&str; 2] = ["kubernetes.io/iscsi/", "kubernetes.io/fc/"];

/// A volume that Pods on the Node need.
struct Needed {
    unique_name: String,
    /// Its PersistentVolume's, or its name in a Pod.
    name: String,
    pods: Vec<ObjectRef>,
}

/// Since when each wait has lasted, in milliseconds of the monotonic clock. One that a run does not ask about ends.
struct Clocks {
    before: BTreeMap<String, u64>,
    running: BTreeMap<String, u64>,
    now: u64,
}

impl Clocks {
    fn elapsed(&mut self, wait: String) -> Duration {
        let since = self.before.get(&wait).copied().unwrap_or(self.now);
        self.running.insert(wait, since);
        Duration::from_millis(self.now.saturating_sub(since))
    }
}

pub fn reconcile(config: &AttachDetach, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(node) = snapshot.target::<Node>()?.filter(Node::is_managed) else { return Ok(()) };
    let here = || Query::everywhere().field("spec.nodeName", Is::equal(node.name()));
    let attachments = snapshot.select::<VolumeAttachment>(here())?;
    // A Node with no volumes need not be woken by its Pods.
    let has_volumes = !attachments.is_empty() || !node.status.volumes_attached.is_empty();
    let pods = if has_volumes { snapshot.select::<Pod>(here())? } else { Vec::new() };
    // A volume is known here by its VolumeAttachment's name, if it is of a type that has one.
    let id = |unique_name: &str| attachment_name(unique_name, node.name()).unwrap_or_else(|| unique_name.to_owned());
    let (needed, is_complete) = needed_by(&pods, snapshot)?;
    let needed: BTreeMap<_, _> = needed.into_iter().map(|volume| (id(&volume.unique_name), volume)).collect();
    let in_use: Vec<_> = node.status.volumes_in_use.iter().map(|name| id(name)).collect();
    let mut listed: Vec<_> = node.status.volumes_attached.iter().map(|it| (id(&it.name), it.clone())).collect();
    let (before, now) = (snapshot.memo().unwrap_or_default(), snapshot.monotonic().as_millis() as u64);
    let mut clocks = Clocks { before, running: BTreeMap::new(), now };

    let may_detach = |id: &String, clocks: &mut Clocks, plan: &mut Plan| {
        if !in_use.contains(id) || node.spec.taints.iter().any(|taint| taint.key == OUT_OF_SERVICE) {
            return true;
        }
        // It may be the volume of a Pod whose claim cannot be followed.
        let unwanted_for = is_complete.then(|| clocks.elapsed(format!("detach {id}")));
        !node.status.conditions.is_true("Ready") && unwanted_for.is_some_and(|time| config.has_timed_out(time, plan))
    };
    listed.retain(|(id, entry)| match IN_TREE.iter().any(|prefix| entry.name.starts_with(prefix)) {
        true => needed.contains_key(id) || !may_detach(id, &mut clocks, plan),
        false => *id == entry.name || attachments.iter().any(|attachment| attachment.name() == id),
    });
    let (mut added, mut detached) = (Vec::new(), Vec::new());
    for attachment in &attachments {
        let id = attachment.name().to_owned();
        match needed.get(&id) {
            Some(volume) if !attachment.status.attached => {
                listed.retain(|(other, _)| *other != id);
                report_delay(attachment, volume, clocks.elapsed(format!("attach {id}")), plan);
            }
            Some(volume) if !attachment.is_deleting() && !node.lists(&volume.unique_name) => {
                listed.push((id, Attached::new(&volume.unique_name)));
                added.push(volume);
            }
            None if attachment.is_own(snapshot)? && may_detach(&id, &mut clocks, plan) => {
                listed.retain(|(other, _)| *other != id);
                detached.extend(Some(attachment).filter(|attachment| !attachment.is_deleting()));
            }
            _ => {}
        }
    }

    let listed: Vec<_> = listed.into_iter().map(|(_, entry)| entry).collect();
    // Even a write that changes nothing proves that volumesInUse is as the snapshot has it.
    if listed != node.status.volumes_attached || !detached.is_empty() {
        let written = node.set_attached(&listed, plan).handle();
        detached.into_iter().for_each(|attachment| _ = plan.delete(attachment).after(written));
        for volume in added {
            volume.pods.iter().for_each(|pod| announce(pod.clone(), &volume.name, written, plan));
        }
    }
    if clocks.running != clocks.before {
        plan.remember(clocks.running);
    }
    Ok(())
}

/// Also returns whether every claim could be followed to its volume.
fn needed_by(pods: &[Pod], snapshot: &Snapshot) -> Result<(Vec<Needed>, bool)> {
    let (mut needed, mut is_complete) = (BTreeMap::new(), true);
    for (pod, volume) in
        pods.iter().filter(|pod| pod.needs_volumes()).flat_map(|pod| pod.spec.volumes.iter().map(move |it| (pod, it)))
    {
        let (unique_name, name) = match pod.claim_name(volume) {
            None => (volume.source.in_tree_name(), volume.name.clone()),
            Some(name) => {
                let claim = snapshot.get::<PersistentVolumeClaim>(pod.namespace(), &name)?;
                let claim = claim.filter(|claim| pod.uses(volume, claim));
                let bound = claim.as_ref().map(|claim| claim.volume(snapshot)).transpose()?.flatten();
                let Some((bound, _)) = bound.zip(claim).filter(|(bound, claim)| bound.is_for(claim)) else {
                    is_complete = false;
                    continue;
                };
                (unique_name(&bound, snapshot)?, bound.name().to_owned())
            }
        };
        if let Some(unique_name) = unique_name {
            let new = Needed { unique_name: unique_name.clone(), name, pods: Vec::new() };
            needed.entry(unique_name).or_insert(new).pods.push(pod.into());
        }
    }
    Ok((needed.into_values().collect(), is_complete))
}

fn report_delay(attachment: &VolumeAttachment, volume: &Needed, waited: Duration, plan: &mut Plan) {
    let cause = match &attachment.status.attach_error {
        Some(error) => &error.message,
        None if waited >= SLOW_ATTACH => "its driver has not answered; see whether the driver's attacher runs",
        None => return plan.requeue_after(SLOW_ATTACH - waited),
    };
    let message = format!("AttachVolume.Attach failed for volume {:?}: {cause}", volume.name);
    volume.pods.iter().for_each(|pod| _ = plan.warning(FAILED, &message).about(pod.clone()));
}
