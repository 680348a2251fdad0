//! A plugin's project folder, as its `trimtab.yaml` describes it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;
use trimtab_core::api::validate_label;
use trimtab_manager::API_VERSION;
use trimtab_toolchain::{Language, World};
use trimtab_yaml as yaml;
use trimtab_yaml::{Limit, Node};

use crate::case::is_crd;

/// The file that makes a folder a project.
pub const FILE: &str = "trimtab.yaml";

/// A plugin's sources and what goes with them. Paths start with `dir`.
pub struct Project {
    pub dir: PathBuf,
    pub name: String,
    pub language: Language,
    pub world: World,
    /// The folder of its cases.
    pub cases: PathBuf,
    /// What `trimtab dev` applies, in order.
    pub manifests: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Description {
    api_version: String,
    kind: String,
    name: String,
    language: String,
    world: Option<String>,
    cases: Option<PathBuf>,
    manifests: Option<Vec<PathBuf>>,
}

impl Project {
    /// Reads the project in this folder.
    pub fn open(dir: &Path) -> Result<Self> {
        let file = dir.join(FILE);
        ensure!(
            file.exists(),
            "{} has no {FILE}; name a project's folder, or start one with `trimtab new`",
            dir.display()
        );
        let describe = |mut documents: Vec<Node>| {
            let description = documents.pop().filter(|_| documents.is_empty()).context("it must hold one document")?;
            let Description { api_version, kind, name, language, world, cases, manifests } =
                description.into_typed()?;
            ensure!(
                api_version == API_VERSION && kind == "Project",
                "it must have apiVersion {API_VERSION} and kind Project"
            );
            validate_label("name", &name)?;
            let usual = || {
                ["crd.yaml", "sample.yaml"]
                    .map(|file| dir.join(file))
                    .into_iter()
                    .filter(|file| file.exists())
                    .collect()
            };
            Ok(Self {
                dir: dir.to_owned(),
                name,
                language: language.parse().map_err(|error| anyhow!("{error}"))?,
                world: world.map_or(Ok(World::default()), |world| world.parse())?,
                cases: dir.join(cases.unwrap_or_else(|| "cases".into())),
                manifests: manifests.map_or_else(usual, |files| files.iter().map(|file| dir.join(file)).collect()),
            })
        };
        describe(yaml::read(&file, Limit::DOCUMENT)?).with_context(|| format!("cannot use {}", file.display()))
    }

    /// The CRDs among its manifests.
    pub fn crds(&self) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for file in &self.manifests {
            objects.extend(yaml::read(file, Limit::OBJECTS)?.into_iter().map(Value::from).filter(is_crd));
        }
        Ok(objects)
    }

    /// Where `trimtab build` leaves the component.
    pub fn component(&self) -> PathBuf {
        self.dir.join(format!("{}.wasm", self.name))
    }
}
