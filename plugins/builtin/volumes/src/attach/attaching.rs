//! Giving a volume to the Nodes whose Pods need it.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_plugin_common::pod::Phase;
use trimtab_sdk::State;
use trimtab_sdk::prelude::*;

use super::FAILED;
use super::objects::{Attached, Node, VolumeAttachment, announce, attachment_name, unique_name};
use crate::objects::PersistentVolume;
use crate::pod::{Pod, users_of};

/// For this long after an attach whose outcome is unknown, the request may yet be stored.
const SETTLING: Duration = Duration::from_secs(30);

/// For each Node with such an attach, when that time ends, in milliseconds of the monotonic clock.
type Unsettled = BTreeMap<String, u64>;

pub fn of_volume(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(volume) = snapshot.target::<PersistentVolume>()? else { return Ok(()) };
    if let Some(r#type) = volume.spec.source.unsupported() {
        pods_needing(&volume, snapshot)?.iter().for_each(|pod| refuse(pod, volume.name(), r#type, plan));
        return Ok(());
    }
    let Some(name) = unique_name(&volume, snapshot)? else { return Ok(()) };
    let aliases = aliases_of(volume, snapshot)?;
    if aliases.first().is_none_or(|first| first.name() != snapshot.key().name) {
        return Ok(());
    }

    let (before, now) = (snapshot.memo::<Unsettled>().unwrap_or_default(), snapshot.monotonic().as_millis() as u64);
    let mut unsettled = before.clone();
    // Only a Node's first attempt has an id, since the success of a later one says nothing about it.
    for outcome in snapshot.outcomes()? {
        let is_refused =
            outcome.refusal.is_some_and(|refusal| (400..500).contains(&refusal.code) && refusal.code != 408);
        if let Some(node) = outcome.id.filter(|_| outcome.state != State::Failed || is_refused) {
            unsettled.remove(&node);
        }
    }
    unsettled.retain(|_, end| *end > now);
    let mut wanting: BTreeMap<String, Vec<Pod>> = BTreeMap::new();
    for alias in &aliases {
        for pod in pods_needing(alias, snapshot)? {
            wanting.entry(pod.spec.node_name.clone()).or_default().push(pod);
        }
    }

    let shares = |volume: &PersistentVolume| volume.spec.access_modes.iter().any(|mode| mode.ends_with("Many"));
    let mut holders = None;
    for (node, pods) in &wanting {
        let Some(node) = Node::managed(node, snapshot)? else { continue };
        let attachment = attachment_name(&name, node.name());
        let has_it = match &attachment {
            Some(attachment) => snapshot.get::<VolumeAttachment>(None, attachment)?.is_some(),
            None => node.lists(&name),
        };
        if has_it {
            continue;
        }
        if !aliases.iter().all(shares) {
            let holders = match &mut holders {
                Some(holders) => holders,
                None => holders.insert(holders_of(&name, &aliases, snapshot)?),
            };
            if holders.iter().chain(unsettled.keys()).any(|holder| holder != node.name()) {
                unsettled.values().for_each(|end| plan.requeue_after(Duration::from_millis(end - now)));
                let message = format!("Multi-Attach error for volume {:?}: another Node has it", aliases[0].name());
                pods.iter().for_each(|pod| _ = plan.warning(FAILED, &message).about(pod));
                continue;
            }
        }
        let is_first = unsettled.insert(node.name().to_owned(), now + SETTLING.as_millis() as u64).is_none();
        attach(&aliases[0], (&name, attachment), &node, pods, is_first, plan);
    }
    if unsettled != before {
        plan.remember(unsettled);
    }
    Ok(())
}

/// A volume that is written into a Pod has no access modes, so any number of Nodes may have it.
pub fn of_pod(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(pod) = snapshot.target::<Pod>()?.filter(Pod::needs_volumes) else { return Ok(()) };
    let Some(node) = Node::managed(&pod.spec.node_name, snapshot)? else { return Ok(()) };
    let (mut listed, mut added) = (node.status.volumes_attached.clone(), Vec::new());
    for volume in &pod.spec.volumes {
        if let Some(r#type) = volume.source.unsupported() {
            refuse(&pod, &volume.name, r#type, plan);
        } else if let Some(name) = volume.source.in_tree_name().filter(|name| listed.iter().all(|it| it.name != *name))
        {
            listed.push(Attached::new(&name));
            added.push(&volume.name);
        }
    }
    if !added.is_empty() {
        let written = node.set_attached(&listed, plan).handle();
        added.iter().for_each(|volume| announce((&pod).into(), volume, written, plan));
    }
    Ok(())
}

/// Several PersistentVolumes may stand for one CSI volume. The first by name acts for all.
fn aliases_of(volume: PersistentVolume, snapshot: &Snapshot) -> Result<Vec<PersistentVolume>> {
    let Some(csi) = &volume.spec.source.csi else { return Ok(vec![volume]) };
    let same = Query::everywhere().field("spec.csi.volumeHandle", Is::equal(&csi.volume_handle));
    let mut aliases = snapshot.select::<PersistentVolume>(same)?;
    aliases.retain(|alias| alias.spec.source.csi.as_ref().is_some_and(|other| other.driver == csi.driver));
    Ok(aliases)
}

fn pods_needing(volume: &PersistentVolume, snapshot: &Snapshot) -> Result<Vec<Pod>> {
    let claim = volume.claim(snapshot)?.filter(|it| it.status.phase == "Bound" && it.spec.volume_name == volume.name());
    let mut pods = claim.map(|claim| users_of(&claim, snapshot)).transpose()?.unwrap_or_default();
    pods.retain(Pod::needs_volumes);
    Ok(pods)
}

/// The Nodes that have the volume, or may. One has let go only when its VolumeAttachment is gone.
fn holders_of(name: &str, aliases: &[PersistentVolume], snapshot: &Snapshot) -> Result<BTreeSet<String>> {
    let names = Is::one_of(aliases.iter().map(Object::name));
    let attachments =
        snapshot.select::<VolumeAttachment>(Query::everywhere().field("spec.source.persistentVolumeName", names))?;
    let nodes = snapshot.select::<Node>(Query::everywhere().field("status.volumesAttached.name", Is::equal(name)))?;
    let listing = nodes.iter().map(|node| node.name().to_owned());
    Ok(attachments.into_iter().map(|attachment| attachment.spec.node_name).chain(listing).collect())
}

fn attach(
    volume: &PersistentVolume,
    (name, attachment): (&str, Option<String>),
    node: &Node,
    pods: &[Pod],
    is_first: bool,
    plan: &mut Plan,
) {
    let csi = attachment.zip(volume.spec.source.csi.as_ref());
    let step = match &csi {
        Some((attachment, csi)) => {
            let source = json!({"persistentVolumeName": volume.name()});
            let spec = json!({"attacher": csi.driver, "nodeName": node.name(), "source": source});
            plan.create(ObjectRef::to::<VolumeAttachment>(None, attachment), json!({"spec": spec}))
        }
        // The kubelet itself logs in to an iSCSI or Fibre Channel target.
        None => node.set_attached(&[&node.status.volumes_attached[..], &[Attached::new(name)]].concat(), plan),
    };
    let written = if is_first { step.id(node.name()) } else { step }.handle();
    pods.iter().filter(|_| csi.is_none()).for_each(|pod| announce(pod.into(), volume.name(), written, plan));
}

/// A Pod that runs has had its volume attached by another manager.
fn refuse(pod: &Pod, volume: &str, r#type: &str, plan: &mut Plan) {
    if pod.status.phase == Phase::Pending {
        let message = format!("The volume {volume:?} is of the type {type}, which is not supported; use a CSI volume");
        plan.warning(FAILED, message).about(pod);
    }
}
