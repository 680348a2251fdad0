//! How much memory this process's cgroups have left. Past a limit, the kernel may end every process of a container.

use std::fs;
use std::path::Path;

/// One version's names.
struct Hierarchy {
    /// Also its folder under `/sys/fs/cgroup`. Version 2 has none.
    controller: &'static str,
    limit: &'static str,
    /// What the kernel cannot reclaim, in `memory.stat`. The total usage would count the page cache too.
    held: [&'static str; 2],
}

const HIERARCHIES: [Hierarchy; 2] = [
    Hierarchy { controller: "", limit: "memory.max", held: ["anon", "shmem"] },
    Hierarchy { controller: "memory", limit: "memory.limit_in_bytes", held: ["total_rss", "total_shmem"] },
];

/// The bytes that are free under the tightest limit, if there is one.
pub(crate) fn free_memory() -> Option<u64> {
    free_under(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").unwrap_or_default())
}

fn free_under(mounts: &Path, memberships: &str) -> Option<u64> {
    let groups = HIERARCHIES.iter().flat_map(|hierarchy| {
        let own = memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == hierarchy.controller).then_some(path)
        });
        // A container may be told its path on the node, and yet have its own cgroup mounted as the root.
        let ancestors = Path::new(own.unwrap_or_default().trim_start_matches('/')).ancestors();
        ancestors.filter_map(move |group| hierarchy.free(&mounts.join(hierarchy.controller).join(group)))
    });
    groups.min()
}

impl Hierarchy {
    fn free(&self, group: &Path) -> Option<u64> {
        // No limit reads as `max`.
        let limit: u64 = fs::read_to_string(group.join(self.limit)).ok()?.trim().parse().ok()?;
        let statistics = fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
        let held =
            statistics.lines().filter_map(|line| line.split_once(' ')).filter(|(name, _)| self.held.contains(name));
        Some(held.filter_map(|(_, bytes)| bytes.parse().ok()).fold(limit, u64::saturating_sub))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free(memberships: &str, files: &[(&str, &str)]) -> Option<u64> {
        let mounts = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = mounts.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        free_under(mounts.path(), memberships)
    }

    #[test]
    fn the_tightest_limit_counts_less_what_cannot_be_reclaimed() {
        let statistics = ("memory.stat", "anon 100\nfile 800\nshmem 20\nanon_thp 50\n");
        assert_eq!(free("0::/\n", &[("memory.max", "1000\n"), statistics]), Some(880));
        assert_eq!(free("0::/\n", &[("memory.max", "110\n"), statistics]), Some(0));
        assert_eq!(free("0::/\n", &[("memory.max", "max\n"), statistics]), None);
        assert_eq!(free("", &[]), None);

        let nested = [("a/memory.max", "700\n"), ("a/b/memory.max", "900\n"), ("other/memory.max", "1\n")];
        assert_eq!(free("0::/a/b\n", &nested), Some(700));
        let first = [("memory/memory.limit_in_bytes", "1000\n"), ("memory/memory.stat", "rss 5\ntotal_rss 300\n")];
        assert_eq!(free("5:cpu:/x\n4:memory:/kubepods/pod/container\n0::/\n", &first), Some(700));
    }
}
