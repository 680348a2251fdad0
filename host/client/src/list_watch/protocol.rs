//! The list and watch protocols.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tracing::warn;
use trimtab_core::cache::{Object, ResourceVersion, WatchEvent, parse_version};
use trimtab_core::execute::{ApiError, Reply};
use trimtab_core::json::FieldSet;

use super::pages::Splitter;
use crate::cause::root_cause;
use crate::client::Client;
use crate::request::ApiRequest;

/// The API server holds a page whole. The host holds one object of it at a time.
const PAGE_SIZE: &str = "500";
/// The API server is asked to end a watch after this many seconds.
const WATCH_SECONDS: &str = "600";
/// Bookmarks come every minute at best. A watch that is quiet for longer may be dead, and opening
/// another costs one request.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// Why a list or watch stopped.
#[derive(Debug)]
pub(super) enum ListWatchError {
    /// The version to go on from is too old, or unknown to the server: list anew.
    Expired,
    /// The kind is no longer served.
    Unserved,
    /// Anything else.
    Failed(ApiError),
}

/// How a watch ended that did not fail.
#[derive(Debug, PartialEq)]
pub(super) enum WatchEnd {
    /// The API server closed it.
    Closed,
    /// Nothing came for too long, not even a bookmark.
    Silent,
}

impl From<ApiError> for ListWatchError {
    fn from(error: ApiError) -> Self {
        match error.code {
            404 => ListWatchError::Unserved,
            410 => ListWatchError::Expired,
            504 if error.status["details"]["causes"][0]["reason"] == "ResourceVersionTooLarge" => {
                ListWatchError::Expired
            }
            _ => ListWatchError::Failed(error),
        }
    }
}

fn broken(cause: impl ToString) -> ListWatchError {
    ListWatchError::Failed(ApiError::new(0, "NoAnswer", &cause.to_string()))
}

#[derive(Deserialize)]
struct Versioned {
    metadata: Position,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: Option<String>,
}

