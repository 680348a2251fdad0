//! `trimtab update-sdk`: gives a project this binary's copy of the SDK.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::output::say;
use super::templates;
use crate::project::Project;

/// The arguments of `trimtab update-sdk`.
#[derive(clap::Args)]
pub struct Args {
    /// The project's folder.
    #[arg(default_value = ".")]
    dir: PathBuf,
}

/// Replaces the SDK's folders. The old ones are set aside, since somebody may have edited them.
pub fn run(Args { dir }: Args) -> Result<()> {
    let Project { name, language, .. } = Project::open(&dir)?;
    let folders = templates::sdk_folders(language);
    for folder in folders.iter().map(|folder| dir.join(folder)) {
        ensure!(
            folder.is_dir() && !folder.is_symlink(),
            "{} is not a copy of the SDK; if that comes from a package, update the package",
            folder.display()
        );
    }
    let mut files = templates::files(&name, language);
    files.retain(|path, _| templates::is_of_sdk(language, path));
    let replace = || {
        fs::create_dir_all(dir.join("target"))?;
        let aside = tempfile::Builder::new().prefix("sdk-").tempdir_in(dir.join("target"))?.keep();
        templates::write(&aside.join("new"), files)?;
        for folder in folders {
            fs::rename(dir.join(folder), aside.join(folder.replace('/', "-")))?;
            fs::rename(aside.join("new").join(folder), dir.join(folder))?;
        }
        fs::remove_dir_all(aside.join("new")).map(|()| aside)
    };
    let aside = replace().with_context(|| format!("cannot update the SDK in {}", dir.display()))?;
    say(&format!("Updated {}. The earlier copy is in {}.", folders.join(" and "), aside.display()));
    Ok(())
}
