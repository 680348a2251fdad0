//! The plugins that are compiled into the binary. They have nothing that another plugin lacks.

use anyhow::{Result, anyhow};
use trimtab_toolchain::BuiltinDeclaration;

mod embedded {
    include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
}

/// A built-in plugin.
#[derive(Clone, Copy)]
pub struct Builtin {
    /// Its name.
    pub name: &'static str,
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
    Ok(embedded::BUILTINS
        .iter()
        .filter(|(name, _)| is_wanted(name))
        .map(|&(name, wasm)| Builtin { name, wasm })
        .collect())
}

/// The plugin with this name, or with upstream's name for it: `endpoint`, `job-controller`.
pub fn find(name: &str) -> Result<Builtin> {
    // A prebuilt plugin may have no declaration.
    let own_name = BuiltinDeclaration::find(name).map_or(name, |declared| declared.name);
    let found = embedded::BUILTINS.iter().find(|(builtin, _)| *builtin == own_name);
    found.map(|&(name, wasm)| Builtin { name, wasm }).ok_or_else(|| {
        let known: Vec<_> = embedded::BUILTINS.iter().map(|(name, _)| *name).collect();
        anyhow!("unknown controller {name:?}; the built-in ones are {}", known.join(", "))
    })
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
        assert!(rest.len() == embedded::BUILTINS.len() - 1 && rest.iter().all(|plugin| plugin.name != "job"));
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
