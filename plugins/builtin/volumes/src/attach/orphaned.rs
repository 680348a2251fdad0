//! A VolumeAttachment whose Node has been deleted. The machine may still run, and nothing says what it has mounted.

use trimtab_sdk::prelude::*;

use super::AttachDetach;
use super::objects::{Node, VolumeAttachment};
use crate::pod::Pod;

pub fn reconcile(config: &AttachDetach, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(attachment) = snapshot.target::<VolumeAttachment>()? else { return Ok(()) };
    let (node, since) = (ObjectRef::to::<Node>(None, &attachment.spec.node_name), snapshot.memo::<u64>());
    let on_it = Query::everywhere().field("spec.nodeName", Is::equal(&node.key.name));
    let is_orphaned = !attachment.is_deleting()
        && snapshot.get_as::<Node>(node.clone())?.is_none()
        && attachment.is_own(snapshot)?
        && !snapshot.select::<Pod>(on_it)?.iter().any(Pod::needs_volumes);
    let now = snapshot.monotonic().as_millis() as u64;
    if is_orphaned != since.is_some() {
        plan.remember(is_orphaned.then_some(now));
    }
    if is_orphaned && config.has_timed_out(Duration::from_millis(now.saturating_sub(since.unwrap_or(now))), plan) {
        let gone = plan.confirm_absent(node).handle();
        plan.delete(&attachment).after(gone);
    }
    Ok(())
}
