//! The list and watch protocols.

use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use trimtab_core::cache::News;
use trimtab_core::object::{Object, parse_version};
use trimtab_core::projection::Projection;
use trimtab_core::wire::{Refusal, Reply};

use crate::api::{Api, ApiRequest, root_cause};

/// A page is held whole while it is trimmed, so this bounds the memory of a list.
const PAGE_SIZE: &str = "500";
/// The API server is asked to end a watch after this many seconds.
const WATCH_SECONDS: &str = "600";
/// Bookmarks come every minute at best. A watch that is quiet for longer may be dead, and opening
/// another costs one request.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// Why a list or watch stopped.
#[derive(Debug)]
pub enum Stop {
    /// The version to go on from is too old, or unknown to the server: list anew.
    Expired,
    /// The kind is no longer served.
    Unserved,
    /// Anything else.
    Failed(Refusal),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        match refusal.code {
            404 => Stop::Unserved,
            410 => Stop::Expired,
            504 if refusal.status["details"]["causes"][0]["reason"] == "ResourceVersionTooLarge" => Stop::Expired,
            _ => Stop::Failed(refusal),
        }
    }
}

fn broken(cause: impl ToString) -> Stop {
    Stop::Failed(Refusal::new(0, "NoAnswer", &cause.to_string()))
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Position,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: Option<String>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// A consistent list, trimmed page by page, and its resourceVersion.
pub async fn list(api: &Api, collection: &ApiRequest, projection: &Projection) -> Result<(Vec<Object>, u64), Stop> {
    let first = collection.clone().with("limit", PAGE_SIZE);
    let (mut request, mut objects) = (first.clone(), Vec::new());
    loop {
        let body = api.send(&request).await.into_result()?;
        let Page { metadata, items } = serde_json::from_str(&body).map_err(broken)?;
        for item in items.unwrap_or_default() {
            objects.push(
                Object::parse(item.get(), projection)
                    .map_err(|cause| broken(format!("an object is unfit: {cause}")))?,
            );
        }
        match metadata.r#continue.filter(|token| !token.is_empty()) {
            Some(token) => request = first.clone().with("continue", &token),
            None => return Ok((objects, parse_version(&metadata.resource_version).map_err(broken)?)),
        }
    }
}

/// Watches from `version`, and moves it along with each delivery. Returns `Ok` when the watch ends
/// in the ordinary way, or has been quiet for too long. An empty delivery says that it is open.
pub async fn watch(
    api: &Api,
    collection: &ApiRequest,
    projection: &Projection,
    version: &mut u64,
    mut deliver: impl FnMut(Vec<News>),
) -> Result<(), Stop> {
    let request = collection.clone().with("watch", "true").with("resourceVersion", &version.to_string());
    let mut body =
        api.stream(&request.with("allowWatchBookmarks", "true").with("timeoutSeconds", WATCH_SECONDS)).await?;
    deliver(Vec::new());
    let mut unfinished = Vec::new();
    while let Ok(Some(frame)) = tokio::time::timeout(IDLE_TIMEOUT, body.frame()).await {
        let Ok(bytes) = frame.map_err(|error| broken(root_cause(&error)))?.into_data() else { continue };
        let complete = bytes.iter().rposition(|byte| *byte == b'\n').map(|last| unfinished.len() + last + 1);
        unfinished.extend_from_slice(&bytes);
        let Some(complete) = complete else { continue };

        let mut news = Vec::new();
        let lines = std::str::from_utf8(&unfinished[..complete]).map_err(broken)?.lines();
        let parsed = lines.filter(|line| !line.is_empty()).try_for_each(|line| {
            let (next, reached) = parse_event(line, projection)?;
            news.push(next);
            *version = reached;
            Ok::<_, Stop>(())
        });
        deliver(news);
        parsed?;
        unfinished.drain(..complete);
        unfinished.shrink_to(64 << 10);
    }
    Ok(())
}

fn parse_event(line: &str, projection: &Projection) -> Result<(News, u64), Stop> {
    let Event { r#type, object } = serde_json::from_str(line).map_err(broken)?;
    let wrap = match r#type {
        "ADDED" | "MODIFIED" => News::Applied,
        "DELETED" => News::Deleted,
        "BOOKMARK" => {
            let Page { metadata, .. } = serde_json::from_str(object.get()).map_err(broken)?;
            let version = parse_version(&metadata.resource_version).map_err(broken)?;
            return Ok((News::Bookmark(version), version));
        }
        _ => {
            let status: serde_json::Value = serde_json::from_str(object.get()).map_err(broken)?;
            let code = status["code"].as_u64().and_then(|code| u16::try_from(code).ok()).unwrap_or(500);
            return Err(Reply::Answer(code, object.get().to_owned()).into_result().map_or_else(Stop::from, broken));
        }
    };
    let object =
        Object::parse(object.get(), projection).map_err(|cause| broken(format!("an object is unfit: {cause}")))?;
    let version = object.version();
    Ok((wrap(object), version))
}
