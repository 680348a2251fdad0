//! `trimtab build`: from a project's source to a component that a host will take.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use trimtab_core::api::{Grant, Limits, Manifest};
use trimtab_core::reconcile::ResolvedPlugin;
use trimtab_manager::describe;
use trimtab_sandbox::Sandbox;

use super::compiled::CacheArgs;
use super::output::{say, write_atomically};
use super::parse::parse_config;
use crate::project::Project;

/// The arguments of `trimtab build`.
#[derive(clap::Args)]
pub struct Args {
    /// The project's folder.
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The configuration to check it with, as YAML or JSON text, if it needs one.
    #[arg(long, value_name = "TEXT", value_parser = parse_config)]
    config: Option<Map<String, Value>>,
    #[command(flatten)]
    cache: CacheArgs,
}

/// Builds the project in a folder.
pub async fn run(args: Args) -> Result<()> {
    let project = Project::open(&args.dir)?;
    build(&project, &args.config.unwrap_or_default(), &args.cache.sandbox()?).await.map(drop)
}

/// Builds and checks a project's component. Only one that passes replaces the project's file, and is returned
/// with its manifest.
pub(super) async fn build(
    project: &Project,
    config: &Map<String, Value>,
    sandbox: &Sandbox,
) -> Result<(Vec<u8>, Manifest)> {
    let (language, world, dir, name) = (project.language, project.world, project.dir.clone(), project.name.clone());
    let bytes = tokio::task::spawn_blocking(move || language.build(&dir, &name, world)).await??;

    eprintln!("Compiling it to machine code, and checking its manifest");
    let checked = async {
        let component = sandbox.load(&bytes).await?;
        let manifest = describe(&component, config, &Limits::default()).await?;
        let grant = Grant::asked_by(&manifest);
        let plugin = ResolvedPlugin::new(&project.name, manifest, grant, String::new(), Limits::default())?;
        anyhow::Ok((component, plugin.manifest))
    };
    let (component, manifest) =
        checked.await.with_context(|| format!("{} compiles, but a host would not load it", project.name))?;

    let file = project.component();
    write_atomically(&file, &bytes, 0o644)?;
    say(&format!("Built {} ({} KiB, {})", file.display(), bytes.len().div_ceil(1024), component.digest()));
    Ok((bytes, manifest))
}
