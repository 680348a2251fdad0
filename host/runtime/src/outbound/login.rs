//! Adds a rule's credentials to a request.

use std::time::SystemTime;

use anyhow::{Context, Result};
use aws_sigv4::http_request::{PayloadChecksumKind, PercentEncodingMode, UriPathNormalizationMode};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use reqwest::{Client, Request};
use trimtab_core::api::{AwsSigV4, BasicCredentials, Credentials};

use super::tokens::{self, Tokens};
use super::values::Values;

/// The logging in of one request.
pub(super) struct Login<'a> {
    pub http: &'a Client,
    pub values: &'a Values,
    pub tokens: &'a Tokens,
    /// All that it has used, none of which the plugin may see.
    pub secrets: Vec<String>,
    /// The same, but of use for this request alone.
    pub signature: Option<String>,
}

impl Login<'_> {
    /// `challenge` is what a registry has answered to the same request.
    pub async fn add_to(
        &mut self,
        request: &mut Request,
        credentials: &Credentials,
        challenge: Option<&HeaderValue>,
    ) -> Result<()> {
        if let Some(header) = &credentials.header {
            let value = self.values.read(&header.value).await?;
            set(request, HeaderName::try_from(&header.name)?, &format!("{}{value}", header.prefix))?;
            self.secrets.push(value);
        }
        if let Some(basic) = &credentials.basic {
            let (name, password) = self.name_and_password(basic).await?;
            let encoded = STANDARD.encode(format!("{name}:{password}"));
            set(request, AUTHORIZATION, &format!("Basic {encoded}"))?;
            self.secrets.push(encoded);
        }
        if let Some(aws) = &credentials.aws_sig_v4 {
            self.sign(request, aws).await?;
        }
        if let Some(token) = self.bearer_token(request.url().path(), credentials, challenge).await? {
            set(request, AUTHORIZATION, &format!("Bearer {token}"))?;
            self.secrets.push(token);
        }
        Ok(())
    }

    async fn name_and_password(&mut self, basic: &BasicCredentials) -> Result<(String, String)> {
        let (name, password) = (self.values.read(&basic.username).await?, self.values.read(&basic.password).await?);
        self.secrets.push(password.clone());
        Ok((name, password))
    }

    async fn bearer_token(
        &mut self,
        path: &str,
        credentials: &Credentials,
        challenge: Option<&HeaderValue>,
    ) -> Result<Option<String>> {
        if let Some(account) = &credentials.service_account_token {
            return self.tokens.only(tokens::from_cluster(self.values, account)).await.map(Some);
        }
        if let Some(oauth2) = &credentials.oauth2 {
            let (id, secret) =
                (self.values.read(&oauth2.client_id).await?, self.values.read(&oauth2.client_secret).await?);
            self.secrets.push(secret.clone());
            return self.tokens.only(tokens::from_oauth2(self.http, oauth2, &id, &secret)).await.map(Some);
        }
        let Some(registry) = &credentials.registry_token else { return Ok(None) };
        // A token is for one repository, whose tags differ in the last segment.
        let repository = path.rsplit_once('/').map_or(path, |(start, _)| start);
        let Some(challenge) = challenge else { return Ok(self.tokens.get(repository)) };
        let login = match &registry.basic {
            Some(basic) => Some(self.name_and_password(basic).await?),
            None => None,
        };
        let token = tokens::from_registry(self.http, registry, login, challenge).await.context("cannot get a token")?;
        Ok(Some(self.tokens.put(repository, token)))
    }

    async fn sign(&mut self, request: &mut Request, aws: &AwsSigV4) -> Result<()> {
        let (id, key) = (self.values.read(&aws.access_key_id).await?, self.values.read(&aws.secret_access_key).await?);
        let session = self.values.read_optional(aws.session_token.as_ref()).await?;
        self.secrets.extend(session.iter().chain([&key]).cloned());
        let identity = aws_credential_types::Credentials::new(id, key, session, None, "grant").into();
        let mut settings = SigningSettings::default();
        if aws.service == "s3" {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let parameters = SigningParams::builder().identity(&identity).region(&aws.region).name(&aws.service);
        let parameters = parameters.time(SystemTime::now()).settings(settings).build()?.into();
        let headers = request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default());
        let signable = SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)?;
        let (instructions, signature) = sign(signable, &parameters)?.into_parts();
        self.signature = Some(signature);
        instructions.headers().try_for_each(|(name, value)| set(request, HeaderName::try_from(name)?, value))
    }
}

fn set(request: &mut Request, name: HeaderName, value: &str) -> Result<()> {
    let mut value = HeaderValue::try_from(value).ok().context("the credentials have a character that no header may")?;
    value.set_sensitive(true);
    request.headers_mut().insert(name, value);
    Ok(())
}
