//! Running an example, and the program that it calls.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tokio::net::TcpStream;
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::{TestCluster, TestHost, checkout};
use trimtab_local::{Port, Process};
use trimtab_toolchain::Language;

use crate::languages::support::{assert_passes, example};

/// A plugin folder with an example that has passed its cases.
pub struct Example {
    pub dir: PluginDir,
    name: &'static str,
}

impl Example {
    pub fn build(language: Language, name: &'static str) -> Self {
        let (dir, project, file) = (PluginDir::default(), format!("plugins/examples/{name}"), format!("{name}.wasm"));
        dir.put(&file, example(language, &project, name));
        assert_passes(&dir.path().join(file), &format!("{project}/cases"));
        Self { dir, name }
    }

    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(checkout("plugins/examples").join(self.name).join(name)).unwrap()
    }

    /// The spec of its `plugin.yaml`.
    pub fn spec(&self) -> Value {
        serde_saphyr::from_str::<Value>(&self.file("plugin.yaml")).unwrap()["spec"].take()
    }

    /// Dropping the host sends it SIGKILL.
    pub async fn run(&self, cluster: &TestCluster, spec: &Value) -> TestHost {
        cluster.host(&[&self.flag(spec), "--webhook-listen=127.0.0.1:0"]).await
    }

    /// The flag with which a host runs it with this spec.
    pub fn flag(&self, spec: &Value) -> String {
        self.dir.describe(self.name, spec.clone());
        self.dir.flag()
    }

    pub fn component(&self) -> PathBuf {
        self.dir.path().join(format!("{}.wasm", self.name))
    }
}

/// Starts a server that keeps its files in `dir`, and waits until it listens.
pub async fn serve(command: &mut Command, dir: &PluginDir, port: &Port) -> Process {
    command.current_dir(dir.path()).env("HOME", dir.path());
    let mut process = Process::spawn(command, Some(&dir.path().join("log"))).unwrap();
    process.wait_until_ready(|| async { TcpStream::connect(port.address()).await.is_ok() }).await.unwrap();
    process
}
