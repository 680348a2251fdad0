//! HTTP as a manifest asks for it, as a grant allows it, and as a plan holds it. `docs/http.md` gives the meaning.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::credentials::{ClientCertificate, Credentials, ValueFrom};
use super::names::{InvalidName, validate_label, validate_segment};
use super::url_prefix::{InvalidUrl, UrlPrefix, parse_url};

const MAX_TIMEOUT_MS: u32 = 300_000;
const MAX_RESPONSE_KIB: u32 = 16 << 10;
const MAX_RATE: u32 = 10_000;

/// An HTTP method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "documented variants would make the schema a oneOf, which CRDs refuse")]
pub enum Method {
    Get,
    Head,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    /// Whether it only reads.
    pub fn is_safe(self) -> bool {
        matches!(self, Self::Get | Self::Head)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// HTTP requests that the plugin makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpUse {
    /// How their URLs start.
    pub url: String,
    /// Their methods.
    pub methods: Vec<Method>,
}

impl fmt::Display for HttpUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", Vec::from_iter(self.methods.iter().map(Method::to_string)).join(", "), self.url)
    }
}

/// HTTP requests that are allowed, and how the host sends them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HttpRule {
    /// The scheme, host, port and start of the path. The host NAME.NAMESPACE.svc is a Service, and `*` is any one label.
    pub url: String,
    /// The methods.
    pub methods: Vec<Method>,
    /// The ranges that a host name may resolve to, such as `10.0.0.0/8`. By default, public addresses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<String>,
    /// What the host logs in with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Credentials>,
    /// What the host shows in the TLS handshake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_certificate: Option<ClientCertificate>,
    /// The only authorities to trust, in PEM. By default, the system's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<ValueFrom>,
    /// How long a request may take. By default, 10,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_TIMEOUT_MS))]
    pub timeout_ms: Option<u32>,
    /// How large an answer's body may be. By default, 1,024.
    #[serde(rename = "maxResponseKiB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_RESPONSE_KIB))]
    pub max_response_kib: Option<u32>,
    /// Requests a second, over all keys. By default, 20.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_RATE))]
    pub requests_per_second: Option<u32>,
}

/// Why a rule for HTTP cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidHttpRule {
    #[error(transparent)]
    Url(#[from] InvalidUrl),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error("{0:?} is no range of addresses; write it as 10.0.0.0/8")]
    Range(String),
    #[error("{0} must be from 1 to {1}")]
    Limit(&'static str, u32),
    #[error("`credentials` must have exactly one member")]
    Credentials,
    #[error("the header of its credentials needs a valid name")]
    Header,
    #[error("a service account's token needs an audience, or it would be valid for the API server")]
    Audience,
    #[error("each value needs exactly one of secret, file and text")]
    Value,
    #[error("a password, token or key cannot be given as text; put it in a Secret or a file")]
    SecretAsText,
}

impl HttpRule {
    /// How long a request may take.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.unwrap_or(10_000).into())
    }

    /// How large an answer's body may be.
    pub fn max_response_bytes(&self) -> usize {
        (self.max_response_kib.unwrap_or(1024) as usize) << 10
    }

    /// Requests a second. As many may come at once.
    pub fn rate(&self) -> u32 {
        self.requests_per_second.unwrap_or(20)
    }

    /// Its `addresses`.
    pub fn ranges(&self) -> Result<Vec<IpNet>, InvalidHttpRule> {
        self.addresses.iter().map(|text| text.parse().map_err(|_| InvalidHttpRule::Range(text.clone()))).collect()
    }

    /// The values that it names, each with whether it is a secret.
    pub fn values(&self) -> Vec<(&ValueFrom, bool)> {
        let mut values = self.credentials.as_ref().map(Credentials::values).unwrap_or_default();
        values.extend(self.client_certificate.iter().flat_map(|it| [(&it.certificate, false), (&it.key, true)]));
        values.extend(self.ca_bundle.iter().map(|bundle| (bundle, false)));
        values
    }

    /// Checks it, and returns its prefix.
    pub(crate) fn check(&self) -> Result<UrlPrefix, InvalidHttpRule> {
        self.ranges()?;
        for (name, value, most) in [
            ("timeoutMs", self.timeout_ms, MAX_TIMEOUT_MS),
            ("maxResponseKiB", self.max_response_kib, MAX_RESPONSE_KIB),
            ("requestsPerSecond", self.requests_per_second, MAX_RATE),
        ] {
            if value.is_some_and(|value| !(1..=most).contains(&value)) {
                return Err(InvalidHttpRule::Limit(name, most));
            }
        }
        self.credentials.iter().try_for_each(check_credentials)?;
        for (value, is_secret) in self.values() {
            match (&value.secret, &value.file, &value.text) {
                (Some(entry), None, None) => {
                    validate_label("namespace", &entry.namespace).and(validate_segment("name", &entry.name))?;
                }
                (None, Some(file), None) => validate_label("file name", file)?,
                (None, None, Some(_)) if is_secret => return Err(InvalidHttpRule::SecretAsText),
                (None, None, Some(_)) => {}
                _ => return Err(InvalidHttpRule::Value),
            }
        }
        Ok(UrlPrefix::parse(&self.url)?)
    }
}

fn check_credentials(credentials: &Credentials) -> Result<(), InvalidHttpRule> {
    if credentials.count() != 1 {
        return Err(InvalidHttpRule::Credentials);
    }
    credentials.token_url().map(|url| parse_url(url)).transpose()?;
    if credentials.header.as_ref().is_some_and(|header| http::HeaderName::try_from(&header.name).is_err()) {
        return Err(InvalidHttpRule::Header);
    }
    match &credentials.service_account_token {
        Some(token) if token.audience.is_empty() => Err(InvalidHttpRule::Audience),
        Some(token) => Ok(validate_label("namespace", &token.namespace).and(validate_segment("name", &token.name))?),
        None => Ok(()),
    }
}

/// One HTTP request. Its answer has `status`, `headers`, and `body` or, if that is not UTF-8, `bodyBase64`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HttpRequest {
    /// Its method.
    pub method: Method,
    /// Its URL.
    pub url: String,
    /// Its headers.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Its body, as text.
    pub body: Option<String>,
    /// Or else in base64.
    pub body_base64: Option<String>,
    /// Counts every answer as a success. By default, only one with a status of 2xx is.
    #[serde(default)]
    pub any_status: bool,
}
