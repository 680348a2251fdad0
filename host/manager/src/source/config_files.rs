//! The files that the host offers as configuration values.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use trimtab_client::read_at_most;
use trimtab_core::text::one_line;

const POLL: Duration = Duration::from_secs(1);
const MAX_BYTES: u64 = 256 << 10;

/// What a name in a spec's `configFrom` stands for. A spec cannot name a path, or it could read the host's keys.
#[derive(Clone, Debug, PartialEq)]
pub enum ConfigFile {
    /// What this file holds now.
    Path(PathBuf),
    /// This text.
    Text(String),
}

/// All of them, by name.
#[derive(Debug, Default)]
pub struct ConfigFiles(BTreeMap<String, ConfigFile>);

impl ConfigFiles {
    /// Fails unless every file can be used now.
    pub fn new(files: BTreeMap<String, ConfigFile>) -> Result<Self> {
        let files = Self(files);
        files.0.keys().try_for_each(|name| files.read(name).map(drop)).map(|()| files)
    }

    /// The members that a spec's `configFrom` adds to its configuration.
    pub(crate) fn values(&self, members: &BTreeMap<String, String>) -> Result<Map<String, Value>> {
        members.iter().map(|(member, name)| Ok((member.clone(), self.read(name)?.into()))).collect()
    }

    /// Calls `changed` whenever those values have. Never returns.
    pub(crate) async fn follow(&self, members: &BTreeMap<String, String>, changed: impl Fn()) {
        if members.is_empty() {
            return std::future::pending().await;
        }
        let mut known = self.values(members).ok();
        loop {
            tokio::time::sleep(POLL).await;
            let now = self.values(members).ok();
            if std::mem::replace(&mut known, now) != known {
                changed();
            }
        }
    }

    fn read(&self, name: &str) -> Result<String> {
        let missing = || format!("the host has no file named {0}; pass --config-file={0}=FILE", one_line(name));
        match self.0.get(name).with_context(missing)? {
            ConfigFile::Text(text) => Ok(text.clone()),
            ConfigFile::Path(path) => read(path).with_context(|| format!("cannot use {}", path.display())),
        }
    }
}

fn read(path: &Path) -> Result<String> {
    let text = String::from_utf8(read_at_most(path, MAX_BYTES)?).context("it is not text in UTF-8")?;
    // A file that is rewritten in place is empty for a moment.
    ensure!(!text.is_empty(), "it is empty");
    ensure!(!text.contains("PRIVATE KEY-----"), "it holds a private key, which no plugin may see; move that out");
    Ok(text)
}
