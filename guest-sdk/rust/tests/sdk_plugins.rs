//! The SDK as an author meets it: small plugins, run natively.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_sdk::Verdict;
use trimtab_sdk::k8s_openapi::api::core::v1::{ConfigMap, Secret};
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

#[derive(Deserialize)]
struct Site<'a> {
    metadata: Meta,
    #[serde(borrow)]
    spec: Spec<'a>,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Spec<'a> {
    #[serde(borrow)]
    title: Cow<'a, str>,
    undeclared: Option<u32>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Conditions,
}

impl Object for Site<'_> {
    const KIND: Kind = Kind::new("example.com/v1", "Site");
    const FIELDS: Fields = Fields::Only(&["spec.title"]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

fn site(name: &str) -> Value {
    json!({
        "apiVersion": "example.com/v1",
        "kind": "Site",
        "metadata": {"namespace": "default", "name": name, "finalizers": ["other/one", "example.com/site"]},
        "spec": {"title": "Hello", "undeclared": 1},
    })
}

/// Runs the body as the reconcile of the Site `default/a`.
macro_rules! run {
    ($scenario:expr, |$site:ident, $snapshot:pat_param, $plan:pat_param| $body:block) => {{
        #[derive(Deserialize)]
        struct Sites;

        impl Plugin for Sites {
            fn describe(&self) -> Result<Manifest> {
                let manifest = Manifest::new("sites", "1").controller(Controller::of::<Site>("sites"));
                Ok(manifest.writes_status::<Site>().finalizes::<Site>().claims::<Site, Site>().applies::<ConfigMap>())
            }

            fn reconcile(&self, snapshot: &Snapshot, $plan: &mut Plan) -> Result {
                let ($site, $snapshot) = (snapshot.target::<Site>()?.unwrap(), snapshot);
                $body
                Ok(())
            }
        }

        $scenario.reconcile::<Sites>("default/a")
    }};
}

fn one_site() -> Scenario {
    Scenario::new().with(site("a"))
}

fn complaint(planned: &Planned) -> &str {
    assert_eq!(planned.actions, []);
    let (Verdict::Retry(why) | Verdict::Terminal(why)) = &planned.verdict else { panic!("the plugin succeeded") };
    why
}

#[test]
fn a_plugin_borrows_what_it_declared_and_sees_nothing_else() {
    let planned = run!(one_site(), |site, _, plan| {
        plan.event("Seen", format!("{} {:?}", matches!(site.spec.title, Cow::Borrowed("Hello")), site.spec.undeclared));
    });
    assert_eq!(planned.action("event Seen").body, "true None");
}

#[test]
fn an_undeclared_read_is_an_error_and_an_error_discards_the_plan() {
    let planned = run!(one_site(), |site, snapshot, plan| {
        plan.remove_finalizer(&site, "example.com/site");
        snapshot.get::<Secret>(site.namespace(), "absent")?;
    });
    assert!(complaint(&planned).contains("does not read v1 Secret"));
    let planned = run!(one_site(), |site, snapshot, _| {
        snapshot.select::<Site>(Query::beside(&site).field("spec.undeclared", Is::Present))?;
    });
    assert!(complaint(&planned).contains("does not declare spec.undeclared"));
}

#[test]
#[should_panic(expected = "needs Delete on Site")]
fn a_verb_that_was_not_asked_for_fails_the_test() {
    run!(one_site(), |site, _, plan| {
        plan.delete(&site);
    });
}

#[test]
fn an_object_that_does_not_fit_is_named_and_a_secret_is_not_quoted() {
    let mut broken = site("a");
    broken["spec"]["title"] = 7.into();
    let planned = run!(Scenario::new().with(broken), |_site, _, _| {});
    assert!(complaint(&planned).starts_with("Site default/a does not fit"));

    #[derive(Deserialize)]
    struct Numbers;
    impl Plugin for Numbers {
        fn describe(&self) -> Result<Manifest> {
            Ok(Manifest::new("numbers", "1").controller(Controller::of::<Secret>("numbers")))
        }
        fn reconcile(&self, snapshot: &Snapshot, _: &mut Plan) -> Result {
            #[derive(Deserialize)]
            struct Data {
                data: std::collections::BTreeMap<String, u32>,
            }
            snapshot.target::<Data>().map(|secret| drop(secret.map(|secret| secret.data)))
        }
    }
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"key": "aHVudGVyMg"}});
    let planned = Scenario::new().with(secret).reconcile::<Numbers>("s");
    assert!(complaint(&planned).starts_with("Secret s does not fit") && !complaint(&planned).contains("aHVudGVyMg"));
}

#[test]
fn a_body_that_cannot_be_written_spoils_the_plan() {
    let planned = run!(one_site(), |site, _, plan| {
        plan.event("Early", "");
        plan.apply_child::<ConfigMap>(&site, "child", "not an object");
    });
    assert!(complaint(&planned).starts_with("cannot write ConfigMap default/child as JSON"));
}

#[test]
fn steps_wait_for_handles_and_the_earliest_timer_wins() {
    let planned = run!(one_site(), |site, _, plan| {
        let held = plan.add_finalizer(&site, "example.com/new").map(|step| step.handle());
        assert!(plan.add_finalizer(&site, "example.com/site").is_none());
        plan.apply_child::<ConfigMap>(&site, "child", ConfigMap::default()).after(held).id("child");
        plan.requeue_after(Duration::from_micros(1500));
        plan.requeue_after(Duration::from_secs(1));
        plan.retry("later");
    });
    let apply = planned.action("apply ConfigMap default/child");
    assert_eq!(
        (&apply.after[..], apply.id.as_deref(), &apply.options["force"]),
        (&[0][..], Some("child"), &json!(true))
    );
    assert_eq!(apply.body["metadata"]["ownerReferences"][0]["uid"], "a-uid");
    assert_eq!(
        (planned.requeue_after, planned.verdict),
        (Some(Duration::from_millis(2)), Verdict::Retry("later".into()))
    );
}

