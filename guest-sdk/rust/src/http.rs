//! HTTP requests, which the host sends. `docs/http.md` specifies them.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Plan, Request, Result, Step};

/// A request to a URL that [`Manifest::calls`](crate::Manifest::calls) has asked for.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct HttpRequest {
    method: String,
    url: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
}

impl HttpRequest {
    /// The method is in capitals. Put users' text into the URL through [`url_encode`].
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self { method: method.to_owned(), url: url.into(), headers: BTreeMap::new(), body: None }
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.insert(name.to_lowercase(), value.into());
        self
    }

    /// Sets the body, and its type.
    pub fn body(self, content_type: &str, body: impl Into<String>) -> Self {
        Self { body: Some(body.into()), ..self.header("content-type", content_type) }
    }

    /// Sets a body of JSON.
    pub fn json(self, body: &Value) -> Self {
        self.body("application/json", body.to_string())
    }
}

/// A server's answer.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct HttpResponse {
    /// Its status code.
    pub status: u16,
    /// Its headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Its body, if that is UTF-8.
    pub body: String,
    /// Its body otherwise.
    pub body_base64: Option<String>,
}

impl HttpResponse {
    /// Itself if its status is 2xx, or else an error that is retried.
    pub fn success(self) -> Result<Self> {
        let failure = Error::retry(format!("the server answered {}", self.status));
        if (200..300).contains(&self.status) { Ok(self) } else { Err(failure) }
    }

    /// Reads its body.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.body)?)
    }
}

/// Makes text fit for a segment of a path, or for a name or a value of a query or a form.
pub fn url_encode(text: &str) -> String {
    text.bytes().fold(String::new(), |mut encoded, byte| {
        let is_plain = byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
        let _ = if is_plain { encoded.write_char(byte.into()) } else { write!(encoded, "%{byte:02X}") };
        encoded
    })
}

impl Plan {
    /// Sends a request whose answer this reconcile does not need; it fails unless that is 2xx. See also
    /// [`call`](Self::call).
    pub fn http(&mut self, request: HttpRequest) -> Step<'_, Request> {
        self.extension("http", json!(request))
    }
}
