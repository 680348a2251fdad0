//! Turns each `plugins/builtin/NAME/builtin.toml` into the constants of `src/builtins.rs`, which explains the keys.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

const FOLDER: &str = "../../plugins/builtin";

/// The file of a component that several plugins share.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shared {
    plugins: BTreeMap<String, Builtin>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Builtin {
    upstream: String,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    opt_in: bool,
    #[serde(default)]
    needs: Vec<String>,
    #[serde(default)]
    config_from: BTreeMap<String, String>,
    #[serde(default)]
    limits: BTreeMap<String, i64>,
    #[serde(default)]
    flags: Vec<Flag>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Flag {
    name: String,
    #[serde(default)]
    aliases: Vec<String>,
    help: String,
    r#type: FlagType,
    sets: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum FlagType {
    Integer { min: i64, max: i64 },
    Threshold,
    Duration,
    Number,
    Text,
    Boolean,
    File,
}

pub fn generate(out: &Path) -> Result<()> {
    // A new plugin changes the lock file. Watching the folder would rebuild this crate at each edit of a plugin.
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(FOLDER).context("cannot read plugins/builtin")? {
        let entry = entry?;
        if entry.path().join("Cargo.toml").exists() {
            names.insert(entry.file_name().to_string_lossy().into_owned());
        }
    }
    let mut builtins = BTreeMap::new();
    for component in &names {
        let context = || format!("cannot read plugins/builtin/{component}/builtin.toml");
        for (name, builtin) in read(component).with_context(context)? {
            builtins.insert(name.clone(), declaration(&name, component, builtin).with_context(context)?);
        }
    }
    let (plugins, declarations): (Vec<_>, Vec<_>) = builtins.into_iter().unzip();
    fs::write(out.join("builtins.rs"), format!("&[{}]", declarations.join(",\n")))?;
    fs::write(out.join("builtin_names.rs"), format!("&{plugins:?}"))?;
    Ok(fs::write(out.join("builtin_components.rs"), format!("&{:?}", Vec::from_iter(names)))?)
}

fn read(component: &str) -> Result<BTreeMap<String, Builtin>> {
    let file = format!("{FOLDER}/{component}/builtin.toml");
    println!("cargo::rerun-if-changed={file}");
    let text = fs::read_to_string(file)?;
    if toml::from_str::<toml::Table>(&text)?.contains_key("plugins") {
        return Ok(toml::from_str::<Shared>(&text)?.plugins);
    }
    Ok(BTreeMap::from([(component.to_owned(), toml::from_str(&text)?)]))
}

fn declaration(name: &str, component: &str, builtin: Builtin) -> Result<String> {
    let Builtin { upstream, aliases, opt_in, needs, config_from, limits, flags } = builtin;
    let config_from = Vec::from_iter(config_from);
    let limits = Vec::from_iter(limits);
    let flags = flags.into_iter().map(flag).collect::<Result<Vec<_>>>()?.join(", ");
    Ok(format!(
        "BuiltinDeclaration {{ name: {name:?}, component: {component:?}, upstream: {upstream:?}, \
         aliases: &{aliases:?}, opt_in: {opt_in}, needs: &{needs:?}, config_from: &{config_from:?}, \
         limits: &{limits:?}, flags: &[{flags}] }}"
    ))
}

fn flag(Flag { name, aliases, help, r#type, sets }: Flag) -> Result<String> {
    let r#type = match r#type {
        FlagType::Integer { min, max } => format!("Integer {{ min: {min}, max: {max} }}"),
        FlagType::Threshold => "Threshold".to_owned(),
        FlagType::Duration => "Duration".to_owned(),
        FlagType::Number => "Number".to_owned(),
        FlagType::Text => "Text".to_owned(),
        FlagType::Boolean => "Boolean".to_owned(),
        FlagType::File => "File".to_owned(),
    };
    let sets = match sets.split_once('.') {
        Some(("limits", member)) => format!("Limits({member:?})"),
        Some(("config", member)) if !member.contains('.') => format!("Config({member:?})"),
        Some(("configFrom", member)) => format!("ConfigFrom({member:?})"),
        Some(("key", key)) => format!("Key({key:?})"),
        Some(("certificate", key)) => format!("Certificate({key:?})"),
        _ => bail!("--{name} sets {sets:?}; SpecField in host/toolchain/src/builtins.rs lists what it may set"),
    };
    Ok(format!(
        "Flag {{ name: {name:?}, aliases: &{aliases:?}, help: {help:?}, r#type: FlagType::{type}, sets: SpecField::{sets} }}"
    ))
}
