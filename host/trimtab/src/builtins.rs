//! The plugins that are compiled into the binary. They have nothing that another plugin lacks.

use anyhow::{Result, anyhow};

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

/// The plugins with these names, each once.
pub fn named(names: &[String]) -> Result<Vec<Builtin>> {
    let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    let mut plugins = names.map(find).collect::<Result<Vec<_>>>()?;
    plugins.sort_by_key(|plugin| plugin.name);
    plugins.dedup_by_key(|plugin| plugin.name);
    Ok(plugins)
}

/// The plugin with this name, or with upstream's name for it: `endpoint`, `job-controller`.
pub fn find(name: &str) -> Result<Builtin> {
    let stem = name.strip_suffix("-controller").unwrap_or(name);
    let is_it = |builtin: &str| [name, stem].contains(&builtin) || builtin.strip_suffix('s') == Some(stem);
    let found = embedded::BUILTINS.iter().find(|(builtin, _)| is_it(builtin));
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
    }
}
