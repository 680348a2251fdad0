//! `trimtab observe`.

use std::process::Command;

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::kinds::CONFIG_MAP;
use trimtab_harness::plugins::{PluginDir, complaint, stdout, trimtab};
use trimtab_harness::{HOST_USER, TestCluster, eventually};
use trimtab_local::Process;

const VALUE: &str = r#"it's "$(touch made)" `a`  b; \n *"#;

fn observe(cluster: &TestCluster, dir: &PluginDir, arguments: &[&str]) -> Command {
    let mut command = trimtab(&["observe", "cm", "-l", "watched"]);
    command.args(arguments).env("KUBECONFIG", cluster.kubeconfig(HOST_USER).unwrap()).current_dir(dir.path());
    command
}

async fn create(cluster: &TestCluster, name: &str) {
    let metadata = json!({"name": name, "labels": {"watched": ""}});
    cluster.create(CONFIG_MAP, json!({"metadata": metadata, "data": {"a.b": VALUE}})).await;
}

#[tokio::test]
async fn changes_are_reported_with_their_values_unchanged_and_so_is_a_deletion_that_was_missed() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    dir.put("add", r#"mkdir -p "known/$1"; printf %s "$3" > "known/$1/$2""#);
    dir.put("remove", r#"rm "known/$1/$2""#);
    dir.put("list", "mkdir -p known; cd known; find * -type f 2> /dev/null || true");
    let arguments = Vec::from_iter(r"-a {.data.a\.b} -d sh -d remove --names sh --names list -- sh add".split(' '));
    let wait_for = async |name: &str, value: Option<&str>| {
        eventually(&format!("{name} has {value:?}"), async || {
            let found = std::fs::read_to_string(dir.path().join("known/default").join(name)).ok();
            ensure!(found.as_deref() == value, "it has {found:?}");
            Ok(())
        })
        .await
    };
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "unlabelled"}})).await;
    create(&cluster, "before").await;
    let running = Process::spawn(&mut observe(&cluster, &dir, &arguments), None).unwrap();
    for name in ["missed", "seen"] {
        create(&cluster, name).await;
        wait_for(name, Some(VALUE)).await;
    }
    cluster.patch(CONFIG_MAP, "before", json!({"data": {"a.b": "--new"}})).await;
    cluster.delete(CONFIG_MAP, "seen").await;
    wait_for("before", Some("--new")).await;
    wait_for("seen", None).await;

    drop(running);
    cluster.delete(CONFIG_MAP, "missed").await;
    stdout(&mut observe(&cluster, &dir, &[&["--once"], &arguments[..]].concat()));
    assert_eq!(stdout(Command::new("sh").arg("list").current_dir(dir.path())).trim(), "default/before");
    assert!(!dir.path().join("made").exists());
}

#[tokio::test]
async fn a_command_is_retried_and_repeated_and_mistakes_are_named() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    create(&cluster, "one").await;
    assert_eq!(stdout(&mut observe(&cluster, &dir, &["-A", "--once"])).trim(), "sync default one");
    for (arguments, words, count) in [
        ("--once --retry-count=1 -- false", "the command for default/one failed", 2),
        ("--once -- ./absent", "cannot run ./absent", 1),
        ("--once -d true --names false -- true", "the command of --names failed", 1),
        ("--once -a {.a[} -- true", "write a path", 1),
    ] {
        let said = complaint(&mut observe(&cluster, &dir, &Vec::from_iter(arguments.split(' '))));
        assert_eq!(said.matches(words).count(), count, "{said}");
    }
    let log = dir.path().join("log");
    let running = Process::spawn(&mut observe(&cluster, &dir, &["--resync-period=1s"]), Some(&log)).unwrap();
    eventually("it is reported thrice", async || {
        ensure!(running.log().matches("sync default one").count() >= 3, running.log());
        Ok(())
    })
    .await;
}
