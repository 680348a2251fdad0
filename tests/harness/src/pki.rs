//! Keys, authorities and certificate requests, made by openssl, which shares no code with the host.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;
use trimtab_toolchain::tools::OPENSSL;

use crate::plugins::stdout;

/// What makes a key as kubeadm does by default, in PKCS #1.
pub const RSA: &[&str] = &["genrsa", "-traditional", "2048"];
/// The same on the curve P-256, in SEC 1 and after its parameters.
pub const P256: &[&str] = &["ecparam", "-genkey", "-name", "prime256v1"];
/// The same on the curve P-384, in PKCS #8.
pub const P384: &[&str] = &["genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-384"];
/// The subject of the Node `worker`.
pub const NODE_SUBJECT: &str = "/O=system:nodes/CN=system:node:worker";

/// openssl with these arguments.
pub fn openssl(arguments: &[&str]) -> Command {
    let mut command = Command::new(OPENSSL.ensure().expect("openssl is installed").join("openssl"));
    command.args(arguments);
    command
}

/// A folder with an authority, `ca.crt` and `ca.key`, and a key for tokens, `sa.key`.
pub struct Pki(TempDir);

impl Pki {
    /// With keys of this type, and an authority that lasts for ten years.
    pub fn new(key: &[&str]) -> Self {
        let pki = Self(tempfile::tempdir().expect("a temporary folder can be made"));
        pki.renew(key, 3650);
        pki
    }

    /// Replaces all three files.
    pub fn renew(&self, key: &[&str], days: u32) {
        for name in ["ca.key", "sa.key"] {
            fs::write(self.file(name), stdout(&mut openssl(key))).expect("the folder is writable");
        }
        let mut authority = openssl(&["req", "-x509", "-subj", "/CN=kubernetes", "-key", "ca.key", "-out", "ca.crt"]);
        stdout(authority.args(["-days", &days.to_string()]).current_dir(self.0.path()));
    }

    /// One of its files.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `--FLAG=FILE`.
    pub fn flag(&self, flag: &str, name: &str) -> String {
        format!("--{flag}={}", self.file(name).display())
    }

    /// What gives either manager these keys.
    pub fn flags(&self) -> [String; 4] {
        [
            self.flag("root-ca-file", "ca.crt"),
            self.flag("cluster-signing-cert-file", "ca.crt"),
            self.flag("cluster-signing-key-file", "ca.key"),
            self.flag("service-account-private-key-file", "sa.key"),
        ]
    }
}

/// A request in PEM, with these extensions as openssl takes them. Its new key goes to `key`.
pub fn request(subject: &str, extensions: &[&str], key: &Path) -> String {
    let mut command = openssl(&["req", "-new", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]);
    command.args(["-subj", subject, "-keyout"]).arg(key);
    stdout(command.args(extensions.iter().flat_map(|extension| ["-addext", extension])))
}

/// A CertificateSigningRequest for one of Kubernetes' own signers.
pub fn signing_request(name: &str, signer: &str, request: &str, usages: &[&str]) -> Value {
    let (request, signer) = (BASE64_STANDARD.encode(request), format!("kubernetes.io/{signer}"));
    json!({ "metadata": { "name": name }, "spec": { "request": request, "signerName": signer, "usages": usages } })
}

/// The patch of a request's `approval` that approves it.
pub fn approval() -> Value {
    json!({ "status": { "conditions": [{ "type": "Approved", "status": "True", "reason": "ByHand" }] } })
}

/// A Secret that asks for an account's token.
pub fn token_secret(name: &str, account: &str) -> Value {
    let annotations = json!({ "kubernetes.io/service-account.name": account });
    json!({ "metadata": { "name": name, "annotations": annotations }, "type": "kubernetes.io/service-account-token" })
}

/// The text in a field of bytes; empty if there is none.
pub fn decoded(field: &Value) -> String {
    let bytes = BASE64_STANDARD.decode(field.as_str().unwrap_or_default()).expect("the API server sends base64");
    String::from_utf8_lossy(&bytes).into_owned()
}
