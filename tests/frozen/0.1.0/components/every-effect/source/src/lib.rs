//! Calls every import, and plans every effect and verb that the SDK has. Its first run on a ConfigMap acts on that
//! one's siblings, and the second reports the outcomes.

use serde_json::Value;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Key, Propagation};

const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const NAMESPACE: Kind = Kind::new("v1", "Namespace");
const LABEL: &str = "example.com/every-effect";

#[derive(serde::Deserialize)]
struct ConfigMap {
    metadata: Meta,
    #[serde(default)]
    data: Labels,
}
object!(ConfigMap, "v1");

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct EveryEffect {
    greeting: String,
}

impl Plugin for EveryEffect {
    fn describe(&self) -> Result<Manifest> {
        use Permission::{Create, Delete, Get, Patch, Update};
        let controller = Controller::of_kind("effects", CONFIG_MAP, Fields::All)
            .filter(Filter::new().label(LABEL, Is::Present))
            .wake_by(WakeBy::owner_of::<ConfigMap>().at_start_only())
            .batch(Duration::from_millis(10))
            .every(Duration::from_secs(3600))
            .retry(Duration::from_millis(100), Duration::from_secs(60))
            .event_source("every-effect");
        Ok(Manifest::new("every-effect", "0.1.0")
            .controller(controller)
            .may_on(CONFIG_MAP, None, &[Get, Create, Update, Patch, Delete])
            .may_on(NAMESPACE, Some("status"), &[Get]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(target) = snapshot.target::<ConfigMap>()? else { return Ok(()) };
        let sibling = |name: &str| ObjectRef::to::<ConfigMap>(target.namespace(), format!("{}-{name}", target.name()));
        match target.data.get("do").map(String::as_str) {
            Some("retry") => plan.retry("not yet"),
            Some("misread") => plan.terminal(format!(
                "refused: {}",
                snapshot.select_as::<Value>(Kind::new("v1", "Secret"), Query::everywhere()).is_err()
            )),
            Some("panic") => panic!("told to"),
            _ if snapshot.get_as::<Value>(sibling("report"))?.is_some() => {}
            _ if snapshot.memo_bytes().is_empty() => self.act(snapshot, plan, &target, sibling)?,
            _ => {
                let outcomes = snapshot.outcomes()?.into_iter();
                let mut data: Labels = outcomes.filter_map(|it| Some((it.id?, format!("{:?}", it.state)))).collect();
                data.insert("memo".into(), snapshot.memo().unwrap_or_default());
                plan.create(sibling("report"), json!({"data": data}));
            }
        }
        Ok(())
    }
}

impl EveryEffect {
    fn act(
        &self,
        snapshot: &Snapshot,
        plan: &mut Plan,
        target: &ConfigMap,
        sibling: impl Fn(&str) -> ObjectRef,
    ) -> Result {
        log::debug("a detail");
        log::info(format!("{} runs {}", snapshot.controller(), snapshot.key()));
        log::warn("a warning");
        log::error("an error");
        let query = Query::beside(target)
            .label("tier", Is::one_of(["web", "db"]))
            .label("skip", Is::Absent)
            .field("data.colour", Is::Present)
            .field("data.colour", Is::none_of(["red"]));
        let found = snapshot.select::<ConfigMap>(query)?;
        let found: Vec<_> = found.iter().map(Object::name).collect();
        let inputs = format!("{} at {}, with {:?}", self.greeting, snapshot.now(), snapshot.random_bytes(4));
        let body = json!({"data": {"text": "é\"😀"}});

        let there = plan.confirm(target).id("confirm").handle();
        let absent = plan.confirm_absent(sibling("absent")).id("confirm-absent").handle();
        plan.get(sibling("absent")).tolerate(404).id("get");
        let namespace = ObjectRef { kind: NAMESPACE, key: Key::new(None, target.namespace().unwrap_or_default()) };
        plan.get(namespace).subresource("status").id("get-status");
        plan.create(sibling("created"), &body)
            .after([there, absent])
            .tolerate_reason("AlreadyExists")
            .on_success(Notice::new("Made", "{name}").about_object())
            .on_failure(Notice::new("NotMade", "{error}"))
            .id("create");
        let unnamed = ObjectRef::to::<ConfigMap>(target.namespace(), "");
        plan.create(unnamed, json!({"metadata": {"generateName": "generated-"}})).id("generate");
        plan.apply(sibling("applied"), &body).force().id("apply");
        for name in ["replace", "merge-patch", "strategic-patch", "json-patch", "delete"] {
            let Some(seen) = snapshot.get_as::<ConfigMap>(sibling(name))? else { continue };
            let step = match name {
                "replace" => plan.replace(&seen, &body),
                "merge-patch" => plan.merge_patch(&seen, &body).if_unchanged(),
                "strategic-patch" => plan.strategic_patch(&seen, &body),
                "json-patch" => plan.json_patch(&seen, json!([{"op": "add", "path": "/data", "value": body["data"]}])),
                _ => plan.delete(&seen).grace_period_seconds(0).propagation(Propagation::Background),
            };
            step.id(name);
        }
        plan.event("Inputs", inputs);
        plan.warning("Found", found.join(" ")).about(target);
        plan.remember("acted");
        plan.requeue_after(Duration::from_millis(100));
        Ok(())
    }
}

trimtab_sdk::export!(EveryEffect);
