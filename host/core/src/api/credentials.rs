//! What the host adds to a plugin's HTTP requests, and where it takes that from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One way to log in. It has exactly one member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Credentials {
    /// A header with a fixed value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<HeaderCredentials>,
    /// HTTP's basic authentication.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basic: Option<BasicCredentials>,
    /// A bearer token from OAuth2's client credentials grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth2: Option<OAuth2>,
    /// A bearer token for what a container registry's challenge asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry_token: Option<RegistryToken>,
    /// A bearer token of a service account, for another audience than the API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account_token: Option<ServiceAccountToken>,
    /// AWS Signature Version 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aws_sig_v4: Option<AwsSigV4>,
}

/// A header with a fixed value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HeaderCredentials {
    /// For example `Authorization`.
    pub name: String,
    /// What goes before the value, such as `Bearer` and a space.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    /// The value.
    pub value: ValueFrom,
}

/// A name and a password.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BasicCredentials {
    /// The name.
    pub username: ValueFrom,
    /// The password.
    pub password: ValueFrom,
}

/// OAuth2's client credentials grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OAuth2 {
    /// Where tokens are issued.
    pub token_url: String,
    /// The client's name.
    pub client_id: ValueFrom,
    /// Its password.
    pub client_secret: ValueFrom,
    /// What the token is to allow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
}

/// A container registry's token authentication.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RegistryToken {
    /// Where tokens are issued. The realm that the registry names is not used.
    pub token_url: String,
    /// Without this member, tokens are asked for anonymously.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basic: Option<BasicCredentials>,
}

/// A token that the API server issues.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceAccountToken {
    /// The account's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Whom the token is for.
    pub audience: String,
}

/// AWS Signature Version 4.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AwsSigV4 {
    /// For example `eu-west-1`.
    pub region: String,
    /// For example `ec2`.
    pub service: String,
    /// The key's id.
    pub access_key_id: ValueFrom,
    /// The key.
    pub secret_access_key: ValueFrom,
    /// For a temporary key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_token: Option<ValueFrom>,
}

/// What the host shows in a TLS handshake.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientCertificate {
    /// The chain, in PEM.
    pub certificate: ValueFrom,
    /// The key, in PEM.
    pub key: ValueFrom,
}

/// Where a value is. It has exactly one member.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ValueFrom {
    /// An entry of a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<SecretEntry>,
    /// The name of a file that the host offers with `--credential-file`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The value itself, unless it is a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// An entry of a Secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretEntry {
    /// The Secret's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The entry's key.
    pub key: String,
}

impl Credentials {
    /// How many ways it names.
    pub(super) fn count(&self) -> usize {
        serde_json::json!(self).as_object().map_or(0, |members| members.len())
    }

    /// Where its tokens are issued, if anywhere.
    pub(super) fn token_url(&self) -> Option<&String> {
        self.oauth2.as_ref().map(|it| &it.token_url).or(self.registry_token.as_ref().map(|it| &it.token_url))
    }

    /// Its values, each with whether it is a secret.
    pub(super) fn values(&self) -> Vec<(&ValueFrom, bool)> {
        let mut values = Vec::from_iter(self.header.iter().map(|header| (&header.value, true)));
        for basic in self.basic.iter().chain(self.registry_token.iter().flat_map(|registry| &registry.basic)) {
            values.extend([(&basic.username, false), (&basic.password, true)]);
        }
        values.extend(self.oauth2.iter().flat_map(|it| [(&it.client_id, false), (&it.client_secret, true)]));
        if let Some(aws) = &self.aws_sig_v4 {
            values.extend([(&aws.access_key_id, false), (&aws.secret_access_key, true)]);
            values.extend(aws.session_token.iter().map(|token| (token, true)));
        }
        values
    }
}
