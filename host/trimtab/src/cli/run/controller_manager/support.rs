//! What kube-controller-manager has, and which of it the host supports.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use trimtab_toolchain::BUILTINS;

use crate::builtins;

/// The file explains each member.
pub static SUPPORT: LazyLock<Support> = LazyLock::new(|| {
    let text = include_str!("../../../../../../plugins/kube-controller-manager.yaml");
    let document = trimtab_yaml::parse(text, trimtab_yaml::Limit::DOCUMENT).ok().and_then(|mut all| all.pop());
    document.and_then(|document| document.into_typed().ok()).expect("a test reads this file")
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Support {
    pub accounts: BTreeMap<String, String>,
    controllers: Controllers,
    pub defaults: BTreeMap<String, String>,
    pub ignored: Vec<Ignored>,
    pub restricted: BTreeMap<String, Vec<String>>,
    feature_gates: BTreeMap<String, Option<bool>>,
    pub server: Server,
    pub static_pods: StaticPods,
    pub unsupported: Vec<Unsupported>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Controllers {
    disabled_by_default: Vec<String>,
    inactive: Vec<String>,
    unsupported: Vec<String>,
}

#[derive(Deserialize)]
pub struct Ignored {
    pub because: String,
    #[serde(default)]
    pub flags: Vec<String>,
    #[serde(default)]
    pub switches: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub minor: String,
    pub first_patch: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StaticPods {
    pub path: String,
    pub label_selector: String,
}

#[derive(Deserialize)]
pub struct Unsupported {
    pub path: String,
    #[serde(default)]
    pub r#where: BTreeMap<String, Vec<String>>,
    pub because: String,
}

impl Support {
    /// The built-in plugins that `--controllers` asks for. As upstream has it, the first mention of a name decides.
    pub fn controllers(&self, words: &[String], warnings: &mut Vec<String>) -> Result<Vec<&'static str>> {
        let Controllers { disabled_by_default, inactive, unsupported } = &self.controllers;
        let mut is_named_on = BTreeMap::new();
        for word in words.iter().filter(|word| *word != "*") {
            let (name, is_on) = word.strip_prefix('-').map_or((&**word, true), |name| (name, false));
            let is_among = |names: &[String]| names.iter().any(|it| it == name.trim_end_matches("-controller"));
            if is_among(unsupported) {
                ensure!(!is_on, "the controller {name} is not supported; take it out of --controllers");
            } else if is_among(inactive) {
                warnings.extend(is_on.then(|| format!("the controller {name} has nothing to do, and is not run")));
            } else {
                is_named_on.entry(builtins::find(name)?.name).or_insert(is_on);
            }
        }
        let is_implied =
            |name| words.iter().any(|word| word == "*") && !disabled_by_default.iter().any(|it| it == name);
        let is_on = |name: &&'static str| is_named_on.get(name).copied().unwrap_or_else(|| is_implied(*name));
        Ok(BUILTINS.iter().map(|builtin| builtin.name).filter(is_on).collect())
    }

    /// Judges one entry of `--feature-gates`, and returns a warning if it has no effect.
    pub fn feature_gate(&self, entry: &str) -> Result<Option<String>> {
        let malformed = || format!("--feature-gates has {entry:?}; write NAME=true or NAME=false");
        let (name, value) = entry.trim().trim_start_matches("kube:").split_once('=').with_context(malformed)?;
        let (name, value) = (name.trim(), value.trim().to_lowercase().parse().with_context(malformed)?);
        match self.feature_gates.get(name) {
            Some(supported) if *supported == Some(value) => Ok(None),
            Some(_) => bail!("the feature gate {name}={value} is not supported; take it out of --feature-gates"),
            None => Ok(Some(format!("the feature gate {name:?} has no effect here"))),
        }
    }
}
