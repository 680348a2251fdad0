//! From `trimtab new` to a plugin in a cluster, and from its failure to a replay.

use std::fs;

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::kinds::CONFIG_MAP;
use trimtab_harness::plugins::{complaint, stdout};
use trimtab_harness::registry::{CosignKey, start_registry};
use trimtab_harness::{Kind, TestCluster, TestHost, eventually};
use trimtab_local::ADMIN;
use trimtab_toolchain::Language;

use super::packages::add_sdk;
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

/// Makes a project, with its SDK from a package if there is one.
pub fn new_project(workdir: &Workdir, name: &str, language: Language) {
    stdout(
        workdir.trimtab(&format!("new {name} --lang {language}")).args((language != Language::C).then_some("--no-sdk")),
    );
    if language != Language::C {
        add_sdk(workdir, name, language);
    }
}

/// Makes, builds, tests, pushes, signs and installs a project, has it converge its sample and, given a bug, has that
/// replayed. `edit` gets the project's name.
pub async fn go_all_the_way(language: Language, bug: Option<Bug>, edit: impl FnOnce(&Workdir, &str)) {
    let (workdir, name) = (Workdir::for_language(language), format!("my-{language}"));
    new_project(&workdir, &name, language);
    edit(&workdir, &name);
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
    assert!(report.contains("\n4 passed, 0 failed"), "{report}");

    let component = format!("{name}/{name}.wasm");
    let ((_registry, port), key, cluster) = (start_registry().await, CosignKey::generate(), TestCluster::start().await);
    let repository = format!("{}/{name}", port.address());
    key.sign(&stdout(&mut workdir.trimtab(&format!("push {component} {repository}:1 --plain-http"))), &[]);
    cluster.install_plugin_crd().await;
    let policy = key.policy_flag(&repository);
    let mut host = cluster.host(&[&policy]).await;
    let mut install = workdir.trimtab(&format!("install {repository}:1 --plain-http --yes"));
    stdout(install.arg(&policy).env("KUBECONFIG", cluster.kubeconfig(ADMIN).unwrap()));
    // The CRD has the type's schema.
    let refusal = cluster.objects(GREETING).create(json!({"metadata": {"name": "bad"}, "spec": {"who": 1}})).await;
    assert!(refusal.unwrap_err().to_string().contains("spec.who"));
    cluster.apply(&workdir.read(&format!("{name}/sample.yaml")));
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
