//! Keeps a project running in the local cluster as it is edited.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use trimtab_local::{ADMIN, Cluster};
use trimtab_sandbox::Sandbox;

use super::manifests;
use trimtab_client::{Client, Login};
use trimtab_core::api::{Grant, Key, Kind};
use trimtab_manager::{Document, Origin, Spec, StateStore};

use super::saves::Saves;
use crate::cli::build::build;
use crate::cli::compiled::CacheArgs;
use crate::cli::output::{say, write_atomically};
use crate::project::Project;

/// A project and its last good build.
pub struct DevProject {
    pub project: Project,
    /// The last object of the manifests.
    pub sample: Option<(Kind, Key)>,
    config: Map<String, Value>,
    grant: Option<Grant>,
    sandbox: Sandbox,
    component: Vec<u8>,
    sources: Saves,
    manifests: Saves,
    /// The host's plugin folder, once there is a host.
    deployed_to: Option<PathBuf>,
}

impl DevProject {
    /// Opens the project and builds it.
    pub async fn open(dir: &Path, config: Map<String, Value>, grant: Option<Grant>) -> Result<Self> {
        let project = Project::open(dir)?;
        let not_source = project.manifests.iter().chain([&project.cases]).cloned().collect();
        let sources = Saves::watch(vec![project.dir.clone()], not_source);
        let manifests = Saves::watch(project.manifests.clone(), Vec::new());
        let sandbox = CacheArgs::default().sandbox()?;
        let component = build(&project, &config, &sandbox).await?;
        Ok(Self { project, sample: None, config, grant, sandbox, component, sources, manifests, deployed_to: None })
    }

    /// Applies the manifests, and fills a plugin folder for the host that is about to start. Returns that folder.
    pub async fn deploy(&mut self, cluster: &Cluster) -> Result<&Path> {
        self.apply(cluster).await?;
        let (name, folder) = (&self.project.name, cluster.dir().join("plugins"));
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let document =
            Document::new(name, Spec { config: self.config.clone(), grant: self.grant.clone(), ..Spec::default() });
        write_atomically(&folder.join(format!("{name}.json")), json!(document).to_string().as_bytes(), 0o600)?;
        self.publish(&folder)?;
        Ok(self.deployed_to.insert(folder))
    }

    /// Acts on what has been saved. A mistake in the project is reported, and changes nothing.
    pub async fn follow(&mut self, cluster: &Cluster) -> Result<()> {
        if self.manifests.poll()
            && let Err(error) = self.apply(cluster).await
        {
            eprintln!("error: {error:#}");
        }
        if self.sources.poll() {
            say(&format!("Rebuilding {}", self.project.name));
            match build(&self.project, &self.config, &self.sandbox).await {
                Ok(component) => {
                    self.component = component;
                    self.deployed_to.iter().try_for_each(|folder| self.publish(folder))?;
                }
                Err(error) => eprintln!("error: {error:#}\nThe previous version keeps running."),
            }
        }
        Ok(())
    }

    async fn apply(&mut self, cluster: &Cluster) -> Result<()> {
        let client = Client::new(Login::load(Some(cluster.kubeconfig(ADMIN)?), None).await?)?;
        for file in &self.project.manifests {
            self.sample = manifests::apply(&client, file).await?.or(self.sample.take());
            say(&format!("Applied {}", file.display()));
        }
        Ok(())
    }

    fn publish(&self, folder: &Path) -> Result<()> {
        write_atomically(&folder.join(format!("{}.wasm", self.project.name)), &self.component, 0o600)
    }
}

impl Drop for DevProject {
    /// No later host has the same folder, so what this one kept for rollbacks would only fill the cache.
    fn drop(&mut self) {
        if let Some(folder) = self.deployed_to.take() {
            StateStore::new(CacheArgs::default().state_dir().as_deref(), &self.project.name, &Origin::Folder(folder))
                .remove();
        }
    }
}
