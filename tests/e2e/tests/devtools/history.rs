//! `trimtab history`, and what `explain` says of writes.

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, POD, REPLICA_SET};
use trimtab_harness::plugins::{self, PluginDir, WIDGET, complaint, stdout, trimtab};
use trimtab_harness::{TestCluster, TestHost, eventually, name_of, workloads};

fn ask(host: &TestHost, arguments: &str) -> std::process::Command {
    let mut command = trimtab(&Vec::from_iter(arguments.split(' ')));
    command.env("TRIMTAB_HOST", host.address().to_string());
    command
}

async fn wait_for(host: &TestHost, arguments: &str, words: &str) {
    eventually(&format!("{arguments} says {words:?}"), async || {
        let output = ask(host, arguments).output()?;
        ensure!(String::from_utf8_lossy(&output.stdout).contains(words), "{output:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_delete_is_logged_explained_and_replayed_after_its_objects_are_gone() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    let mut host = cluster.host(&["--controllers=replicaset"]).await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 1)).await;
    let pod = name_of(&cluster.wait_for_count(POD, "", 1).await[0]).to_owned();
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": 0}})).await;
    cluster.wait_for_count(POD, "", 0).await;
    cluster.delete(REPLICA_SET, "web").await;

    let deleted = format!("delete Pod default/{pod}: sent");
    host.wait_for_line(&["INFO", "replicaset", "default/web", &deleted]).await;
    wait_for(&host, &format!("explain po/{pod}"), &deleted).await;
    let history: Value = serde_json::from_str(&stdout(&mut ask(&host, &format!("history pod/{pod} -o json")))).unwrap();
    let [created, deletion] = &history["items"].as_array().unwrap()[..] else { panic!("{history}") };
    assert_eq!(created["writes"][0]["action"], format!("create Pod default/{pod}"));

    stdout(ask(&host, &format!("history --plan {} --record wrong.yaml", deletion["id"])).current_dir(dir.path()));
    assert!(complaint(&mut ask(&host, "history --plan 999 --record none.yaml")).contains("has no plan 999"));
    drop((host, cluster));
    let replayed = stdout(trimtab(&["replay", "wrong.yaml", "replicaset"]).current_dir(dir.path()));
    assert!(replayed.contains("- delete:") && replayed.contains(&pod), "{replayed}");
}

#[tokio::test]
async fn explain_shows_what_a_write_changed_and_whether_it_was_sent_and_the_history_is_bounded() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.install_crd(WIDGET).await;
    dir.put("probe.wasm", plugins::build("trimtab-probe-plugin"));
    dir.describe("probe", json!({"config": {"stamp": "one"}}));
    let host = cluster.host(&[&dir.flag(), "--trust-plugin-dir", "--history-size=1"]).await;
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}})).await;
    wait_for(&host, "explain widget/w", "apply ConfigMap default/w: not sent, since nothing differs").await;
    cluster.patch(CONFIG_MAP, "w", json!({"data": {"stamp": "edited"}})).await;
    wait_for(&host, "explain widget/w", "data.stamp: \"one\" (was \"edited\")").await;

    // Three of these pass the quarter of the room that is for plans without a delete.
    for name in ["a", "b", "c"] {
        cluster.create(WIDGET, json!({"metadata": {"name": name}, "spec": {"text": "x".repeat(100 << 10)}})).await;
        wait_for(&host, "history", &format!("for default/{name},")).await;
    }
    let kept = stdout(&mut ask(&host, "history"));
    assert_eq!(
        Vec::from_iter(["w", "a", "b", "c"].map(|name| kept.contains(&format!("for default/{name},")))),
        [false, false, true, true]
    );
}
