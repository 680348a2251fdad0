//! Which crate may use which, and which of core's folders may use which.

use cargo_metadata::{DependencyKind, Package};

use crate::imports::Import;
use crate::modules::{Crate, ModuleId, ROOT};

/// The package whose folders are layered.
pub const CORE: &str = "trimtab-core";
const CLIENT: &str = "trimtab-client";
const SANDBOX: &str = "trimtab-sandbox";
const RUNTIME: &str = "trimtab-runtime";
const MANAGER: &str = "trimtab-manager";
const YAML: &str = "trimtab-yaml";
const LOCAL: &str = "trimtab-local";
const TOOLCHAIN: &str = "trimtab-toolchain";

/// Each host crate, with the workspace's crates that it may use.
const CRATES: [(&str, &[&str]); 9] = [
    ("trimtab", &[MANAGER, RUNTIME, CLIENT, SANDBOX, CORE, YAML, LOCAL, TOOLCHAIN]),
    (MANAGER, &[RUNTIME, CLIENT, SANDBOX, CORE, YAML]),
    (RUNTIME, &[CLIENT, SANDBOX, CORE]),
    (CLIENT, &[CORE, YAML]),
    (SANDBOX, &[CORE]),
    (CORE, &[]),
    (YAML, &[]),
    (LOCAL, &[TOOLCHAIN]),
    (TOOLCHAIN, &[]),
];

/// Core's modules, lowest first.
const LAYERS: [&[&str]; 9] = [
    &["text", "token_bucket"],
    &["json"],
    &["api", "protobuf"],
    &["cache"],
    &["reconcile"],
    &["validate", "webhook"],
    &["execute"],
    &["controller"],
    &["coordinator"],
];

/// A message for each dependency of a host crate that goes against the direction.
pub fn of_dependencies(package: &Package) -> Vec<String> {
    let name = package.name.as_str();
    let Some((_, allowed)) = CRATES.iter().find(|(known, _)| *known == name) else {
        return vec![format!("{name} has no place in the direction; add it to CRATES in {}", file!())];
    };
    let is_in_product =
        |used: &str| CRATES.iter().any(|(known, _)| *known == used) && ![LOCAL, TOOLCHAIN].contains(&used);
    (package.dependencies.iter())
        .filter(|used| used.path.is_some() && used.name != name && !allowed.contains(&used.name.as_str()))
        .filter(|used| used.kind != DependencyKind::Development || is_in_product(&used.name))
        .map(|used| format!("{name} depends on {}, against the direction; it may use only {allowed:?}", used.name))
        .collect()
}

/// A message for each module of core that has no layer, and for each import from a higher layer.
pub fn of_core(tree: &Crate, imports: &[Import]) -> Vec<String> {
    let layer = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    let folder = |module: ModuleId| tree.lineage(module).get(1).map(|folder| tree.modules[*folder].name.as_str());
    let unplaced = (tree.modules[ROOT].children.keys().filter(|name| layer(name).is_none()))
        .map(|name| format!("core's module {name} has no layer; add it to LAYERS in {}", file!()));
    let upward = imports.iter().filter_map(|import| {
        let (from, to) = (folder(import.from)?, folder(import.to)?);
        (layer(from)? < layer(to)?).then(|| {
            format!("core's {from} imports {to}, which is above it; move the item down:\n  {}", import.example)
        })
    });
    unplaced.chain(upward).collect()
}
