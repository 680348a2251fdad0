//! `trimtab push` and `trimtab pull`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use trimtab_manager::{Access, Credentials, Registry};
use trimtab_yaml as yaml;

use super::compiled::read_component;
use super::output::{say, write_atomically};
use crate::case::is_crd;
use crate::project::{self, Project};

/// The arguments of `trimtab push`.
#[derive(clap::Args)]
pub struct Push {
    /// The component, or the name of a built-in plugin.
    file: PathBuf,
    #[command(flatten)]
    remote: Remote,
    /// A file of CRDs for `trimtab install`; may be repeated [default: those of the project that built FILE].
    #[arg(long, value_name = "FILE")]
    crds: Vec<PathBuf>,
}

/// The arguments of `trimtab pull`.
#[derive(clap::Args)]
pub struct Pull {
    #[command(flatten)]
    remote: Remote,
    /// Where to write the component [default: the repository's last part, with .wasm].
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// An artifact, and how to reach its registry.
#[derive(clap::Args)]
pub struct Remote {
    /// REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@DIGEST.
    pub reference: String,
    /// Use HTTP instead of HTTPS.
    #[arg(long)]
    pub plain_http: bool,
    /// Further certificate authorities to trust, in PEM.
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The logins, as `docker login` or `oras login` stores them [default: config.json in $DOCKER_CONFIG or ~/.docker].
    #[arg(long, value_name = "FILE")]
    registry_config: Option<PathBuf>,
}

/// Uploads a component, and prints the reference that pins it.
pub async fn push(Push { file, remote, crds }: Push) -> Result<()> {
    let (bytes, _) = read_component(&file)?;
    let title = file.with_extension("wasm").file_name().unwrap_or_default().to_string_lossy().into_owned();
    let crds = Some(crds_for(&file, &crds)?).filter(|crds| !crds.is_empty()).map(|crds| yaml::write(&crds));
    say(&remote.connect().await?.upload(bytes.into_owned(), &title, crds.transpose()?).await?);
    Ok(())
}

fn crds_for(component: &Path, files: &[PathBuf]) -> Result<Vec<Value>> {
    let (dir, mut crds) = (component.with_file_name(""), Vec::new());
    if files.is_empty() && dir.join(project::FILE).exists() {
        let project = Project::open(&dir)?;
        return if project.component() == component { project.crds() } else { Ok(crds) };
    }
    for file in files {
        let objects: Vec<_> = yaml::read(file, yaml::Limit::OBJECTS)?.into_iter().map(Value::from).collect();
        ensure!(objects.iter().all(is_crd), "{} holds something other than CRDs; move that out", file.display());
        crds.extend(objects);
    }
    Ok(crds)
}

/// Downloads a component, and prints the reference that pins it.
pub async fn pull(Pull { remote, output }: Pull) -> Result<()> {
    let registry = remote.connect().await?;
    let located = registry.locate().await?;
    let output = output.unwrap_or_else(|| format!("{}.wasm", registry.short_name()).into());
    write_atomically(&output, &registry.download(&located).await?, 0o644)?;
    say(&located.reference);
    Ok(())
}

impl Remote {
    /// The text of `--ca-file`.
    pub fn ca_bundle(&self) -> Result<Option<String>> {
        let read =
            |file: &PathBuf| std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
        self.ca_file.as_ref().map(read).transpose()
    }

    /// A client for the reference.
    pub async fn connect(&self) -> Result<Registry> {
        self.connect_to(&self.reference).await
    }

    /// A client for another reference in the same repository.
    pub async fn connect_to(&self, reference: &str) -> Result<Registry> {
        let docker = std::env::var_os("DOCKER_CONFIG")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".docker")));
        let usual = docker.map(|folder| folder.join("config.json")).filter(|file| file.exists());
        let credentials = match self.registry_config.as_ref().or(usual.as_ref()) {
            Some(file) => Credentials::read(file, reference).await?,
            None => Credentials::default(),
        };
        Registry::new(reference, Access { credentials, ca_bundle: self.ca_bundle()?, plain_http: self.plain_http })
    }
}
