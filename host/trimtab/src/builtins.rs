//! The plugins that are compiled into the binary. They have nothing that another plugin lacks.

use anyhow::{Result, anyhow};
use serde_json::{Map, Value};
use trimtab_toolchain::{BUILTINS, BuiltinDeclaration};

mod embedded {
    include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
}

/// A built-in plugin.
#[derive(Clone, Copy)]
pub struct Builtin {
    /// Its name.
    pub name: &'static str,
    /// The digest of its component, so that a host with the compiled code need not read that.
    pub digest: &'static str,
    /// Its component.
    pub wasm: &'static [u8],
}

/// The plugins with these names, each once. `all` stands for every one, `*` for those that are not opt-in, and `-NAME`
/// leaves one out.
pub fn named(names: &[String]) -> Result<Vec<Builtin>> {
    let names = || names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    let known = |name: &str| find(name).map(|builtin| builtin.name);
    let left_out = names().filter_map(|name| name.strip_prefix('-')).map(known).collect::<Result<Vec<_>>>()?;
    let chosen = names()
        .filter(|name| !["*", "all"].contains(name) && !name.starts_with('-'))
        .map(known)
        .collect::<Result<Vec<_>>>()?;
    let is_opt_in = |name: &str| BuiltinDeclaration::find(name).is_some_and(|declared| declared.opt_in);
    let is_implied = |name: &str| names().any(|word| word == "all" || (word == "*" && !is_opt_in(name)));
    let is_wanted = |name: &str| (chosen.contains(&name) || is_implied(name)) && !left_out.contains(&name);
    Ok(all().into_iter().filter(|builtin| is_wanted(builtin.name)).collect())
}

/// The plugin with this name, or with upstream's name for it: `endpoint`, `job-controller`.
pub fn find(name: &str) -> Result<Builtin> {
    let own_name = BuiltinDeclaration::find(name).map_or(name, |declared| declared.name);
    all().into_iter().find(|builtin| builtin.name == own_name).ok_or_else(|| {
        let known: Vec<_> = all().iter().map(|builtin| builtin.name).collect();
        anyhow!("unknown controller {name:?}; the built-in ones are {}", known.join(", "))
    })
}

/// The configuration that tells a shared component to be the plugin of this name.
pub fn implied_config(name: &str) -> Map<String, Value> {
    let shared = BuiltinDeclaration::find(name).filter(|declared| declared.component != declared.name);
    shared.map(|declared| ("plugin".to_owned(), declared.name.into())).into_iter().collect()
}

/// Sorted by name.
fn all() -> Vec<Builtin> {
    let mut all = Vec::new();
    for &(component, digest, wasm) in embedded::BUILTINS {
        let declared = BUILTINS.iter().filter(|declared| declared.component == component);
        let names: Vec<_> = declared.map(|declared| declared.name).collect();
        // A prebuilt plugin may have no declaration.
        all.extend(if names.is_empty() { vec![component] } else { names }.into_iter().map(|name| Builtin {
            name,
            digest,
            wasm,
        }));
    }
    all.sort_by_key(|builtin| builtin.name);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn upstream_names_find_the_same_plugins() {
        let names = ["job-controller", "endpoint", "endpoints-controller", "replicaset", "", "job"].map(String::from);
        let found: Vec<_> = named(&names).unwrap().iter().map(|plugin| plugin.name).collect();
        assert_eq!(found, ["endpoints", "job", "replicaset"]);
        let rest = named(&["all", "-job-controller"].map(String::from)).unwrap();
        assert!(rest.len() == BUILTINS.len() - 1 && rest.iter().all(|plugin| plugin.name != "job"));
    }

    #[test]
    fn each_digest_is_that_of_its_component() {
        all().iter().for_each(|builtin| assert_eq!(builtin.digest, trimtab_sandbox::digest(builtin.wasm)));
    }

    #[test]
    fn the_star_keeps_meaning_the_first_releases_nine() {
        let found: Vec<_> = named(&["*".to_owned()]).unwrap().iter().map(|plugin| plugin.name).collect();
        let nine = "daemonset deployment disruption endpoints endpointslice job podgc replicaset replicationcontroller";
        assert_eq!(found.join(" "), nine);
        assert_eq!(named(&["*", "garbagecollector", "namespace-controller"].map(String::from)).unwrap().len(), 11);
    }

    #[test]
    fn every_name_works_with_and_without_its_suffix() {
        for (name, plugin) in [("pod-garbage-collector", "podgc"), ("podgc", "podgc"), ("endpoint", "endpoints")] {
            for name in [name.to_owned(), format!("{name}-controller")] {
                assert_eq!(find(&name).unwrap().name, plugin, "{name}");
            }
        }
        assert!(find("controller").is_err() && find("jobs").is_err());
    }
}
