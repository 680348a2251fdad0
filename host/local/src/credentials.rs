//! A cluster's certificates, tokens and kubeconfigs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::folder::Folder;

/// The user that every cluster has, and that may do anything.
pub const ADMIN: &str = "admin";

/// A user of the API server, who gets a token and a kubeconfig.
#[derive(Clone, Debug)]
pub struct User {
    /// The name that RBAC and the audit log see: letters, digits and `-.:`.
    pub name: String,
    /// Whether it may do anything. If not, it may do what RBAC objects allow it.
    pub admin: bool,
}

impl User {
    /// A user that may do anything.
    pub fn admin(name: &str) -> Self {
        Self { name: name.to_owned(), admin: true }
    }

    /// A user with no rights of its own.
    pub fn unprivileged(name: &str) -> Self {
        Self { name: name.to_owned(), admin: false }
    }
}

/// What was issued for one cluster.
pub(crate) struct Credentials {
    /// The API server's flags that name the files.
    pub server_flags: Vec<String>,
    kubeconfigs: BTreeMap<String, PathBuf>,
}

impl Credentials {
    /// Writes everything into `folder`, before the API server at `url` first starts.
    pub fn issue(folder: &Folder, url: &str, users: &[User]) -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "trimtab-local-ca");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let mut server = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        server.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        server.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        server.use_authority_key_identifier_extension = true;
        let (server_key, account_key) = (KeyPair::generate()?, KeyPair::generate()?);
        folder.write("ca.crt", authority.pem())?;
        folder.write("ca.key", authority.key().serialize_pem())?;

        let mut tokens = String::new();
        let mut kubeconfigs = BTreeMap::new();
        for User { name, admin } in users {
            let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c));
            ensure!(plain, "the user name {name:?} must consist of letters, digits and `-.:`");
            let token = format!("{:032x}", rand::random::<u128>());
            let group = if *admin { "system:masters" } else { "local-users" };
            tokens += &format!("{token},{name},{name},{group}\n");
            // A colon would split the path in KUBECONFIG.
            let file = format!("{}.kubeconfig", name.replace(':', "_"));
            let path = folder.write(&file, format!("{:#}\n", kubeconfig(url, &authority.pem(), name, &token)))?;
            kubeconfigs.insert(name.clone(), path);
        }

        let files = [
            ("tls-cert-file", "server.crt", server.signed_by(&server_key, &authority)?.pem()),
            ("tls-private-key-file", "server.key", server_key.serialize_pem()),
            ("service-account-key-file", "accounts.pub", account_key.public_key_pem()),
            ("service-account-signing-key-file", "accounts.key", account_key.serialize_pem()),
            ("token-auth-file", "tokens.csv", tokens),
        ];
        let flag = |(flag, name, contents)| Ok(format!("--{flag}={}", folder.write(name, contents)?.display()));
        Ok(Self { server_flags: files.into_iter().map(flag).collect::<Result<_>>()?, kubeconfigs })
    }

    pub fn kubeconfig(&self, user: &str) -> Result<&Path> {
        let path = self.kubeconfigs.get(user);
        Ok(path.with_context(|| format!("the cluster has no user {user:?}; name it in its options"))?)
    }
}

fn kubeconfig(url: &str, authority: &str, user: &str, token: &str) -> Value {
    let cluster = json!({ "server": url, "certificate-authority-data": BASE64_STANDARD.encode(authority) });
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "trimtab",
        "contexts": [{ "name": "trimtab", "context": { "cluster": "trimtab", "user": user } }],
        "clusters": [{ "name": "trimtab", "cluster": cluster }],
        "users": [{ "name": user, "user": { "token": token } }],
    })
}