#[test]
fn custom_resources_get_whole_lists_that_keep_other_entries() {
    let planned = run!(one_site(), |site, _, plan| {
        plan.remove_finalizer(&site, "example.com/site");
    });
    assert_eq!(planned.action("merge-patch Site default/a").body, json!({"metadata": {"finalizers": ["other/one"]}}));

    let bystander = json!({"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "n-uid"});
    let mut orphan = site("b");
    orphan["metadata"]["labels"] = json!({"child": ""});
    orphan["metadata"]["ownerReferences"] = json!([bystander]);
    let planned = run!(one_site().with(orphan), |site, snapshot, plan| {
        let selector = Labels::from([("child".into(), String::new())]).into();
        assert!(Claim::new(&site, &selector).settle::<Site>(snapshot, plan)?.is_none());
    });
    let owners = &planned.action("merge-patch Site default/b").body["metadata"]["ownerReferences"];
    assert_eq!((&owners[0], &owners[1]["uid"]), (&bystander, &json!("a-uid")));
}

#[test]
fn a_status_is_written_only_when_it_differs() {
    let with = |conditions: Value| {
        let mut site = site("a");
        site["status"] = json!({"conditions": conditions, "foreign": 1});
        run!(Scenario::new().with(site), |site, snapshot, plan| {
            let mut status = site.status.clone();
            status.conditions.set(Condition::new("Ready", true, "Served", ""), snapshot.now());
            plan.set_status(&site, &site.status, &status);
        })
    };
    let then = json!("2020-01-01T00:00:00Z");
    let ready =
        |status, reason| json!({"type": "Ready", "status": status, "reason": reason, "lastTransitionTime": then});
    let foreign = json!({"type": "Other", "status": "Unknown", "severity": "Info"});
    assert_eq!(with(json!([ready("True", "Served")])).actions, []);
    for (held, since) in [(ready("True", "Starting"), then.clone()), (ready("False", "Served"), json!(NOW))] {
        let wanted =
            json!({"type": "Ready", "status": "True", "reason": "Served", "message": "", "lastTransitionTime": since});
        let planned = with(json!([foreign, held]));
        assert_eq!(
            planned.action("merge-patch Site default/a status").body,
            json!({"status": {"conditions": [foreign, wanted]}})
        );
    }
}

#[test]
fn outcomes_carry_the_answers_of_live_reads() {
    let outcome = json!({"id": "live", "state": "succeeded", "verb": "get", "object": site("b")});
    let planned = run!(one_site().outcome(outcome), |_site, snapshot, plan| {
        plan.event("Read", snapshot.outcome("live")?.unwrap().object::<Site>()?.unwrap().name());
    });
    assert_eq!(planned.action("event").body, "b");
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configured {
    limits: Limits,
}

#[derive(Default, Deserialize)]
struct Limits {
    period: u64,
}

impl Plugin for Configured {
    fn describe(&self) -> Result<Manifest> {
        let controller = Controller::of::<ConfigMap>("maps")
            .filter(Filter::new().label("a", Is::equal("b")).without_controller())
            .wake_by(WakeBy::label_of::<Site>("map").at_start_only())
            .every(Duration::from_secs(self.limits.period));
        let manifest = Manifest::new("maps", "2").controller(controller).reads_fields::<ConfigMap>(&["data"]);
        Ok(manifest.finalizes::<ConfigMap>().applies::<ConfigMap>())
    }

    fn reconcile(&self, _: &Snapshot, _: &mut Plan) -> Result {
        Ok(())
    }
}

#[test]
fn declarations_add_up_to_the_published_format() {
    let manifest = Scenario::new().config(json!({"limits": {"period": 3}})).describe::<Configured>().unwrap();
    let expected = json!({
        "manifestVersion": 1, "name": "maps", "version": "2",
        "reads": [
            {"apiVersion": "example.com/v1", "kind": "Site", "fields": ["spec.title"]},
            {"apiVersion": "v1", "kind": "ConfigMap", "fields": ["data", "metadata.finalizers"]},
        ],
        "writes": [{"apiVersion": "v1", "kind": "ConfigMap", "verbs": ["patch", "create"]}],
        "controllers": [{
            "name": "maps", "target": {"apiVersion": "v1", "kind": "ConfigMap"}, "batchMs": 0, "periodMs": 3000,
            "filter": {
                "labels": [{"key": "a", "operator": "one-of", "values": ["b"]}],
                "fields": [{"key": "controller.uid", "operator": "absent"}],
            },
            "wakeBy": [{
                "apiVersion": "example.com/v1", "kind": "Site", "by": {"label": "map"}, "atStartOnly": true,
                "filter": {"labels": [], "fields": []},
            }],
        }],
    });
    assert_eq!(manifest, expected);
}

#[test]
fn unknown_and_mistyped_configuration_is_refused() {
    let refusal = |config| Scenario::new().config(config).describe::<Configured>().unwrap_err().to_string();
    assert!(refusal(json!({"limit": 1, "limits": {"period": 1, "perod": 2}})).ends_with(": limit, limits.perod"));
    assert!(refusal(json!({"limits": {"period": "1s"}})).contains("expected u64"));
}

#[test]
#[should_panic(expected = "correct or remove: anything")]
fn a_plugin_without_configuration_refuses_any() {
    run!(one_site().config(json!({"anything": 1})), |_site, _, _| {});
}
