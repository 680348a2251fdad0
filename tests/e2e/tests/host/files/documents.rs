//! Plugin documents, cases and configurations.

use std::fs;

use serde_json::{Value, json};
use trimtab_harness::kinds::REPLICA_SET;
use trimtab_harness::plugins::{PluginDir, complaint, stdout, trimtab};
use trimtab_harness::{TestCluster, workloads};

const CASE: &str = "\
apiVersion: trimtab.dev/v1alpha1
kind: Case
limits: {actions: 1e+03}
objects:
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {namespace: default, name: web, uid: u1, resourceVersion: '1'}
    spec:
      replicas: 1.0
      selector: {matchLabels: {sha: 1234e567}}
      template:
        metadata: {labels: {sha: 1234e567, word: oN}}
        spec:
          containers: [{name: main, image: web}]
          volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0644}}]
";

#[test]
fn a_case_in_kubectls_spellings_gives_the_pod_that_kubectl_would() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("web.YAML"), CASE).unwrap();
    let test = |flags: &[&str]| stdout(trimtab(&["test", "--plugin=replicaset"]).args(flags).arg(dir.path()));
    assert!(test(&["--update"]).contains("updated web.YAML"));
    assert!(test(&[]).contains("ok      web.YAML"));
    let updated = fs::read_to_string(dir.path().join("web.YAML")).unwrap();
    let plan = updated.strip_prefix(CASE).unwrap();
    for line in ["defaultMode: 420\n", "sha: \"1234e567\"\n", "word: \"oN\"\n"] {
        assert!(plan.contains(line), "{line} is not in {plan}");
    }
}

#[test]
fn a_configuration_is_read_like_a_file() {
    let inspect = |config: &str| trimtab(&["inspect", "podgc", "--document", &format!("--config={config}")]);
    for (spelling, number) in [("1e+06", 1_000_000), ("0644", 420)] {
        let document = stdout(&mut inspect(&format!("terminatedPodThreshold: {spelling}")));
        let document: Value = serde_saphyr::from_str(&document).unwrap();
        assert_eq!(document["spec"]["config"], json!({"terminatedPodThreshold": number}));
    }
    assert!(complaint(&mut inspect("a: 1\n---\nb: 2")).contains("several documents"));
}

#[tokio::test]
async fn a_folder_takes_what_inspect_and_kubectl_print() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.install_plugin_crd().await;
    cluster.apply(&stdout(&mut trimtab(&["inspect", "deployment", "--document"])));
    let list = super::kubectl(&cluster, "get plugins -o yaml");
    assert!(list.contains("kind: List"));
    dir.put("deployment.yml", list);
    let printed = stdout(&mut trimtab(&["inspect", "replicaset"]));
    assert!(printed.contains("kind: ClusterRole"));
    dir.put("replicaset.YAML", format!("{printed}  limits:\n  config:\n"));
    let mut host = cluster.host(&[&dir.flag(), "--plugin-objects=false"]).await;

    cluster.create(trimtab_harness::kinds::DEPLOYMENT, workloads::deployment("web", 2)).await;
    let set = cluster.wait_for_count(REPLICA_SET, "app=web", 1).await.remove(0);
    cluster.wait_for(REPLICA_SET, trimtab_harness::name_of(&set), "/status/replicas", 2).await;
    host.wait_for_line(&["replicaset.YAML", "only `kubectl apply` creates those"]).await;

    dir.put("large.yaml", format!("spec: {{config: {{a: [{}]}}}}", "1,".repeat(700_000)));
    host.wait_for_line(&["large.yaml", "larger than the limit of 1 MiB"]).await;
}
