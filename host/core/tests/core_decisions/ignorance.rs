//! The host knows no controller.

use std::fs;
use std::path::{Path, PathBuf};

const KINDS: &str = "Pod ReplicaSet ReplicationController Job Service Endpoints EndpointSlice Node \
    Deployment DaemonSet ControllerRevision PodDisruptionBudget ResourceQuota StatefulSet CronJob \
    HorizontalPodAutoscaler PersistentVolumeClaim";

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn the_host_names_no_kind_that_a_plugin_controls() {
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let crates = ["core", "sandbox", "client", "runtime", "manager", "trimtab"];
    let mut files: Vec<_> = crates.iter().flat_map(|name| sources(&host.join(name).join("src"))).collect();
    // The demo is a user of the host, and runs it as a child process.
    files.retain(|file| !["cli/demo", "tests.rs", "_tests/"].iter().any(|part| file.to_string_lossy().contains(part)));
    assert!(files.len() > 150);
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        // A grant may name a Service to call, whose address the host then needs the right to look up.
        let is_address = |kind: &&str| {
            *kind == "Service" && ["outbound/connection.rs", "access/rbac.rs"].iter().any(|it| file.ends_with(it))
        };
        for kind in KINDS.split_whitespace().filter(|kind| !is_address(kind)) {
            for literal in [format!("\"{kind}\""), format!("\"{}s\"", kind.to_lowercase()), format!("v1::{kind};")] {
                assert!(!code.contains(&literal), "{} has {literal}", file.display());
            }
        }
    }
}
