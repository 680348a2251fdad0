//! `trimtab push` and `trimtab pull`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use trimtab_manager::{Access, Credentials, Registry};

use super::compiled::read_component;
use super::output::{say, write_atomically};

/// The arguments of `trimtab push`.
#[derive(clap::Args)]
pub struct Push {
    /// The component, or the name of a built-in plugin.
    file: PathBuf,
    #[command(flatten)]
    remote: Remote,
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

#[derive(clap::Args)]
struct Remote {
    /// REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@DIGEST.
    reference: String,
    /// Use HTTP instead of HTTPS.
    #[arg(long)]
    plain_http: bool,
    /// Further certificate authorities to trust, in PEM.
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The logins, as `docker login` or `oras login` stores them [default: config.json in $DOCKER_CONFIG or ~/.docker].
    #[arg(long, value_name = "FILE")]
    registry_config: Option<PathBuf>,
}

/// Uploads a component, and prints the reference that pins it.
pub async fn push(Push { file, remote }: Push) -> Result<()> {
    let (bytes, _) = read_component(&file)?;
    let title = file.with_extension("wasm").file_name().unwrap_or_default().to_string_lossy().into_owned();
    say(&remote.connect()?.upload(bytes.into_owned(), &title).await?);
    Ok(())
}

/// Downloads a component, and prints the reference that pins it.
pub async fn pull(Pull { remote, output }: Pull) -> Result<()> {
    let registry = remote.connect()?;
    let located = registry.locate().await?;
    let output = output.unwrap_or_else(|| format!("{}.wasm", registry.short_name()).into());
    write_atomically(&output, &registry.download(&located).await?, 0o644)?;
    say(&located.reference);
    Ok(())
}

impl Remote {
    fn connect(&self) -> Result<Registry> {
        let read = |file: &PathBuf| std::fs::read(file).with_context(|| format!("cannot read {}", file.display()));
        let docker = std::env::var_os("DOCKER_CONFIG")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".docker")));
        let usual = docker.map(|folder| folder.join("config.json")).filter(|file| file.exists());
        let credentials = match self.registry_config.as_ref().or(usual.as_ref()) {
            Some(file) => Credentials::parse(&read(file)?)
                .with_context(|| format!("{} is not a Docker configuration", file.display()))?,
            None => Credentials::default(),
        };
        let ca_bundle =
            self.ca_file.as_ref().map(read).transpose()?.map(|pem| String::from_utf8_lossy(&pem).into_owned());
        Registry::new(&self.reference, Access { credentials, ca_bundle, plain_http: self.plain_http })
    }
}
