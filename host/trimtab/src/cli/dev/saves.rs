//! Notices when files are saved.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What builds and editors write.
const SCRATCH_NAMES: [&str; 3] = ["target", "node_modules", "__pycache__"];
const SCRATCH_ENDINGS: [&str; 4] = [".wasm", "~", ".swp", "#"];

/// Files and folders, compared by content: a build that rewrites a file as it was must not start the next build.
pub struct Saves {
    roots: Vec<PathBuf>,
    except: Vec<PathBuf>,
    /// As last polled, and as last reported.
    latest: SourceFiles,
    reported: SourceFiles,
}

type SourceFiles = BTreeMap<PathBuf, Version>;

#[derive(Clone, Copy, PartialEq)]
struct Version {
    stamp: (u64, u64, i64, i64),
    content: u64,
}

impl Saves {
    /// Watches all that is under `roots` and not under `except`, following links, from how it is now.
    pub fn watch(roots: Vec<PathBuf>, except: Vec<PathBuf>) -> Self {
        let mut saves = Self { roots, except, latest: SourceFiles::new(), reported: SourceFiles::new() };
        saves.latest = saves.list();
        saves.reported = saves.latest.clone();
        saves
    }

    /// Whether something has changed since this last said so, and has been at rest since the previous call.
    pub fn poll(&mut self) -> bool {
        let listing = self.list();
        let at_rest = listing == self.latest;
        self.latest = listing;
        let changed = at_rest && !contents(&self.latest).eq(contents(&self.reported));
        if changed {
            self.reported = self.latest.clone();
        }
        changed
    }

    fn list(&self) -> SourceFiles {
        let except: BTreeSet<_> = self.except.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let (mut listing, mut visited, mut pending) = (SourceFiles::new(), except, self.roots.clone());
        while let Some(path) = pending.pop() {
            let Ok((path, file)) = path.canonicalize().and_then(|path| path.metadata().map(|file| (path, file))) else {
                continue;
            };
            if !visited.insert(path.clone()) {
                continue;
            }
            if file.is_file() {
                let stamp = (file.ino(), file.size(), file.ctime(), file.ctime_nsec());
                let known = self.latest.get(&path).filter(|known| known.stamp == stamp).copied();
                let version = known.unwrap_or_else(|| Version { stamp, content: hash(&path) });
                listing.insert(path, version);
            } else if let Ok(entries) = fs::read_dir(&path) {
                let entries = entries.flatten().filter(|entry| !is_scratch(&entry.file_name().to_string_lossy()));
                pending.extend(entries.map(|entry| entry.path()));
            }
        }
        listing
    }
}

fn contents(listing: &SourceFiles) -> impl Iterator<Item = (&PathBuf, u64)> {
    listing.iter().map(|(path, version)| (path, version.content))
}

fn hash(file: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    fs::read(file).ok().hash(&mut hasher);
    hasher.finish()
}

fn is_scratch(name: &str) -> bool {
    name.starts_with('.') || SCRATCH_NAMES.contains(&name) || SCRATCH_ENDINGS.iter().any(|end| name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_content_in_a_source_counts_and_only_once_it_is_at_rest() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name| dir.path().join(name);
        for folder in ["target", "cases"] {
            fs::create_dir(path(folder)).unwrap();
        }
        std::os::unix::fs::symlink(".", path("loop")).unwrap();
        fs::write(path("app.py"), "one").unwrap();
        let mut saves = Saves::watch(vec![dir.path().to_owned()], vec![path("cases")]);
        let mut polls = || [saves.poll(), saves.poll(), saves.poll()];

        for file in ["app.py", "app.wasm", ".app.py.swp", "target/out", "cases/new.yaml"] {
            fs::write(path(file), "one").unwrap();
        }
        assert_eq!(polls(), [false; 3]);
        fs::write(path("app.py"), "three").unwrap();
        assert_eq!(polls(), [false, true, false]);
        fs::remove_file(path("app.py")).unwrap();
        assert_eq!(polls(), [false, true, false]);
    }
}
