//! Fills the cache with what concerns member clusters: their objects, and the list of them.

use std::sync::Arc;

use futures::future::OptionFuture;
use serde_json::{Value, json};
use tokio::sync::watch;
use trimtab_core::cache::{Collection, Object, WatchEvent};
use trimtab_core::json::FieldSet;

use super::kind::{KindSpec, inform};
use super::sink::CacheSink;
use crate::members::{HasClient, Member, Members};
use crate::shared::SharedState;

/// Follows a member's kind while that member is ready. So no key waits for a write to a cluster that has gone, and
/// reading begins again with a list, which shows every such write.
pub(super) async fn inform_from_member<P: Clone + Send + 'static>(
    state: Arc<SharedState<P>>,
    members: Members<impl HasClient>,
    collection: Collection,
    specs: watch::Receiver<KindSpec>,
) {
    let (mut changes, name) = (members.subscribe(), collection.kind.cluster().unwrap_or_default());
    let current = || Some(members.borrow().as_ref()?.get(name)?.if_ready()?.client());
    loop {
        let client = current();
        let replaced = async {
            while changes.changed().await.is_ok()
                && current().as_ref().map(Arc::as_ptr).eq(&client.as_ref().map(Arc::as_ptr))
            {}
        };
        let informing = client.clone().map(|client| inform(state.clone(), client, collection.clone(), specs.clone()));
        tokio::select! {
            () = replaced => {}
            Some(()) = OptionFuture::from(informing) => {}
        }
    }
}

/// Keeps one Cluster object for each member.
pub(super) async fn list_clusters<P: Clone>(
    state: Arc<SharedState<P>>,
    members: Members<impl HasClient>,
    collection: Collection,
    mut specs: watch::Receiver<KindSpec>,
) {
    let (sink, mut changes) = (CacheSink::open(&state, &collection, false, None), members.subscribe());
    let mut shown = Vec::new();
    for version in 1.. {
        let objects = changes.borrow_and_update().as_ref().map(|all| Vec::from_iter(all.iter().map(describe)));
        let is_asked = specs.borrow_and_update().has_changed();
        if let Some(objects) =
            objects.filter(|objects| is_asked || version == 1 || objects.is_empty() || *objects != shown)
        {
            let (whole, mut listed) = (Arc::new(FieldSet::whole()), Vec::new());
            for mut object in objects.clone() {
                object["metadata"]["resourceVersion"] = version.to_string().into();
                let text = Some(object.to_string()).filter(|text| collection.takes(text));
                listed.extend(text.and_then(|text| Object::parse(&text, &whole).ok()));
            }
            sink.handle(vec![WatchEvent::Listing(whole), WatchEvent::Listed(listed, version)]);
            shown = objects;
        }
        tokio::select! {
            Ok(()) = changes.changed() => {}
            Ok(()) = specs.changed() => specs.mark_changed(),
        }
    }
}

fn describe<R>((name, member): (&String, &Member<R>)) -> Value {
    json!({
        "metadata": {"name": name, "labels": member.labels},
        "ready": member.problem.is_none(),
        "since": jiff::Timestamp::from_second((member.since_ms / 1000) as i64).unwrap_or_default().to_string(),
        "message": member.problem.as_deref().unwrap_or_default(),
    })
}
