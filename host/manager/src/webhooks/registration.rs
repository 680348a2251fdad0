//! Brings the API server's webhook configurations and CRDs in line with the plugins.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use trimtab_client::{ApiRequest, Client, Fence};
use trimtab_core::api::{Verb, WebhookSpec, WebhookType};

use super::configuration::{Configuration, OWNER_LABEL, PLUGIN_LABEL};
use super::options::WebhookOptions;
use super::routes::ServedPlugin;
use crate::spec::Mode;

const KINDS: [(WebhookType, &str); 2] = [
    (WebhookType::Validating, "ValidatingWebhookConfiguration"),
    (WebhookType::Mutating, "MutatingWebhookConfiguration"),
];

/// What is to be so.
pub(super) struct Wanted<'a> {
    pub plugins: &'a BTreeMap<String, ServedPlugin>,
    /// The names of all plugins that are defined, unless some origin cannot be read.
    pub defined: Option<BTreeSet<String>>,
    pub ca_bundle: &'a str,
}

pub(super) struct Registration<'a> {
    options: &'a WebhookOptions,
    client: &'a Client,
    /// By path: what was last written, and the resourceVersion that it got.
    written: HashMap<String, (Value, Value)>,
}

fn collection(kind: &str) -> String {
    format!("/apis/admissionregistration.k8s.io/v1/{}s", kind.to_lowercase())
}

impl<'a> Registration<'a> {
    pub fn new(options: &'a WebhookOptions, client: &'a Client) -> Self {
        Self { options, client, written: HashMap::new() }
    }

    /// Returns how it went for each plugin that this replica leads, and whether the rest went well.
    pub async fn sync(&mut self, wanted: &Wanted<'_>) -> (BTreeMap<String, Result<(), String>>, Result<()>) {
        let stored = self.list().await;
        let mut results = BTreeMap::new();
        for (name, served) in wanted.plugins {
            let (Some(version), Some(fence), Some(webhooks)) = (&served.version, &served.fence, served.webhooks())
            else {
                continue;
            };
            let (options, is_shadow) = (self.options, served.mode == Mode::Shadow);
            let configuration =
                Configuration { options, ca_bundle: wanted.ca_bundle, plugin: &version.plugin, is_shadow };
            let result = match &stored {
                Ok(stored) => self
                    .register(&configuration, &webhooks, fence, stored, wanted)
                    .await
                    .map_err(|error| format!("{error:#}")),
                Err(error) => Err(format!("{error:#}")),
            };
            results.extend((!webhooks.is_empty()).then(|| (name.clone(), result)));
        }
        (results, async { self.remove_unwanted(&stored?, wanted).await }.await)
    }

    /// The metadata of this host's configurations, by path.
    async fn list(&self) -> Result<BTreeMap<String, Value>> {
        let mut stored = BTreeMap::new();
        for (_, kind) in KINDS {
            let request = ApiRequest::get(collection(kind))
                .with("labelSelector", &format!("{OWNER_LABEL}={}", self.options.owner));
            for item in self.send(request).await?["items"].as_array().into_iter().flatten() {
                let metadata = &item["metadata"];
                stored.insert(
                    format!("{}/{}", collection(kind), metadata["name"].as_str().unwrap_or_default()),
                    metadata.clone(),
                );
            }
        }
        Ok(stored)
    }

