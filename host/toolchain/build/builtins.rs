//! Turns each `plugins/builtin/NAME/builtin.toml` into the constants of `src/builtins.rs`, which explains the keys.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

const FOLDER: &str = "../../plugins/builtin";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Builtin {
    upstream: String,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    opt_in: bool,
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
    let read =
        |name: &String| builtin(name).with_context(|| format!("cannot read plugins/builtin/{name}/builtin.toml"));
    let builtins = names.iter().map(read).collect::<Result<Vec<_>>>()?;
    fs::write(out.join("builtins.rs"), format!("&[{}]", builtins.join(",\n")))?;
    Ok(fs::write(out.join("builtin_names.rs"), format!("&{:?}", Vec::from_iter(names)))?)
}

fn builtin(name: &str) -> Result<String> {
    let file = format!("{FOLDER}/{name}/builtin.toml");
    println!("cargo::rerun-if-changed={file}");
    let Builtin { upstream, aliases, opt_in, limits, flags } = toml::from_str(&fs::read_to_string(file)?)?;
    let limits = Vec::from_iter(limits);
    let flags = flags.into_iter().map(flag).collect::<Result<Vec<_>>>()?.join(", ");
    Ok(format!(
        "BuiltinDeclaration {{ name: {name:?}, upstream: {upstream:?}, aliases: &{aliases:?}, opt_in: {opt_in}, \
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
    };
    let sets = match sets.split_once('.') {
        Some(("limits", member)) => format!("Limits({member:?})"),
        Some(("config", member)) if !member.contains('.') => format!("Config({member:?})"),
        _ => bail!("--{name} sets {sets:?}; write limits.MEMBER or config.MEMBER"),
    };
    Ok(format!(
        "Flag {{ name: {name:?}, aliases: &{aliases:?}, help: {help:?}, r#type: FlagType::{type}, sets: SpecField::{sets} }}"
    ))
}
