//! What the suite knows about each controller, from `builtin.toml` and `differential.yaml` in its plugin's folder.

use std::fs;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use trimtab_local::Kind;
use trimtab_local::kinds::{POD, SERVICE};
use trimtab_toolchain::{BUILTINS, BuiltinDeclaration};

use super::view::View;
use crate::paths::checkout;

/// A built-in plugin and its counterpart.
pub(super) struct Controller {
    pub plugin: &'static str,
    /// Its name for kube-controller-manager's `--controllers`.
    pub upstream: &'static str,
    /// The kinds that it writes besides Pods, which are compared.
    pub kinds: Vec<Kind>,
    /// None for a controller that no Pod's readiness concerns, whose scenarios must wait for it themselves.
    pub probe: Option<(Kind, Probe)>,
}

/// How the [barrier](super::barrier) tells that a controller has caught up.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Probe {
    /// `Pod`, `Service`, or one of the controller's kinds.
    kind: String,
    /// An object over one Pod, on the Node `control`. One without a template selects the Pod `served`.
    pub object: Value,
    /// `/KIND/NAME/...`, a pointer into the [`View`] that leads to 1, true or a list once that Pod is reported ready.
    ready_at: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    kinds: Vec<ComparedKind>,
    probe: Option<Probe>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ComparedKind {
    api_version: String,
    kind: String,
    plural: String,
    /// A scenario sees just its own objects of such a kind.
    #[serde(default)]
    cluster_scoped: bool,
}

pub(super) static CONTROLLERS: LazyLock<Vec<Controller>> = LazyLock::new(|| {
    let read = |builtin: &BuiltinDeclaration| {
        let path = format!("plugins/builtin/{}/differential.yaml", builtin.component);
        read(builtin, &path).unwrap_or_else(|error| panic!("cannot read {path}: {error:#}"))
    };
    BUILTINS.iter().map(read).collect()
});

pub(super) fn named(plugin: &str) -> &'static Controller {
    let found = CONTROLLERS.iter().find(|controller| controller.plugin == plugin);
    found.unwrap_or_else(|| panic!("{plugin} is not a folder of plugins/builtin"))
}

impl Probe {
    /// Whether the controller has reported the Pod as ready.
    pub fn reports_ready(&self, view: &View) -> bool {
        let found = view.0.pointer(&self.ready_at);
        found.is_some_and(|found| found == 1 || found.as_bool() == Some(true) || found.is_array())
    }
}

fn read(builtin: &BuiltinDeclaration, path: &str) -> Result<Controller> {
    let File { kinds, probe } = serde_saphyr::from_str(&fs::read_to_string(checkout(path))?)?;
    let kind = |it: ComparedKind| Kind {
        namespaced: !it.cluster_scoped,
        ..Kind::namespaced(it.api_version.leak(), it.kind.leak(), it.plural.leak())
    };
    let kinds: Vec<_> = kinds.into_iter().map(kind).collect();
    let with_kind = |probe: Probe| {
        let kind = kinds.iter().chain(&[POD, SERVICE]).find(|kind| kind.name == probe.kind).copied();
        anyhow::Ok((kind.with_context(|| format!("add the probe's kind, {}, to `kinds`", probe.kind))?, probe))
    };
    let probe = probe.map(with_kind).transpose()?;
    Ok(Controller { plugin: builtin.name, upstream: builtin.upstream, kinds, probe })
}
