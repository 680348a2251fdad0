//! A plugin for tests of HTTP, metrics and webhooks. It sends whatever request a Widget has, and puts all that it
//! learns into that Widget's status.

use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Admission, Webhook};

const WIDGET: Kind = Kind::new("example.com/v1", "Widget");

#[derive(Default, Deserialize)]
#[serde(default)]
struct Caller {
    /// With none, it has no controller.
    urls: Vec<String>,
    /// Kinds of the core group.
    validates: Vec<String>,
    mutates: Vec<String>,
    stamp: String,
}

impl Plugin for Caller {
    fn describe(&self) -> Result<Manifest> {
        let mut manifest = Manifest::new("caller", &self.stamp);
        if !self.urls.is_empty() {
            manifest = (manifest.controller(Controller::of_kind("caller", WIDGET, Fields::All)))
                .may_on(WIDGET, Some("status"), &[Permission::Patch])
                .gauge("widgets", "Widgets.", &["colour"])
                .counter("answers_total", "Answers.", &[])
                .histogram("status", "Status codes.", &[], &[299.0, 499.0]);
        }
        manifest = self.urls.iter().fold(manifest, |manifest, url| manifest.calls(url, &["GET", "POST"]));
        let kind = |name: &String| Kind::named("v1", name.clone());
        let validating = self.validates.iter().map(|name| Webhook::validating(&name.to_lowercase(), kind(name)));
        let mutating = self.mutates.iter().map(|name| Webhook::mutating("stamp", kind(name)));
        Ok(validating.chain(mutating).fold(manifest, Manifest::webhook))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(widget) = snapshot.target::<Value>()? else { return Ok(()) };
        let (spec, place) = (&widget["spec"], ObjectRef { kind: WIDGET, key: snapshot.key() });
        plan.metric("widgets", 1.0, &[("colour", spec["colour"].as_str().unwrap_or_default())]);
        if !widget["status"].is_null() || spec["request"].is_null() {
            return Ok(());
        }
        let is_over = |outcome: &trimtab_sdk::Outcome| outcome.refusal.is_none() || spec["insists"] != true;
        let Some(outcome) = snapshot.outcome("it")?.filter(is_over) else {
            plan.extension("http", &spec["request"]).id("it").wake();
            return Ok(());
        };
        let answer = outcome.object::<Value>()?.unwrap_or_default();
        log::info(format!("the guest has seen {answer}"));
        plan.metric("answers_total", 1.0, &[]);
        plan.metric("status", answer["status"].as_f64().unwrap_or_default(), &[]);
        let status = json!({"done": true, "answer": answer, "error": outcome.refusal.map(|refusal| refusal.message)});
        plan.merge_patch(place, json!({"status": status})).subresource("status");
        Ok(())
    }

    fn admit(&self, webhook: &str, request: &mut Admission) -> Result {
        match request.object()["metadata"]["labels"]["wish"].as_str() {
            _ if webhook == "stamp" => request.object_mut()["metadata"]["annotations"]["a/b"] = json!(self.stamp),
            Some("deny") => request.deny(format!("{} says no", self.stamp)),
            Some("change") => request.object_mut()["data"] = json!({"changed": "yes"}),
            Some("panic") => panic!("as wished"),
            _ => {}
        }
        Ok(())
    }
}

trimtab_sdk::export!(Caller, webhooks);
