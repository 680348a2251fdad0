//! The list and watch protocols.

use std::time::Duration;

use bytes::Bytes;
use http::Response;
use http_body_util::BodyExt;
use kube::client::Body;
use tokio::sync::oneshot;
use tracing::warn;
use trimtab_core::cache::{Object, ResourceVersion, WatchEvent, parse_version};

use super::decoder::{Decoder, Position, Versioned};
use super::error::{ListWatchError, broken};
use crate::cause::root_cause;
use crate::client::Client;
use crate::request::ApiRequest;
use crate::response::is_protobuf;

/// The API server holds a page whole. The host holds one object of it at a time.
const PAGE_SIZE: &str = "500";
/// The API server is asked to end a watch after this many seconds.
const WATCH_SECONDS: &str = "600";
/// Bookmarks come every minute at best. A watch that is quiet for longer may be dead, and opening
/// another costs one request.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// How a watch ended that did not fail.
#[derive(Debug, PartialEq)]
pub(super) enum WatchEnd {
    /// The API server closed it.
    Closed,
    /// Nothing came for too long, not even a bookmark.
    Silent,
}

/// A consistent list, pruned as it arrives, and its resourceVersion.
pub(super) async fn list(
    client: &Client,
    collection: &ApiRequest,
    mut decoder: Decoder<'_>,
) -> Result<(Vec<Object>, ResourceVersion), ListWatchError> {
    let collection = decoder.asking(collection.clone().listing(decoder.fields));
    match pages(client, collection.clone().with("limit", PAGE_SIZE), &mut decoder).await {
        // Starting over in pages could take as long, and so never end.
        Err(ListWatchError::Expired) => {
            warn!("a list took longer than the API server keeps its history; asking for it in one piece");
            pages(client, collection, &mut decoder).await
        }
        listed => listed,
    }
}

/// The resourceVersion that a list would have now.
pub(super) async fn current_version(
    client: &Client,
    collection: &ApiRequest,
) -> Result<ResourceVersion, ListWatchError> {
    let page = client.send(&collection.clone().with("limit", "1")).await.into_result()?;
    let Versioned { metadata } = serde_json::from_str(&page).map_err(broken)?;
    parse_version(&metadata.resource_version).map_err(broken)
}

async fn pages(
    client: &Client,
    first: ApiRequest,
    decoder: &mut Decoder<'_>,
) -> Result<(Vec<Object>, ResourceVersion), ListWatchError> {
    let (mut page, mut objects) = (client.stream(&first).await?, Vec::new());
    loop {
        // A page names the next before its items, so the API server can work on both at once.
        let (named, token) = oneshot::channel::<String>();
        let next = async {
            let Ok(token) = token.await else { return Ok(None) };
            Ok(Some(client.stream(&first.clone().with("continue", &token)).await?))
        };
        match tokio::try_join!(read_page(page, decoder, &mut objects, named), next)? {
            (_, Some(next)) => page = next,
            (version, None) => return Ok((objects, version)),
        }
    }
}

/// Adds a page's objects, and returns the list's resourceVersion. `next` gets the token of the next page, if any.
async fn read_page(
    mut page: Response<Body>,
    decoder: &mut Decoder<'_>,
    objects: &mut Vec<Object>,
    next: oneshot::Sender<String>,
) -> Result<ResourceVersion, ListWatchError> {
    let mut next = Some(next);
    let mut name_next = |position: &Position| {
        if let Some((token, next)) = position.r#continue.clone().filter(|token| !token.is_empty()).zip(next.take()) {
            let _ = next.send(token);
        }
    };
    let mut reader = decoder.page(is_protobuf(page.headers()))?;
    let stalled = |_| broken(format!("the answer stopped for {IDLE_TIMEOUT:?}"));
    while let Some(bytes) = tokio::time::timeout(IDLE_TIMEOUT, next_bytes(&mut page)).await.map_err(stalled)?? {
        reader.push(&bytes, objects)?;
        reader.position.iter().for_each(&mut name_next);
    }
    let position = reader.finish()?;
    name_next(&position);
    parse_version(&position.resource_version).map_err(broken)
}

async fn next_bytes(response: &mut Response<Body>) -> Result<Option<Bytes>, ListWatchError> {
    let frame = response.body_mut().frame().await.transpose().map_err(|error| broken(root_cause(&error)))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

/// Opens a watch of what happens after this version.
pub(super) async fn open_watch(
    client: &Client,
    collection: &ApiRequest,
    decoder: &Decoder<'_>,
    version: ResourceVersion,
) -> Result<Response<Body>, ListWatchError> {
    let request = collection.clone().with("watch", "true").with("resourceVersion", &version.to_string());
    let request = decoder.asking(if decoder.fields.is_within_metadata() { request.metadata_only() } else { request });
    Ok(client.stream(&request.with("allowWatchBookmarks", "true").with("timeoutSeconds", WATCH_SECONDS)).await?)
}

/// Delivers a watch's events until it ends, and moves `version` along with them.
pub(super) async fn read_watch(
    mut response: Response<Body>,
    mut decoder: Decoder<'_>,
    version: &mut ResourceVersion,
    deliver: impl Fn(Vec<WatchEvent>),
) -> Result<WatchEnd, ListWatchError> {
    let (mut unfinished, is_protobuf) = (Vec::new(), is_protobuf(response.headers()));
    while let Ok(bytes) = tokio::time::timeout(IDLE_TIMEOUT, next_bytes(&mut response)).await {
        let Some(bytes) = bytes? else { return Ok(WatchEnd::Closed) };
        unfinished.extend_from_slice(&bytes);
        // A long line is then searched once, and not for each of its pieces.
        if !is_protobuf && !bytes.contains(&b'\n') {
            continue;
        }
        let (mut events, mut rest) = (Vec::new(), unfinished.as_slice());
        let decoded =
            std::iter::from_fn(|| decoder.next_event(&mut rest, is_protobuf).transpose()).try_for_each(|next| {
                let (event, reached) = next?;
                events.push(event);
                *version = reached;
                Ok::<_, ListWatchError>(())
            });
        if !events.is_empty() {
            deliver(events);
        }
        decoded?;
        if let used @ 1.. = unfinished.len() - rest.len() {
            unfinished.drain(..used);
            unfinished.shrink_to(16 << 10);
        }
    }
    Ok(WatchEnd::Silent)
}
