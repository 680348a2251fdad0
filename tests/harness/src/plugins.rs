//! Components, documents and commands for tests that load plugins.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;
use trimtab_local::kinds::CRD;
use trimtab_local::{ADMIN, ClusterBinaries, Kind};
use trimtab_toolchain::WasmRust;

use crate::pool::KUBECTL_CACHE;
use crate::{TestCluster, checkout, compile_cache, host_binary, target_dir};

/// Plugin objects.
pub const PLUGIN: Kind = Kind::cluster_wide("trimtab.dev/v1alpha1", "Plugin", "plugins");
/// The custom resource of the plugin in `tests/guests/probe`.
pub const WIDGET: Kind = Kind::namespaced("example.com/v1", "Widget", "widgets");

/// One of the workspace's plugins, which the first test to ask for it builds.
pub fn build(package: &str) -> Vec<u8> {
    static BUILT: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(package.to_owned()).or_insert_with(|| compile(package)).clone()
}

fn compile(package: &str) -> Vec<u8> {
    let (workspace, target) = (checkout(""), target_dir().join("wasm"));
    let built =
        WasmRust::ensure().and_then(|rust| rust.for_development().build(&workspace, &[package.to_owned()], &target));
    built.expect("the plugin builds").remove(0).bytes
}

/// The same code with another digest: a custom section is added.
pub fn rebuilt(component: &[u8], mark: u64) -> Vec<u8> {
    [component, b"\0\x0d\x04mark", &mark.to_le_bytes()].concat()
}

/// A Plugin document.
pub fn document(name: &str, spec: Value) -> Value {
    json!({"apiVersion": PLUGIN.api_version, "kind": "Plugin", "metadata": {"name": name}, "spec": spec})
}

/// A CRD that takes any object.
pub fn crd(kind: Kind) -> Value {
    let (group, version) = kind.api_version.split_once('/').expect("a custom kind has a group");
    let spec = json!({
        "group": group,
        "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
        "names": {"kind": kind.name, "plural": kind.plural},
        "versions": [crd_version(version, true, true)],
    });
    json!({"metadata": {"name": format!("{}.{group}", kind.plural)}, "spec": spec})
}

/// One of such a CRD's versions.
pub fn crd_version(name: &str, served: bool, storage: bool) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({"name": name, "served": served, "storage": storage, "schema": schema, "subresources": {"status": {}}})
}

/// The `trimtab` command, with the tests' cache.
pub fn trimtab(arguments: &[&str]) -> Command {
    let mut command = Command::new(host_binary());
    command.args(arguments).env("TRIMTAB_CACHE_DIR", compile_cache());
    command
}

/// What a command that must succeed prints.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().expect("the command starts");
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout
}

/// All that a command that must fail prints.
#[track_caller]
pub fn complaint(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().expect("the command starts");
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert!(!status.success(), "{command:?} succeeded:\n{text}");
    text
}

/// A folder for `--plugin-dir`.
pub struct PluginDir(TempDir);

impl Default for PluginDir {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder can be made"))
    }
}

impl PluginDir {
    /// The flag that names it.
    pub fn flag(&self) -> String {
        format!("--plugin-dir={}", self.0.path().display())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Replaces a file by a rename.
    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        let aside = self.path().join(".incoming");
        fs::write(&aside, content)
            .and_then(|()| fs::rename(aside, self.path().join(name)))
            .expect("the folder is writable");
    }

    /// Replaces a plugin's document.
    pub fn describe(&self, name: &str, spec: Value) {
        self.put(&format!("{name}.yaml"), document(name, spec).to_string());
    }
}

impl TestCluster {
    /// The real kubectl, as the cluster's admin.
    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let program = ClusterBinaries::ensure_all().expect("the binaries can be installed").kubectl;
        let mut command = Command::new(program.expect("kubectl is installed"));
        command.arg("--kubeconfig").arg(self.kubeconfig(ADMIN).expect("the admin exists"));
        command.arg("--cache-dir").arg(self.dir().join(KUBECTL_CACHE)).args(arguments);
        command
    }

    /// `kubectl apply`, of this text.
    pub fn apply(&self, manifests: &str) {
        let file = tempfile::NamedTempFile::new().expect("a temporary file can be made");
        fs::write(&file, manifests).expect("the file is writable");
        stdout(self.kubectl(&["apply", "--server-side", "-f"]).arg(file.path()));
    }

    /// Installs what `trimtab crd` prints.
    pub async fn install_plugin_crd(&self) {
        self.apply(&stdout(&mut trimtab(&["crd"])));
        self.wait_until_served(PLUGIN).await;
    }

    /// Installs a CRD that takes any object.
    pub async fn install_crd(&self, kind: Kind) {
        self.create(CRD, crd(kind)).await;
        self.wait_until_served(kind).await;
    }

    /// Waits until a kind's objects can be listed.
    pub async fn wait_until_served(&self, kind: Kind) {
        crate::eventually("the kind is served", async || Ok(self.objects(kind).list("").await?)).await;
    }
}
