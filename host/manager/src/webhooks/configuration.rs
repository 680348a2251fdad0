//! The objects that tell the API server of a plugin's webhooks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use trimtab_client::Resource;
use trimtab_core::api::{Permission, Scope, WebhookSpec, WebhookType};
use trimtab_core::reconcile::ResolvedPlugin;

use super::options::{WebhookAddress, WebhookOptions};

pub(super) const OWNER_LABEL: &str = "trimtab.dev/webhook-owner";
pub(super) const PLUGIN_LABEL: &str = "trimtab.dev/plugin";

/// One plugin's way of being called.
pub(super) struct Configuration<'a> {
    pub options: &'a WebhookOptions,
    pub ca_bundle: &'a str,
    pub plugin: &'a ResolvedPlugin,
    /// In shadow mode, no failure of a webhook may fail a request.
    pub is_shadow: bool,
}

impl Configuration<'_> {
    pub fn name(&self) -> String {
        format!("{}.{}.trimtab.dev", self.plugin.name, self.options.owner)
    }

    /// A ValidatingWebhookConfiguration or a MutatingWebhookConfiguration.
    pub fn admission(&self, kind: &str, webhooks: &[(&WebhookSpec, &Resource)]) -> Value {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": self.name(), "labels": {OWNER_LABEL: self.options.owner, PLUGIN_LABEL: self.plugin.name}},
            "webhooks": Vec::from_iter(webhooks.iter().map(|(webhook, resource)| self.entry(webhook, resource))),
        })
    }

    /// A CRD's `spec.conversion`.
    pub fn conversion(&self, webhook: &WebhookSpec) -> Value {
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": self.client_config(webhook)});
        json!({"strategy": "Webhook", "webhook": webhook})
    }

    fn entry(&self, webhook: &WebhookSpec, resource: &Resource) -> Value {
        let kind = webhook.target();
        let test = |operator, names: Value| json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": names});
        let mut namespaces = vec![test("NotIn", json!(self.options.exempt_namespaces))];
        if let Some(Scope::Namespaces(granted)) =
            self.plugin.grant.scope(&kind, None, *Permission::for_webhook(webhook.r#type))
        {
            namespaces.push(test("In", json!(granted)));
        }
        let mut entry = json!({
            "name": format!("{}.{}.trimtab.dev", webhook.name, self.plugin.name),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": if webhook.ignore_failure || self.is_shadow { "Ignore" } else { "Fail" },
            "timeoutSeconds": webhook.timeout().as_secs(),
            "clientConfig": self.client_config(webhook),
            "namespaceSelector": {"matchExpressions": namespaces},
            "rules": [{
                "apiGroups": [kind.group()],
                "apiVersions": [kind.version()],
                "resources": [resource.plural],
                "operations": webhook.intercepted(),
            }],
        });
        if webhook.r#type == WebhookType::Mutating {
            entry["reinvocationPolicy"] = "IfNeeded".into();
        }
        // The host needs the API server's own Service to be current, and a node to run on.
        let mut conditions = vec![("not-the-api-server", "request.userInfo.username != 'system:apiserver'")];
        let no_kubelet = "!request.userInfo.groups.exists(group, group in ['system:nodes', 'system:bootstrappers'])";
        conditions.extend((!resource.namespaced).then_some(("not-a-kubelet", no_kubelet)));
        entry["matchConditions"] =
            conditions.iter().map(|(name, test)| json!({"name": name, "expression": test})).collect();
        entry
    }

    fn client_config(&self, webhook: &WebhookSpec) -> Value {
        let (path, ca_bundle) =
            (format!("/webhooks/{}/{}", self.plugin.name, webhook.name), STANDARD.encode(self.ca_bundle));
        match &self.options.address {
            WebhookAddress::Service(service) => {
                let service = json!({"namespace": service.namespace, "name": service.name, "path": path, "port": 443});
                json!({"service": service, "caBundle": ca_bundle})
            }
            WebhookAddress::Url(url) => {
                json!({"url": format!("{}{path}", url.as_str().trim_end_matches('/')), "caBundle": ca_bundle})
            }
        }
    }
}
