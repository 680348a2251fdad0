//! What the host keeps on disk so that a rollback outlasts a restart: a plugin's history, and
//! copies of its components, since a new file usually replaces the old one.

use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::catalog::Origin;
use crate::signatures::Proof;
use crate::spec::History;

const RECORD: &str = "history.json";
const PROOF: &str = ".proof";
const FORMAT: u32 = 1;

/// One plugin's folder. Without one, or if it cannot be written, nothing is kept.
#[derive(Clone)]
pub struct StateStore(Option<PathBuf>);

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    #[serde(flatten)]
    history: History,
}

impl StateStore {
    /// The folder of this plugin, inside the host's.
    pub fn new(state_dir: Option<&Path>, name: &str, origin: &Origin) -> Self {
        let identity = match origin {
            Origin::Flag => return Self(None),
            Origin::Folder(folder) => format!("{}/{name}", folder.display()),
            Origin::Object(uid) => uid.clone(),
        };
        Self(state_dir.map(|dir| dir.join(file_name(&trimtab_sandbox::digest(identity.as_bytes())))))
    }

    pub(crate) fn history(&self) -> Option<History> {
        let record: Record = serde_json::from_slice(&fs::read(self.0.as_ref()?.join(RECORD)).ok()?).ok()?;
        (record.version == FORMAT).then_some(record.history)
    }

    pub(crate) fn save_history(&self, history: &History) {
        let record = Record { version: FORMAT, history: history.clone() };
        self.write(RECORD, serde_json::json!(record).to_string().as_bytes());
    }

    /// The copy with this digest, if it is whole.
    pub(crate) fn component(&self, digest: &str) -> Option<Vec<u8>> {
        fs::read(self.0.as_ref()?.join(file_name(digest))).ok().filter(|bytes| trimtab_sandbox::digest(bytes) == digest)
    }

    pub(crate) fn save_component(&self, digest: &str, bytes: &[u8]) {
        self.write(&file_name(digest), bytes);
    }

    /// The signatures that this component was last accepted with. They are verified anew on every use.
    pub(crate) fn proof(&self, digest: &str) -> Option<Proof> {
        serde_json::from_slice(&fs::read(self.0.as_ref()?.join(file_name(digest) + PROOF)).ok()?).ok()
    }

    pub(crate) fn save_proof(&self, digest: &str, proof: &Proof) {
        self.write(&(file_name(digest) + PROOF), serde_json::json!(proof).to_string().as_bytes());
    }

    /// Deletes the copies of all other components.
    pub(crate) fn retain<'a>(&self, digests: impl Iterator<Item = &'a str>) {
        let keep: Vec<_> = digests.map(file_name).collect();
        for entry in self.0.iter().flat_map(fs::read_dir).flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("sha256-") && !keep.iter().any(|kept| kept == name.trim_end_matches(PROOF)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Deletes all that is kept of it.
    pub fn remove(&self) {
        let _ = self.0.as_ref().map(fs::remove_dir_all);
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let Some(folder) = &self.0 else { return };
        let write = || -> io::Result<()> {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(bytes)?;
            Ok(file.persist(folder.join(name)).map(drop)?)
        };
        if let Err(error) = write() {
            debug!("cannot keep {name} for a rollback after a restart: {error}");
        }
    }
}

fn file_name(digest: &str) -> String {
    digest.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
