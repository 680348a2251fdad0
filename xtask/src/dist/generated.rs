//! The files of `deploy` that follow from the binary and from the chart's templates.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use trimtab_toolchain::{BUILTIN_PLUGINS, BUILTINS, default_plugins};

use super::{VERSION, image, output, write};
use crate::workspace::Workspace;

const HEADER: &str = "# Written by `cargo xtask manifests`.\n";
const NAMESPACE: &str = "trimtab-system";
/// Folders in which every file is generated.
const FOLDERS: [&str; 3] = ["chart/builtins", "chart/crds", "kustomize"];

/// What the chart demands of a host that controls DaemonSets, as part of a JSON patch.
const WITHOUT_POD_NETWORK: &str = r#"      # The Pod network and the `kubernetes` Service usually come from DaemonSets. Give the API server's own address:
      # kubectl -n trimtab-system create configmap trimtab-api-server \
      #   --from-literal=KUBERNETES_SERVICE_HOST=HOST --from-literal=KUBERNETES_SERVICE_PORT=PORT
      - {op: add, path: /spec/template/spec/containers/0/envFrom, value: [{configMapRef: {name: trimtab-api-server}}]}
      - {op: add, path: /spec/template/spec/hostNetwork, value: true}
      - {op: add, path: /spec/template/spec/tolerations/-, value: {key: node.kubernetes.io/not-ready, operator: Exists}}
      - {op: add, path: /spec/template/spec/tolerations/-, value: {key: node.kubernetes.io/network-unavailable, operator: Exists}}
"#;

/// By their paths in `deploy`.
type Files = BTreeMap<PathBuf, String>;

/// Brings the files up to date or, with `check`, fails unless they are.
pub fn update(workspace: &Workspace, helm: &Path, binary: &Path, check: bool) -> Result<()> {
    let deploy = workspace.root.join("deploy");
    let mut files = from_binary(binary, &workspace.target.join("debug/test-cache"))?;
    settle(&deploy, &files, check)?;
    // The chart reads the files above.
    files.extend(from_chart(helm, &deploy.join("chart"))?);
    settle(&deploy, &files, check)?;

    let mut unseen: Vec<PathBuf> = FOLDERS.map(PathBuf::from).into();
    while let Some(path) = unseen.pop() {
        if let Ok(entries) = fs::read_dir(deploy.join(&path)) {
            unseen.extend(entries.flatten().map(|entry| path.join(entry.file_name())));
        } else {
            ensure!(files.contains_key(&path), "nothing in the source leads to deploy/{}; remove it", path.display());
        }
    }
    Ok(())
}

fn settle(deploy: &Path, files: &Files, check: bool) -> Result<()> {
    for (path, text) in files {
        let text = format!("{HEADER}{}\n", text.trim_end());
        if !fs::read_to_string(deploy.join(path)).is_ok_and(|present| present == text) {
            ensure!(!check, "deploy/{} is out of date; run `cargo xtask manifests`", path.display());
            write(&deploy.join(path), text)?;
            eprintln!("Wrote deploy/{}", path.display());
        }
    }
    Ok(())
}

fn from_binary(binary: &Path, cache: &Path) -> Result<Files> {
    let chart = format!(
        "apiVersion: v2\nname: trimtab\ndescription: Kubernetes controllers as sandboxed WebAssembly plugins\n\
         version: {VERSION}\nappVersion: \"{VERSION}\"\n"
    );
    let static_pod = include_str!("static-pod.yaml")
        .replace("{image}", &image::Image::Host.name())
        .replace("{controllers}", &default_plugins().join(","))
        .replace("{namespace}", NAMESPACE);
    let crd = output(Command::new(binary).arg("crd"))?;
    let mut files = Files::from([
        ("chart/Chart.yaml".into(), chart),
        ("chart/crds/plugins.yaml".into(), crd.clone()),
        ("kustomize/base/crd.yaml".into(), crd),
        ("static-pod.yaml".into(), static_pod),
    ]);
    for plugin in BUILTIN_PLUGINS {
        // Naming a namespace sets the rules that a Role can hold apart from those that need a ClusterRole.
        let arguments = ["inspect", plugin, "--rbac", "--namespace=each", "--cache-dir"];
        let roles = output(Command::new(binary).args(arguments).arg(cache))?;
        files.insert(format!("chart/builtins/{plugin}.yaml").into(), roles);
    }
    Ok(files)
}

/// A base that runs Plugin objects, and a component for each built-in plugin.
fn from_chart(helm: &Path, chart: &Path) -> Result<Files> {
    let render = |arguments: &[&str]| {
        let mut command = Command::new(helm);
        let text = output(command.args(["template", "trimtab"]).arg(chart).args(["-n", NAMESPACE]).args(arguments))?;
        let lines = text.lines().filter(|line| !line.starts_with("# Source: ") && !line.trim().is_empty());
        anyhow::Ok(lines.map(|line| format!("{line}\n")).collect::<String>())
    };
    let namespace = format!("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {NAMESPACE}\n");
    let base = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [crd.yaml, host.yaml]";
    let mut files = Files::from([
        ("kustomize/base/kustomization.yaml".into(), base.to_owned()),
        ("kustomize/base/host.yaml".into(), namespace + &render(&[])?),
    ]);
    // The base runs the host as a StatefulSet, so the chart refuses that controller. Nor has it any keys or ranges.
    let fitting = BUILTINS.iter().filter(|builtin| builtin.name != "statefulset" && builtin.needs.is_empty());
    for plugin in fitting.map(|builtin| builtin.name) {
        let values = format!("--set=controllers={{{plugin}}},networkNeedsDaemonSets=false");
        let roles = render(&[&values, "--show-only=templates/plugin-rbac.yaml"])?;
        let network = if roles.contains("daemonsets/status") { WITHOUT_POD_NETWORK } else { "" };
        let component = format!(
            "apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [rbac.yaml]
patches:
  - target: {{kind: StatefulSet, name: trimtab}}
    patch: |-
      - {{op: add, path: /spec/template/spec/containers/0/args/-, value: --controllers={plugin}}}
{network}"
        );
        files.insert(format!("kustomize/{plugin}/kustomization.yaml").into(), component);
        files.insert(format!("kustomize/{plugin}/rbac.yaml").into(), roles);
    }
    Ok(files)
}
