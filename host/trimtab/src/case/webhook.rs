//! Running a case of a webhook through the same sandbox and checks as a live call.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use trimtab_core::api::{WebhookSpec, WebhookType};
use trimtab_core::webhook::WebhookCall;
use trimtab_manager::{call_webhook, describe};
use trimtab_sandbox::{Component, LogLine};
use trimtab_yaml as yaml;

use super::Case;

impl Case {
    /// If it is a webhook's: the decision or `{failure: ...}`, and the plugin's log.
    pub async fn call_webhook(&self, component: &Component) -> Result<Option<(Value, Vec<LogLine>)>> {
        let Some(name) = &self.webhook else { return Ok(None) };
        let plugin = &self.resolve(describe(component, &self.config, &self.limits.limits()).await?)?;
        let webhook = plugin.manifest.webhooks.iter().find(|webhook| webhook.name == *name);
        let webhook = webhook.with_context(|| format!("the plugin has no webhook named {name:?}"))?;
        let call = WebhookCall { plugin, webhook, request: &self.webhook_request(webhook)? };
        ensure!(call.is_intercepted()?, "the webhook is not asked about that kind, operation or namespace");
        let (decision, logs) = call_webhook(component, call, self.clock_and_seed()?).await;
        let result = decision.map_or_else(|cause| json!({"failure": format!("{cause:#}")}), |it| it.to_value());
        Ok(Some((yaml::with_whole_numbers(result), logs)))
    }

    /// As the API server would send it about the case's objects.
    fn webhook_request(&self, webhook: &WebhookSpec) -> Result<Value> {
        let mut request = if webhook.r#type == WebhookType::Conversion {
            ensure!(self.request.contains_key("desiredAPIVersion"), "a conversion needs `request.desiredAPIVersion`");
            json!({"objects": self.objects})
        } else {
            let (object, old) = (self.objects.first(), self.request.get("oldObject"));
            let about = object.or(old).context("it has no object; add one or, for a deletion, `request.oldObject`")?;
            let api_version = about["apiVersion"].as_str().unwrap_or_default();
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            json!({
                "kind": {"group": group, "version": version, "kind": about["kind"]},
                "namespace": about["metadata"]["namespace"].as_str().unwrap_or_default(),
                "name": about["metadata"]["name"].as_str().unwrap_or_default(),
                "operation": old.map_or("CREATE", |_| object.map_or("DELETE", |_| "UPDATE")),
                "userInfo": {"username": "admin", "groups": ["system:authenticated"]},
                "object": object,
                "oldObject": null,
                "dryRun": false,
            })
        };
        self.request.iter().for_each(|(name, value)| request[name] = value.clone());
        Ok(request)
    }
}
