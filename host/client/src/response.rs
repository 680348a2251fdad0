//! Reading the API server's answers.

use std::time::{Duration, Instant};

use http::header::{CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{HeaderMap, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::client::Body;
use parking_lot::Mutex;
use serde_json::Value;
use tracing::info;
use trimtab_core::execute::Reply;
use trimtab_core::protobuf::reply_as_json;
use trimtab_core::text::one_line;
use trimtab_core::token_bucket::TokenBucket;

use crate::cause::root_cause;
use crate::log::LogDedup;
use crate::request::PROTOBUF;

/// A little longer than the API server takes to give up by itself.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(65);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
/// More than any stored object takes as JSON. Logs and proxies have no bound of their own.
const MAX_BYTES: usize = 16 << 20;

pub(crate) fn timed_out() -> Reply {
    Reply::Lost(format!("no answer within {TIMEOUT:?}"))
}

pub(crate) fn is_protobuf(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(PROTOBUF.as_bytes()))
}

/// The reply and, if the API server is only busy, how long it asks to wait before a repeat.
pub(crate) async fn read_reply(response: Response<Body>) -> (Reply, Option<Duration>) {
    let (head, body) = response.into_parts();
    let text = match tokio::time::timeout(TIMEOUT, Limited::new(body, MAX_BYTES).collect()).await {
        Ok(Ok(body)) if is_protobuf(&head.headers) => match reply_as_json(&body.to_bytes()) {
            Ok(json) => json,
            Err(error) => return (Reply::Lost(error.to_string()), None),
        },
        Ok(Ok(body)) => String::from_utf8(body.to_bytes().into())
            .unwrap_or_else(|garbled| String::from_utf8_lossy(garbled.as_bytes()).into_owned()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            return (Reply::Lost(format!("the answer passed the limit of {} MiB", MAX_BYTES >> 20)), None);
        }
        Ok(Err(error)) => return (Reply::Lost(root_cause(&*error)), None),
        Err(_) => return (timed_out(), None),
    };
    // With causes it is a verdict on this request, as from a disruption budget, and that is for the plugin to weigh.
    let has_causes = || serde_json::from_str::<Value>(&text).is_ok_and(|status| status["details"]["causes"].is_array());
    let seconds = head.headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let seconds = seconds.filter(|_| head.status == StatusCode::TOO_MANY_REQUESTS && !has_causes());
    (
        Reply::Answer(head.status.as_u16(), text),
        seconds.map(|seconds| Duration::from_secs(seconds).min(MAX_RETRY_AFTER)),
    )
}

/// Logs what the API server warns of, such as an unknown field or a deprecated version, without flooding the log.
pub(crate) struct Warnings {
    dedup: LogDedup,
    budget: Mutex<TokenBucket>,
}

impl Default for Warnings {
    fn default() -> Self {
        Self { dedup: LogDedup::default(), budget: Mutex::new(TokenBucket::new(Duration::from_secs(1), 100)) }
    }
}

impl Warnings {
    pub fn log(&self, headers: &HeaderMap) {
        for header in headers.get_all(WARNING) {
            let header = String::from_utf8_lossy(header.as_bytes());
            let quoted = header.strip_prefix("299 - ").and_then(|quoted| serde_json::from_str::<String>(quoted).ok());
            let text = one_line(quoted.as_deref().unwrap_or(&header));
            if self.dedup.is_new(text.clone()) && self.budget.lock().take(Instant::now()) {
                info!("the API server warns: {text}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn an_answer_past_the_limit_is_not_kept() {
        let of_size = async |bytes| read_reply(Response::new(vec![b' '; bytes].into())).await.0;
        assert!(matches!(of_size(MAX_BYTES).await, Reply::Answer(200, _)));
        assert_eq!(of_size(MAX_BYTES + 1).await, Reply::Lost("the answer passed the limit of 16 MiB".to_owned()));
    }

    #[tokio::test]
    async fn only_a_busy_server_is_asked_again() {
        let budget = json!({"details": {"retryAfterSeconds": 10, "causes": [{"reason": "DisruptionBudget"}]}});
        for (code, status, pause) in [(429, json!({}), Some(10)), (429, budget, None), (504, json!({}), None)] {
            let response = Response::builder().status(code).header(RETRY_AFTER, 10);
            let response = response.body(status.to_string().into_bytes().into()).unwrap();
            assert_eq!(read_reply(response).await.1, pause.map(Duration::from_secs));
        }
    }
}