    /// One webhook's trouble does not keep the others from following a new certificate.
    async fn register(
        &mut self,
        configuration: &Configuration<'_>,
        webhooks: &[&WebhookSpec],
        fence: &Fence,
        stored: &BTreeMap<String, Value>,
        wanted: &Wanted<'_>,
    ) -> Result<()> {
        let of_type = |r#type| Vec::from_iter(webhooks.iter().copied().filter(move |webhook| webhook.r#type == r#type));
        let mut result = Ok(());
        for webhook in of_type(WebhookType::Conversion) {
            let converted = fence.send(self.register_conversion(configuration, webhook, wanted)).await;
            result = result.and(converted.unwrap_or(Ok(())));
        }
        for (r#type, kind) in KINDS {
            let path = format!("{}/{}", collection(kind), configuration.name());
            let admitted = fence
                .send(self.register_admission(configuration, kind, &of_type(r#type), &path, stored.get(&path)))
                .await;
            result = result.and(admitted.unwrap_or(Ok(())));
        }
        result
    }

    async fn register_admission(
        &mut self,
        configuration: &Configuration<'_>,
        kind: &str,
        webhooks: &[&WebhookSpec],
        path: &str,
        stored: Option<&Value>,
    ) -> Result<()> {
        if webhooks.is_empty() {
            return if stored.is_some() { self.delete(path).await } else { Ok(()) };
        }
        let (mut resources, mut result) = (Vec::new(), Ok(()));
        for webhook in webhooks {
            resources.push(match self.client.resolve(&webhook.target()).await {
                Ok(resource) => resource,
                // It is to guard the kind from the moment that it is served.
                Err(error) => {
                    result = Err(error.into());
                    crate::access::guess_resource(&webhook.target()).into()
                }
            });
        }
        let entries = Vec::from_iter(webhooks.iter().copied().zip(resources.iter().map(|resource| &**resource)));
        let wanted = configuration.admission(kind, &entries);
        let version = stored.map(|metadata| &metadata["resourceVersion"]);
        if self.written.get(path).is_some_and(|(written, got)| *written == wanted && Some(got) == version) {
            return result;
        }
        let mut body = wanted.clone();
        body["metadata"]["resourceVersion"] = json!(version);
        let (verb, to) =
            if stored.is_some() { (Verb::Replace, path.to_owned()) } else { (Verb::Create, collection(kind)) };
        let answer = self.send(ApiRequest::new(verb, to, body.to_string())).await?;
        self.written.insert(path.to_owned(), (wanted, answer["metadata"]["resourceVersion"].clone()));
        result
    }

    async fn register_conversion(
        &self,
        configuration: &Configuration<'_>,
        webhook: &WebhookSpec,
        wanted: &Wanted<'_>,
    ) -> Result<()> {
        let kind = webhook.target();
        let converts =
            |other: &&WebhookSpec| other.r#type == WebhookType::Conversion && other.target().same_resource(&kind);
        let first =
            wanted.plugins.iter().find_map(|(name, it)| Some((name, it.webhooks()?.into_iter().find(converts)?)));
        if let Some((plugin, first)) = first {
            let is_this = **plugin == *configuration.plugin.name && first.name == webhook.name;
            ensure!(is_this, "the webhook {} of the plugin {plugin} converts {kind} already; remove one", first.name);
        }
        let name = format!("{}.{}", self.client.resolve(&kind).await?.plural, kind.group());
        let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}");
        let (crd, conversion) = (self.send(ApiRequest::get(&path)).await?, configuration.conversion(webhook));
        if crd["spec"]["conversion"] != conversion {
            let patch = json!([{"op": "add", "path": "/spec/conversion", "value": conversion}]);
            self.send(ApiRequest::new(Verb::JsonPatch, path, patch.to_string()).metadata_only()).await?;
        }
        Ok(())
    }

    /// A plugin that is gone or paused has no leader, so any replica does this.
    async fn remove_unwanted(&mut self, stored: &BTreeMap<String, Value>, wanted: &Wanted<'_>) -> Result<()> {
        for (path, metadata) in stored {
            let plugin = metadata["labels"][PLUGIN_LABEL].as_str().unwrap_or_default();
            let is_paused = wanted.plugins.get(plugin).is_some_and(|served| served.mode == Mode::Paused);
            if is_paused || wanted.defined.as_ref().is_some_and(|defined| !defined.contains(plugin)) {
                self.delete(path).await?;
            }
        }
        Ok(())
    }

    async fn delete(&mut self, path: &str) -> Result<()> {
        self.written.remove(path);
        match self.client.send(&ApiRequest::new(Verb::Delete, path, "")).await.into_result() {
            Err(refusal) if refusal.code != 404 => Err(refusal.into()),
            _ => Ok(()),
        }
    }

    async fn send(&self, request: ApiRequest) -> Result<Value> {
        serde_json::from_str(&self.client.send(&request).await.into_result()?).context("the answer is not JSON")
    }
}
