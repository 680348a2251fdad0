//! `trimtab crd`: the CRD of Plugin objects, or those that a plugin defines.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use trimtab_core::api::Limits;
use trimtab_manager::{crd, defined_crds, describe};
use trimtab_yaml as yaml;

use super::compiled::{CacheArgs, read_component};
use super::output::say;
use super::parse::parse_config;

/// The arguments of `trimtab crd`.
#[derive(clap::Args)]
pub struct Args {
    /// A component. Without one, the CRD of Plugin objects is printed.
    file: Option<PathBuf>,
    /// Its configuration, as YAML or JSON text, if it needs one.
    #[arg(long, value_name = "TEXT", value_parser = parse_config, requires = "file")]
    config: Option<Map<String, Value>>,
    #[command(flatten)]
    cache: CacheArgs,
}

/// Prints them.
pub async fn run(Args { file, config, cache }: Args) -> Result<()> {
    let mut crds = vec![crd()];
    if let Some(file) = file {
        let (bytes, _) = read_component(&file)?;
        let described = async {
            describe(&cache.sandbox()?.load(&bytes).await?, &config.unwrap_or_default(), &Limits::default()).await
        };
        crds = defined_crds(&described.await.with_context(|| format!("cannot load {}", file.display()))?);
        ensure!(
            !crds.is_empty(),
            "{} defines no custom resource; add one to its manifest with `defines`",
            file.display()
        );
    }
    say(yaml::write(&crds)?.trim_end());
    Ok(())
}
