//! Holds an HTTP request against the manifest and the grant.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};

use super::denial::InvalidAction;
use super::validated::HttpCall;
use crate::api::{HttpRequest, HttpRule, parse_url};
use crate::reconcile::Snapshot;
use crate::text::clip;

const MAX_HEADERS: usize = 64;
const MAX_HEADER_BYTES: usize = 32 << 10;

/// These frame a request, or make a server or a proxy take it for one with another host, path, method or sender. The
/// host could not search a compressed answer for credentials.
const RESERVED: &str = "accept-encoding connection content-length expect forwarded host keep-alive te trailer \
    transfer-encoding upgrade x-host x-method-override x-real-ip x-rewrite-url";
const RESERVED_PREFIXES: [&str; 7] =
    ["proxy-", "x-forwarded-", "x-original-", "x-http-", "x-envoy-", "x-remote-", "impersonate-"];
/// With credentials, these would replace them, or have them echoed in pieces.
const RESERVED_WITH_CREDENTIALS: &str = "authorization cookie range x-amz-date x-amz-security-token";

pub(super) fn check_http(request: HttpRequest, snapshot: &Snapshot) -> Result<HttpCall, InvalidAction> {
    let HttpRequest { method, url, headers: given, body, body_base64, any_status } = request;
    let url = parse_url(&url)?;
    let rule = snapshot.plugin.http_rule(method, &url, snapshot.key.namespace.as_deref());
    let rule = rule.ok_or(InvalidAction::HttpNotAsked)?;
    let bytes: usize = given.iter().map(|(name, value)| name.len() + value.len()).sum();
    if given.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES {
        return Err(InvalidAction::ManyHeaders { count: MAX_HEADERS, bytes: MAX_HEADER_BYTES });
    }
    let mut headers = HeaderMap::new();
    for (name, value) in &given {
        let shown = || clip(name, 100).to_owned();
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, value) = parsed.ok_or_else(|| InvalidAction::MalformedHeader(shown()))?;
        if is_reserved(name.as_str(), &snapshot.plugin.grant.http[rule]) {
            return Err(InvalidAction::ReservedHeader(shown()));
        }
        headers.append(name, value);
    }
    let malformed = |cause: &str| InvalidAction::MalformedArgument(cause.to_owned());
    let body = match (body, body_base64) {
        (Some(_), Some(_)) => return Err(malformed("it has both `body` and `bodyBase64`")),
        (_, Some(encoded)) => STANDARD.decode(encoded).map_err(|_| malformed("`bodyBase64` is not base64"))?,
        (text, None) => text.unwrap_or_default().into_bytes(),
    };
    if method.is_safe() && !body.is_empty() {
        return Err(malformed("GET and HEAD take no body"));
    }
    Ok(HttpCall { rule, method, url, headers, body, any_status })
}

fn is_reserved(name: &str, rule: &HttpRule) -> bool {
    // Servers that follow CGI take an underscore for a hyphen.
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let name = plain(name);
    let is_in = |names: &str| names.split_whitespace().any(|reserved| reserved == name);
    is_in(RESERVED)
        || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || rule.credentials.as_ref().is_some_and(|credentials| {
            is_in(RESERVED_WITH_CREDENTIALS) || credentials.header.as_ref().is_some_and(|it| plain(&it.name) == name)
        })
}
