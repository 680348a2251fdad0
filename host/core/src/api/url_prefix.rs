//! The URLs that plugins call, and the prefixes that allow them.

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::names::Key;
use crate::text::clip;

const MAX_BYTES: usize = 16 << 10;
/// A server, and each proxy before it, may decode a path once more.
const MAX_DECODINGS: usize = 4;

/// Why a text is no URL that a plugin may call or be granted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the URL is not valid: {0}")]
pub struct InvalidUrl(String);

fn invalid<T>(cause: &str) -> Result<T, InvalidUrl> {
    Err(InvalidUrl(cause.to_owned()))
}

/// Parses a URL, and refuses one that two programs could read differently.
pub fn parse_url(text: &str) -> Result<Url, InvalidUrl> {
    if text.len() > MAX_BYTES {
        return invalid(&format!("it has over {MAX_BYTES} bytes"));
    }
    if text.contains(|c: char| c.is_control() || c.is_whitespace() || c == '\\' || c == '#') {
        return invalid("it has a space, a control character, a backslash or a #; percent-encode that");
    }
    let Some(rest) = text.strip_prefix("https://").or(text.strip_prefix("http://")) else {
        return invalid("it must start with http:// or https://");
    };
    let before_query = rest.split('?').next().unwrap_or_default();
    let (authority, path) = before_query.split_once('/').unwrap_or((before_query, ""));
    if authority.is_empty() || authority.contains(['@', '%']) {
        return invalid("it needs a plain host, without a user or a password; credentials belong in the grant");
    }
    if may_climb(path) {
        return invalid("its path has a segment that is, or decodes to, . or .., or that is not text");
    }
    Url::parse(text).or_else(|error| invalid(&error.to_string()))
}

fn may_climb(path: &str) -> bool {
    let mut path = path.to_owned();
    for _ in 0..MAX_DECODINGS {
        let Ok(decoded) = percent_decode_str(&path).decode_utf8() else { return true };
        if decoded == path {
            // Some servers drop a segment's parameters, or the blanks at its end.
            let names = path.split(['/', '\\']).filter_map(|segment| segment.split([';', '?', '#', '\0']).next());
            return names.map(str::trim).any(|name| name == "." || name == "..");
        }
        path = decoded.into_owned();
    }
    true
}

/// A URL without its query, which may hold a secret. It need not be valid.
pub(crate) fn url_for_messages(text: &str) -> String {
    let text = clip(text.split(['?', '#']).next().unwrap_or_default(), 300);
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

/// The Service that a host of the form `NAME.NAMESPACE.svc` stands for.
pub fn service_of(host: &str) -> Option<Key> {
    let (name, namespace) = host.strip_suffix(".svc")?.split_once('.')?;
    (!namespace.contains('.')).then(|| Key::new(Some(namespace), name))
}

/// A scheme, a host, a port and the start of a path. A `*` stands for any one label of the host.
#[derive(Clone, Debug, PartialEq)]
pub struct UrlPrefix(Url);

impl UrlPrefix {
    /// Reads one.
    pub fn parse(text: &str) -> Result<Self, InvalidUrl> {
        let url = parse_url(text)?;
        let mut labels = url.domain().unwrap_or_default().rsplit('.');
        if labels.next().is_some_and(|last| last.contains('*')) || labels.any(|it| it != "*" && it.contains('*')) {
            return invalid("a * must be a whole label of the host, and not the last");
        }
        if url.query().is_some() {
            return invalid("a prefix takes no query");
        }
        Ok(Self(url))
    }

    /// The Service that it names, with any `*` left in place.
    pub fn service(&self) -> Option<Key> {
        service_of(self.0.domain()?)
    }

    /// Whether every URL of another prefix is also one of this.
    pub fn includes(&self, other: &UrlPrefix) -> bool {
        self.starts(&other.0)
    }

    /// Whether a key in this namespace may call the URL. A `*` for a Service's namespace is the key's own.
    pub fn allows(&self, url: &Url, namespace: Option<&str>) -> bool {
        let is_any_namespace = self.service().is_some_and(|service| service.namespace.as_deref() == Some("*"));
        let is_own = || url.domain().and_then(service_of).is_some_and(|it| it.namespace.as_deref() == namespace);
        self.starts(url) && (!is_any_namespace || is_own())
    }

    fn starts(&self, url: &Url) -> bool {
        let is_same_host = match (self.0.host(), url.host()) {
            (Some(Host::Domain(pattern)), Some(Host::Domain(name))) => {
                pattern.split('.').count() == name.split('.').count()
                    && pattern.split('.').zip(name.split('.')).all(|(ours, theirs)| ours == "*" || ours == theirs)
            }
            (ours, theirs) => ours == theirs,
        };
        let rest = url.path().strip_prefix(self.0.path());
        is_same_host
            && (self.0.scheme(), self.0.port()) == (url.scheme(), url.port())
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || self.0.path().ends_with('/'))
    }
}
