//! Finds the kubeconfigs of member clusters, in a folder and in Secrets. What cannot be read now removes no member.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fmt, fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use trimtab_client::{Client, LogDedup, mirror_selected};
use trimtab_core::api::{Key, Kind, validate_label};
use trimtab_core::cache::Object;
use trimtab_core::json::{FieldPath, FieldSet};

/// Cluster API puts it on all of a cluster's Secrets.
const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
const POLL: Duration = Duration::from_secs(1);

pub(super) type Registrations = Vec<Registration>;

#[derive(Clone, PartialEq)]
pub(super) struct Registration {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub kubeconfig: Kubeconfig,
}

#[derive(Clone, PartialEq)]
pub(super) enum Kubeconfig {
    /// With the time of its last change.
    File(PathBuf, Option<SystemTime>),
    /// With its text.
    Secret(Key, String),
}

impl fmt::Display for Kubeconfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path, _) => write!(f, "the file {}", path.display()),
            Self::Secret(key, _) => write!(f, "the Secret {key}"),
        }
    }
}

pub(super) async fn follow_folder(folder: Option<&Path>, publish: impl Fn(Registrations)) {
    let Some(folder) = folder else { return publish(Vec::new()) };
    let problems = LogDedup::default();
    loop {
        match read_folder(folder, &problems) {
            Ok(found) => publish(found),
            Err(error) => problems.warn(&format!("cannot read the clusters in {}: {error}", folder.display())),
        }
        tokio::time::sleep(POLL).await;
    }
}

fn read_folder(folder: &Path, problems: &LogDedup) -> io::Result<Registrations> {
    let mut paths: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.sort();
    let mut found = Vec::new();
    for path in paths {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = trimtab_yaml::stem(&file).or(file.strip_suffix(".kubeconfig")) else { continue };
        match validate_label("name of a cluster", name) {
            _ if name.starts_with('.') => {}
            Err(error) => problems.warn(&format!("{} is passed over: {error}", path.display())),
            Ok(()) => {
                let kubeconfig = Kubeconfig::File(path.clone(), path.metadata().and_then(|it| it.modified()).ok());
                found.push(Registration { name: name.to_owned(), labels: BTreeMap::new(), kubeconfig });
            }
        }
    }
    Ok(found)
}

pub(super) async fn follow_secrets(client: &Client, namespace: &str, publish: impl Fn(Registrations)) {
    let (kind, problems) = (Kind::new("v1", "Secret"), LogDedup::default());
    let (selector, fields) =
        (("labelSelector", CLUSTER_NAME.to_owned()), FieldSet::of([FieldPath::of_members(["data", "value"])]));
    let registration = |object: &Object| {
        let mut secret: Value = serde_json::from_str(&object.view(&kind, &FieldSet::whole())).ok()?;
        let labels: BTreeMap<String, String> = serde_json::from_value(secret["metadata"]["labels"].take()).ok()?;
        let name = labels.get(CLUSTER_NAME).filter(|name| object.key().name == format!("{name}-kubeconfig"))?.clone();
        if let Err(error) = validate_label("name of a cluster", &name) {
            problems.warn(&format!("the Secret {} is passed over: {error}", object.key()));
            return None;
        }
        let text = STANDARD.decode(secret["data"]["value"].as_str().unwrap_or_default()).unwrap_or_default();
        let kubeconfig = Kubeconfig::Secret(object.key().clone(), String::from_utf8_lossy(&text).into_owned());
        Some(Registration { name, labels, kubeconfig })
    };
    mirror_selected(client, &kind, Some(namespace), Some(selector), fields, |secrets| match secrets {
        Ok(secrets) => publish(secrets.values().filter_map(registration).collect()),
        Err(error) => problems.warn(&format!("cannot read the clusters' Secrets in {namespace}: {error}")),
    })
    .await
}
