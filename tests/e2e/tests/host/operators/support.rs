//! A host with the plugin in `tests/guests/caller`, which sends whatever request a Widget has.

use std::sync::LazyLock;

use serde_json::{Value, json};
use trimtab_harness::plugins::{self, PluginDir, WIDGET};
use trimtab_harness::workloads::with;
use trimtab_harness::{TestCluster, TestHost, name_of};

pub static CALLER: LazyLock<Vec<u8>> = LazyLock::new(|| plugins::build("trimtab-caller-plugin"));

pub struct Caller {
    pub host: TestHost,
    pub cluster: TestCluster,
    pub dir: PluginDir,
}

/// It asks for the URLs of these rules, and is granted them for GET and POST.
pub fn calling(rules: &[Value]) -> Value {
    let widgets = json!({"apiGroup": "example.com", "kind": "Widget", "verbs": ["watch"]});
    let status = with(widgets.clone(), json!({"subresource": "status", "verbs": ["patch"]}));
    let http = Vec::from_iter(rules.iter().map(|rule| with(rule.clone(), json!({"methods": ["GET", "POST"]}))));
    let urls = Vec::from_iter(rules.iter().map(|rule| &rule["url"]));
    json!({"config": {"urls": urls, "stamp": "1"}, "grant": {"rules": [widgets, status], "http": http}})
}

pub fn get(url: impl Into<String>) -> Value {
    json!({"method": "GET", "url": url.into(), "anyStatus": true})
}

pub fn folder(spec: Value) -> PluginDir {
    let dir = PluginDir::default();
    dir.put("caller.wasm", &*CALLER);
    dir.describe("caller", spec);
    dir
}

impl Caller {
    pub async fn start(cluster: TestCluster, spec: Value, flags: &[&str]) -> Self {
        cluster.install_crd(WIDGET).await;
        let dir = folder(spec);
        Self { host: cluster.host(&[&[&dir.flag(), "--trust-plugin-dir"], flags].concat()).await, cluster, dir }
    }

    /// Creates a Widget, and returns its name.
    pub async fn widget(&self, spec: Value) -> String {
        name_of(&self.cluster.create(WIDGET, json!({"metadata": {"generateName": "w-"}, "spec": spec})).await)
            .to_owned()
    }

    /// All that the guest has learnt of a Widget's request.
    pub async fn outcome(&self, name: &str) -> Value {
        self.cluster.wait_for(WIDGET, name, "/status/done", true).await["status"].take()
    }

    pub async fn send(&self, request: Value) -> Value {
        self.outcome(&self.widget(json!({"request": request})).await).await
    }

    pub async fn assert_fails(&self, request: Value, words: &str) {
        let outcome = self.send(request).await;
        assert!(outcome["error"].as_str().is_some_and(|error| error.contains(words)), "{outcome}");
    }
}
