//! Plugins in a folder: `NAME.wasm`, with its document in `NAME.yaml`.
//!
//! The folder is polled, and links are followed: that sees renames, network file systems and the
//! link swap of a mounted ConfigMap alike.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tracing::warn;
use trimtab_client::LogDedup;
use trimtab_core::text::one_line;
use trimtab_yaml as yaml;

use super::definition::{Definition, Origin};
use super::publisher::Publisher;
use crate::spec::{Document, Spec, SpecError};

const POLL: Duration = Duration::from_millis(100);
/// A file that is gone for less than this is taken to be in the middle of being replaced.
const ABSENCE: Duration = Duration::from_secs(1);

/// Each file's name, and a hash of its identity, size and times.
type FolderStamps = BTreeMap<String, u64>;

/// A folder of plugins.
pub struct Folder {
    path: PathBuf,
    trusted: bool,
    /// The components without a document that have been reported.
    reported: BTreeSet<String>,
}

impl Folder {
    /// Fails at once if the folder cannot be read.
    pub fn open(path: &Path, trusted: bool) -> Result<Self> {
        let path = list(path).and_then(|_| std::path::absolute(path));
        let path = path.context("cannot read the folder that --plugin-dir names")?;
        Ok(Self { path, trusted, reported: BTreeSet::new() })
    }

    /// Publishes the folder's plugins whenever its files have changed and come to rest.
    pub async fn follow(mut self, mut publisher: Publisher) {
        let failures = LogDedup::default();
        let (mut previous, mut published) = (FolderStamps::new(), None);
        let mut at_rest = FolderStamps::new();
        let mut last_seen: BTreeMap<String, Instant> = BTreeMap::new();
        loop {
            match tokio::task::block_in_place(|| list(&self.path)) {
                Ok(listing) => {
                    for (file, stamp) in &listing {
                        last_seen.insert(file.clone(), Instant::now());
                        if published.is_none() || previous.get(file) == Some(stamp) {
                            at_rest.insert(file.clone(), *stamp);
                        }
                    }
                    last_seen.retain(|_, seen| seen.elapsed() < ABSENCE);
                    at_rest.retain(|file, _| last_seen.contains_key(file));
                    // Documents are read now, so none of them may be half-written or between renames.
                    let is_at_rest = at_rest
                        .iter()
                        .all(|(file, stamp)| yaml::stem(file).is_none() || listing.get(file) == Some(stamp));
                    if is_at_rest && published.as_ref() != Some(&at_rest) {
                        publisher.publish(tokio::task::block_in_place(|| self.definitions(&at_rest)));
                        published = Some(at_rest.clone());
                    }
                    previous = listing;
                }
                Err(error) => failures
                    .warn(&format!("cannot read {}: {error}; its plugins stay as they are", self.path.display())),
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn definitions(&mut self, files: &FolderStamps) -> BTreeMap<String, Definition> {
        let mut specs: BTreeMap<&str, (&str, Result<Spec, SpecError>)> = BTreeMap::new();
        for (name, file) in files.keys().filter_map(|file| Some((yaml::stem(file)?, file))) {
            let spec = match specs.get(name) {
                Some((other, _)) => Err(SpecError::TwoFiles((*other).to_owned(), file.clone())),
                None => Document::read(&self.path.join(file), name),
            };
            specs.insert(name, (file, spec));
        }
        let valid = specs.values().filter_map(|(_, spec)| spec.as_ref().ok());
        let claimed: BTreeSet<_> = valid.flat_map(Spec::sources).filter_map(|source| source.file.clone()).collect();
        self.reported.retain(|file| files.contains_key(file));
        for (name, file) in files.keys().filter_map(|file| Some((file.strip_suffix(".wasm")?, file))) {
            if specs.contains_key(name) || claimed.contains(file) {
                continue;
            }
            if self.trusted {
                specs.insert(name, ("", Ok(Spec::default())));
            } else if self.reported.insert(file.clone()) {
                let (file, name) = (one_line(file), one_line(name));
                warn!(
                    "{file} is not run, because it has no document; make one with `trimtab inspect {file} --document > {name}.yaml`, and review its grant"
                );
            }
        }

        let define = |(name, (document, mut spec)): (&str, (&str, Result<Spec, SpecError>))| {
            let mut revision = DefaultHasher::new();
            files.get(document).hash(&mut revision);
            if let Ok(spec) = &mut spec {
                if spec.source.places() == 0 {
                    spec.source.file = Some(format!("{name}.wasm"));
                }
                spec.sources().flat_map(|source| &source.file).for_each(|file| files.get(file).hash(&mut revision));
            }
            let (origin, revision) = (Origin::Folder(self.path.clone()), revision.finish() as i64);
            (
                name.to_owned(),
                Definition { origin, spec, revision, trusted: self.trusted, stored_status: Default::default() },
            )
        };
        specs.into_iter().map(define).collect()
    }
}

fn list(folder: &Path) -> io::Result<FolderStamps> {
    let mut listing = FolderStamps::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // Hidden names are editors' and the kubelet's.
        let Some(file) = std::fs::metadata(entry.path()).ok().filter(|file| file.is_file() && !name.starts_with('.'))
        else {
            continue;
        };
        let mut stamp = DefaultHasher::new();
        (file.dev(), file.ino(), file.size(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
            .hash(&mut stamp);
        listing.insert(name, stamp.finish());
    }
    Ok(listing)
}
