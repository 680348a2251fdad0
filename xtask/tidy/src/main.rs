//! `tidy WORKSPACE` fails if the host's modules import each other in a cycle, or against their direction.
//!
//! `cargo xtask tidy` runs it. It is a program of its own, so that no other task waits for its dependencies.

mod cycles;
mod direction;
mod imports;
mod modules;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::MetadataCommand;

use crate::modules::Crate;

fn main() -> Result<()> {
    let workspace = PathBuf::from(env::args_os().nth(1).context("run `cargo xtask tidy`, which passes the workspace")?);
    // Paths in messages are then relative to it.
    env::set_current_dir(&workspace).with_context(|| format!("cannot enter {}", workspace.display()))?;
    let root = fs::canonicalize(".")?;
    let metadata = MetadataCommand::new().no_deps().exec().context("cannot read the workspace's manifests")?;
    let host: Vec<_> = metadata.packages.iter().filter(|it| it.manifest_path.starts_with(root.join("host"))).collect();
    ensure!(!host.is_empty(), "{} has no crate under host/", root.display());

    let (mut violations, mut count) = (Vec::new(), 0);
    for package in &host {
        violations.extend(direction::of_dependencies(package));
        for target in package.targets.iter().filter(|target| target.is_lib() || target.is_bin()) {
            let tree = Crate::read(Path::new(&target.src_path).strip_prefix(&root)?)?;
            let imports = imports::between_files(&tree);
            violations.extend(cycles::find(&tree, &imports));
            if package.name.as_str() == direction::CORE && target.is_lib() {
                violations.extend(direction::of_core(&tree, &imports));
            }
            count += imports.len();
        }
    }
    violations.iter().for_each(|violation| eprintln!("{violation}\n"));
    ensure!(violations.is_empty(), "{} violations of the host's layout", violations.len());
    eprintln!("The {count} imports within {} host crates keep their direction and form no cycle", host.len());
    Ok(())
}
