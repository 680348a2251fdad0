//! From `trimtab new` to a plugin in a cluster, and from its failure to a replay.

use std::fs;

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::kinds::CONFIG_MAP;
use trimtab_harness::plugins::{PluginDir, complaint, stdout};
use trimtab_harness::{Kind, TestCluster, TestHost, eventually};
use trimtab_toolchain::Language;

use super::support::{Workdir, checkout, sources};

const GREETING: Kind = Kind::namespaced("example.com/v1", "Greeting", "greetings");
/// What a [`Bug`] says. The sources have it in two parts, so that quoting them is not enough.
const MESSAGE: &str = "cannot greet nobody";

/// A statement that fails for the Greeting of `nobody`. It is added to the scaffold, so that one build serves for
/// both success and failure.
pub struct Bug {
    pub file: &'static str,
    /// The text that it goes in front of.
    pub before: &'static str,
    pub statement: &'static str,
}

/// Makes, builds and tests a project, has it converge its sample and, given a bug, has that replayed.
pub async fn go_all_the_way(language: Language, bug: Option<Bug>) {
    let (workdir, name) = (Workdir::for_language(language), format!("my-{language}"));
    stdout(&mut workdir.trimtab(&format!("new {name} --lang {language}")));
    for file in sources(&workdir.path(&name)) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        let stands_alone = file.canonicalize().unwrap().starts_with(workdir.path(&name).canonicalize().unwrap());
        assert!(stands_alone && !text.contains(checkout("guest-sdk").to_str().unwrap()), "{}", file.display());
    }
    if let Some(Bug { file, before, statement }) = &bug {
        workdir.edit(&format!("{name}/{file}"), before, &format!("{statement}{before}"));
    }
    stdout(workdir.trimtab("build").current_dir(workdir.path(&name)));
    let report = stdout(workdir.trimtab("test").current_dir(workdir.path(&name)));
    assert!(report.contains("\n3 passed, 0 failed"), "{report}");

    let component = format!("{name}/{name}.wasm");
    let plugins = PluginDir::default();
    plugins.put(&format!("{name}.wasm"), fs::read(workdir.path(&component)).unwrap());
    let cluster = TestCluster::start().await;
    cluster.apply(&workdir.read(&format!("{name}/crd.yaml")));
    cluster.wait_until_served(GREETING).await;
    cluster.apply(&workdir.read(&format!("{name}/sample.yaml")));
    let mut host = cluster.host(&[&plugins.flag(), "--trust-plugin-dir"]).await;
    cluster.wait_for(CONFIG_MAP, "world", "/data/message", "Hello, World!").await;
    cluster.patch(CONFIG_MAP, "world", json!({"data": {"message": "edited"}})).await;
    cluster.wait_for(CONFIG_MAP, "world", "/data/message", "Hello, World!").await;

    if bug.is_some() {
        record_a_failure(&workdir, &cluster, &mut host).await;
        drop((host, cluster));
        assert!(workdir.read("failure.yaml").split_once("\nexpect:").unwrap().1.contains(MESSAGE));
        let replayed = stdout(&mut workdir.trimtab(&format!("replay failure.yaml {component}")));
        assert!(replayed.contains(MESSAGE), "{replayed}");

        // It is the recorded input that makes it fail.
        workdir.edit("failure.yaml", "who: nobody", "who: somebody");
        let replayed = complaint(&mut workdir.trimtab(&format!("replay failure.yaml {component}")));
        assert!(replayed.contains("Hello, somebody!"), "{replayed}");
    }
}

async fn record_a_failure(workdir: &Workdir, cluster: &TestCluster, host: &mut TestHost) {
    cluster.create(GREETING, json!({"metadata": {"name": "odd"}, "spec": {"who": "nobody"}})).await;
    host.wait_for_line(&["odd", MESSAGE]).await;
    let explain = format!("explain greeting/odd -n default --host {}", host.address());
    eventually("explain shows the guest's message", async || {
        let explanation = stdout(&mut workdir.trimtab(&explain));
        ensure!(explanation.contains(MESSAGE), "it says:\n{explanation}");
        Ok(())
    })
    .await;
    stdout(&mut workdir.trimtab(&format!("{explain} --record failure.yaml")));
}
