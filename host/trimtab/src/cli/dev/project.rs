//! Keeps a project running in a cluster as it is edited.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use trimtab_sandbox::Sandbox;
use trimtab_yaml as yaml;

use trimtab_client::Client;
use trimtab_core::api::{Grant, Key, Kind};
use trimtab_manager::{Document, Origin, Spec, StateStore, defined_crds};

use super::saves::Saves;
use crate::cli::apply::{FieldManager, apply};
use crate::cli::build::build;
use crate::cli::compiled::CacheArgs;
use crate::cli::output::{say, write_atomically};
use crate::project::Project;

const MANAGER: FieldManager = FieldManager { name: "trimtab-dev", force: true };

/// A project and its last good build.
pub struct DevProject {
    pub project: Project,
    /// The last object of the manifests.
    pub sample: Option<(Kind, Key)>,
    config: Map<String, Value>,
    grant: Option<Grant>,
    sandbox: Sandbox,
    component: Vec<u8>,
    /// Those that the component defines.
    crds: Vec<Value>,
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
        let (component, manifest) = build(&project, &config, &sandbox).await?;
        let crds = defined_crds(&manifest);
        Ok(Self {
            project,
            sample: None,
            config,
            grant,
            sandbox,
            component,
            crds,
            sources,
            manifests,
            deployed_to: None,
        })
    }

    /// Applies the manifests, and puts the plugin into the folder of the host that is about to start.
    pub async fn deploy(&mut self, client: &Client, folder: &Path) -> Result<()> {
        self.apply(client).await?;
        let name = &self.project.name;
        let document =
            Document::new(name, Spec { config: self.config.clone(), grant: self.grant.clone(), ..Spec::default() });
        write_atomically(&folder.join(format!("{name}.json")), json!(document).to_string().as_bytes(), 0o600)?;
        self.deployed_to = Some(folder.to_owned());
        self.publish(folder)
    }

    /// Acts on what has been saved. A mistake in the project is reported, and changes nothing.
    pub async fn follow(&mut self, client: &Client) -> Result<()> {
        if self.manifests.poll()
            && let Err(error) = self.apply(client).await
        {
            eprintln!("error: {error:#}");
        }
        if self.sources.poll() {
            say(&format!("Rebuilding {}", self.project.name));
            match build(&self.project, &self.config, &self.sandbox).await {
                Ok((component, manifest)) => {
                    self.component = component;
                    if std::mem::replace(&mut self.crds, defined_crds(&manifest)) != self.crds
                        && let Err(error) = self.apply(client).await
                    {
                        eprintln!("error: {error:#}");
                    }
                    self.deployed_to.iter().try_for_each(|folder| self.publish(folder))?;
                }
                Err(error) => eprintln!("error: {error:#}\nThe previous version keeps running."),
            }
        }
        Ok(())
    }

    async fn apply(&mut self, client: &Client) -> Result<()> {
        for crd in &self.crds {
            apply(client, MANAGER, crd)
                .await
                .with_context(|| format!("cannot apply a CRD of {}", self.project.name))?;
        }
        for file in &self.project.manifests {
            for object in yaml::read(file, yaml::Limit::OBJECTS)? {
                let applied = apply(client, MANAGER, &object.into()).await;
                self.sample = Some(applied.with_context(|| format!("cannot apply {}", file.display()))?);
            }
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
