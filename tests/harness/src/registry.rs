//! A real registry on loopback, and the real cosign.

use std::fs;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpStream;
use trimtab_local::{Port, Process};
use trimtab_toolchain::tools::{COSIGN, REGISTRY};

use crate::eventually;
use crate::plugins::stdout;

/// crane or oras.
pub fn tool(name: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(REGISTRY.ensure().expect("crane is installed").join(name));
    command.args(arguments);
    command
}

/// Starts a registry without TLS, which runs until its process is dropped.
pub async fn start_registry() -> (Process, Port) {
    let (port, log) =
        (Port::reserve().expect("a port is free"), tempfile::NamedTempFile::new().expect("a file can be made"));
    let mut serve = tool("crane", &["registry", "serve", "--address", &port.address().to_string()]);
    let process = Process::spawn(&mut serve, Some(log.path())).expect("the registry starts");
    eventually("the registry listens", async || Ok(TcpStream::connect(port.address()).await?)).await;
    (process, port)
}

/// A key pair of cosign's.
pub struct CosignKey(TempDir);

impl CosignKey {
    /// Makes a new one.
    pub fn generate() -> Self {
        let key = Self(tempfile::tempdir().expect("a temporary folder can be made"));
        stdout(key.cosign().arg("generate-key-pair"));
        key
    }

    /// Signs an artifact, without any transparency log.
    pub fn sign(&self, reference: &str, flags: &[&str]) {
        let offline = ["--use-signing-config=false", "--tlog-upload=false", "--allow-http-registry"];
        stdout(
            self.cosign().args(["sign", "--yes", "--key=cosign.key"]).args(offline).args(flags).arg(reference.trim()),
        );
    }

    /// The flag for a policy under which this key signs for these repositories.
    pub fn policy_flag(&self, repository: &str) -> String {
        let key = fs::read_to_string(self.0.path().join("cosign.pub")).expect("the key exists");
        let rules = json!([{"repository": repository, "keys": [key]}]);
        let (file, policy) = (
            self.0.path().join("policy.yaml"),
            json!({"apiVersion": "trimtab.dev/v1alpha1", "kind": "SignaturePolicy", "rules": rules}),
        );
        fs::write(&file, policy.to_string()).expect("the folder is writable");
        format!("--signature-policy={}", file.display())
    }

    fn cosign(&self) -> Command {
        let mut command = Command::new(COSIGN.ensure().expect("cosign is installed").join("cosign"));
        command.current_dir(self.0.path()).env("HOME", self.0.path()).env("COSIGN_PASSWORD", "");
        command
    }
}
