//! Whose Jobs and Pods the plugin touches.

use super::*;

#[test]
fn adoption_adds_the_finalizer_and_release_removes_it() {
    let adopting = decide([plain(), pod("a")]);
    assert_eq!(adopting.summary(), ["confirm Job default/pi", RELEASE_A]);
    assert_eq!(adopting.actions[1].body["metadata"]["finalizers"], json!([FINALIZER]));
    let releasing = decide([plain(), running("a").but(json!({"metadata": {"labels": null}}))]);
    assert_eq!(releasing.actions[0].body["metadata"]["$deleteFromPrimitiveList/finalizers"], json!([FINALIZER]));
}

#[test]
fn finished_and_deleted_jobs_let_their_pods_go() {
    let complete = job(json!({}), json!({"conditions": [holds("Complete", "CompletionsReached")]}));
    assert_eq!(decide([complete, running("a"), running("b").but(untracked())]).summary(), [RELEASE_A]);
    let leaving = job(json!({"parallelism": 5, "completions": 5}), json!({"active": 1, "ready": 1})).but(deleting());
    assert_eq!(decide([leaving, running("a")]).summary(), [RELEASE_A]);
}

#[test]
fn pods_of_a_vanished_job_are_let_go_after_a_live_check() {
    let foreign = running("b").but(controlled_by(&plain().but(json!({"apiVersion": "example.com/v1"}))));
    let planned = decide([running("a"), foreign]);
    assert_eq!(planned.summary(), ["confirm-absent Job default/pi", RELEASE_A]);
    assert_eq!(planned.action(RELEASE_A).after, [0]);
    let namesake = job(json!({"parallelism": 0}), json!({})).but(json!({"metadata": {"uid": "new"}}));
    assert_eq!(decide([namesake, running("a")]).summary(), ["confirm Job default/pi", RELEASE_A]);
}

#[test]
fn a_pod_without_a_controller_is_let_go_unless_it_changes() {
    let with = |pod| Scenario::new().with(pod).controller("job-orphans").reconcile::<Jobs>("default/a");
    let planned = with(running("a").but(json!({"metadata": {"ownerReferences": null}})));
    assert_eq!(planned.action(RELEASE_A).options["ifUnchanged"], true);
    assert_eq!(with(running("a")).summary(), NOTHING);
}

#[test]
fn only_jobs_of_the_configured_manager_are_served() {
    let served = |config: Value, manager: Option<&str>| {
        creates(&run(&Scenario::new().config(config).with(job(json!({"managedBy": manager}), json!({}))))) == 1
    };
    let managers = [None, Some("kubernetes.io/job-controller"), Some("example.com/jobs")];
    assert_eq!(managers.map(|manager| served(json!({}), manager)), [true, true, false]);
    assert_eq!(managers.map(|manager| served(json!({"managedBy": "example.com/jobs"}), manager)), [false, false, true]);
    let refusal = Scenario::new().config(json!({"managedBy": "jobs"})).describe::<Jobs>().unwrap_err();
    assert!(refusal.to_string().contains("use a domain and a path"));
}

#[test]
fn another_manager_marks_its_pods_and_lets_only_those_go() {
    let beside = Scenario::new().config(json!({"managedBy": "example.com/jobs"}));
    let created = run(&beside.clone().with(job(json!({"managedBy": "example.com/jobs"}), json!({}))));
    let mark = json!({"metadata": {"annotations": created.action(CREATE).body["metadata"]["annotations"]}});
    assert_eq!(mark["metadata"]["annotations"], json!({"trimtab.dev/job-managed-by": "example.com/jobs"}));
    assert_eq!(decide([plain()]).action(CREATE).body["metadata"]["annotations"], Value::Null);

    let abandoned = run(&beside.clone().with(running("a").but(mark.clone())).with(running("b")));
    assert_eq!(abandoned.summary(), ["confirm-absent Job default/pi", RELEASE_A]);
    let orphan = running("a").but(json!({"metadata": {"ownerReferences": null}}));
    let with = |pod| beside.clone().with(pod).controller("job-orphans").reconcile::<Jobs>("default/a");
    assert_eq!(with(orphan.clone().but(mark)).summary(), [RELEASE_A]);
    assert_eq!(with(orphan).summary(), NOTHING);
}