#[derive(Deserialize)]
struct RawEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// A consistent list, pruned as it arrives, and its resourceVersion.
pub(super) async fn list(
    client: &Client,
    collection: &ApiRequest,
    field_set: &FieldSet,
) -> Result<(Vec<Object>, ResourceVersion), ListWatchError> {
    let collection = collection.clone().listing(field_set);
    match pages(client, collection.clone().with("limit", PAGE_SIZE), field_set).await {
        // Starting over in pages could take as long, and so never end.
        Err(ListWatchError::Expired) => {
            warn!("a list took longer than the API server keeps its history; asking for it in one piece");
            pages(client, collection, field_set).await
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
    field_set: &FieldSet,
) -> Result<(Vec<Object>, ResourceVersion), ListWatchError> {
    let (mut body, mut objects) = (client.stream(&first).await?, Vec::new());
    loop {
        // A page names the next before its items, so the API server can work on both at once.
        let (named, token) = oneshot::channel::<String>();
        let next = async {
            let Ok(token) = token.await else { return Ok(None) };
            Ok(Some(client.stream(&first.clone().with("continue", &token)).await?))
        };
        match tokio::try_join!(read_page(body, field_set, &mut objects, named), next)? {
            (_, Some(next)) => body = next,
            (version, None) => return Ok((objects, version)),
        }
    }
}

/// Adds a page's objects, and returns the list's resourceVersion. `next` gets the token of the next page, if any.
async fn read_page(
    mut body: Body,
    field_set: &FieldSet,
    objects: &mut Vec<Object>,
    next: oneshot::Sender<String>,
) -> Result<ResourceVersion, ListWatchError> {
    let (mut page, mut next) = (Splitter::default(), Some(next));
    let mut name_next = |outline: &[u8]| {
        let Versioned { metadata } = serde_json::from_slice(outline).map_err(broken)?;
        if let Some((token, next)) = metadata.r#continue.filter(|token| !token.is_empty()).zip(next.take()) {
            let _ = next.send(token);
        }
        parse_version(&metadata.resource_version).map_err(broken)
    };
    let (stalled, before) = (|_| broken(format!("the answer stopped for {IDLE_TIMEOUT:?}")), objects.len());
    while let Some(frame) = tokio::time::timeout(IDLE_TIMEOUT, body.frame()).await.map_err(stalled)? {
        let Ok(bytes) = frame.map_err(|error| broken(root_cause(&error)))?.into_data() else { continue };
        let had_none = objects.len() == before;
        page.push(&bytes, |item| {
            parse_object(str::from_utf8(item).map_err(broken)?, field_set).map(|object| objects.push(object))
        })?;
        if had_none && objects.len() > before {
            // Custom resources have their metadata last, so this can fail.
            let _ = name_next(&page.head());
        }
    }
    name_next(page.outline())
}

/// Opens a watch of what happens after this version.
pub(super) async fn open_watch(
    client: &Client,
    collection: &ApiRequest,
    field_set: &FieldSet,
    version: ResourceVersion,
) -> Result<Body, ListWatchError> {
    let request = collection.clone().with("watch", "true").with("resourceVersion", &version.to_string());
    let request = if field_set.is_within_metadata() { request.metadata_only() } else { request };
    Ok(client.stream(&request.with("allowWatchBookmarks", "true").with("timeoutSeconds", WATCH_SECONDS)).await?)
}

/// Delivers a watch's events until it ends, and moves `version` along with them.
pub(super) async fn read_watch(
    mut body: Body,
    field_set: &FieldSet,
    version: &mut ResourceVersion,
    deliver: impl Fn(Vec<WatchEvent>),
) -> Result<WatchEnd, ListWatchError> {
    let mut unfinished = Vec::new();
    while let Ok(frame) = tokio::time::timeout(IDLE_TIMEOUT, body.frame()).await {
        let Some(frame) = frame else { return Ok(WatchEnd::Closed) };
        let Ok(bytes) = frame.map_err(|error| broken(root_cause(&error)))?.into_data() else { continue };
        let complete = bytes.iter().rposition(|byte| *byte == b'\n').map(|last| unfinished.len() + last + 1);
        unfinished.extend_from_slice(&bytes);
        let Some(complete) = complete else { continue };

        let mut events = Vec::new();
        let lines = std::str::from_utf8(&unfinished[..complete]).map_err(broken)?.lines();
        let parsed = lines.filter(|line| !line.is_empty()).try_for_each(|line| {
            let (next, reached) = parse_event(line, field_set)?;
            events.push(next);
            *version = reached;
            Ok::<_, ListWatchError>(())
        });
        deliver(events);
        parsed?;
        unfinished.drain(..complete);
        unfinished.shrink_to(64 << 10);
    }
    Ok(WatchEnd::Silent)
}

/// What an event says, and the version from which a later watch would miss nothing.
fn parse_event(line: &str, field_set: &FieldSet) -> Result<(WatchEvent, ResourceVersion), ListWatchError> {
    let RawEvent { r#type, object } = serde_json::from_str(line).map_err(broken)?;
    let object = object.get();
    let wrap = match r#type {
        "ADDED" | "MODIFIED" => WatchEvent::Applied,
        "DELETED" => WatchEvent::Deleted,
        "BOOKMARK" => {
            let Versioned { metadata } = serde_json::from_str(object).map_err(broken)?;
            let version = parse_version(&metadata.resource_version).map_err(broken)?;
            return Ok((WatchEvent::Bookmark(version), version));
        }
        _ => {
            let status: serde_json::Value = serde_json::from_str(object).map_err(broken)?;
            let code = status["code"].as_u64().and_then(|code| u16::try_from(code).ok()).unwrap_or(500);
            return Err(Reply::Answer(code, object.to_owned()).into_result().map_or_else(ListWatchError::from, broken));
        }
    };
    let object = parse_object(object, field_set)?;
    // Objects that expire together are deleted at one version, and a watch may break off among them.
    let resume_at = object.version().saturating_sub((r#type == "DELETED").into());
    Ok((wrap(object), resume_at))
}

fn parse_object(json: &str, field_set: &FieldSet) -> Result<Object, ListWatchError> {
    Object::parse(json, field_set).map_err(|cause| broken(format!("an object is unfit: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watch_resumes_before_a_deletion_since_others_may_share_its_version() {
        for (r#type, resume_at) in [("MODIFIED", 7), ("DELETED", 6)] {
            let event =
                serde_json::json!({"type": r#type, "object": {"metadata": {"name": "a", "resourceVersion": "7"}}});
            assert_eq!(parse_event(&event.to_string(), &FieldSet::whole()).unwrap().1, resume_at);
        }
    }

    #[test]
    fn an_event_is_read_in_any_form() {
        let object = r#"{"metadata":{"name":"}","resourceVersion":"7"}}"#;
        let version = |line: String| parse_event(&line, &FieldSet::whole()).ok().map(|(_, version)| version);
        for line in [
            format!(r#"{{"type":"ADDED","object":{object}}}"#),
            format!(r#"{{"object":{object},"type":"ADDED"}}"#),
            format!(r#"{{ "type": "ADDED", "object": {object} }}"#),
            format!(r#"{{"type":"ADDED","object":{object},"later":1}}"#),
        ] {
            assert_eq!(version(line), Some(7));
        }
        assert_eq!(version(r#"{"type":"ADDED","object":{"a":"#.into()), None);
    }
}
