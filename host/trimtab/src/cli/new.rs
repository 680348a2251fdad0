//! `trimtab new`: a working project.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use trimtab_core::api::validate_label;
use trimtab_toolchain::Language;

use super::output::{say, shell_word};
use super::templates;

/// The arguments of `trimtab new`.
#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name, and the folder to create. It may be a path that ends in the name.
    name: PathBuf,
    /// The language to write it in.
    #[arg(long, value_parser = PossibleValuesParser::new(Language::ALL.map(Language::name)).try_map(|name| name.parse::<Language>()))]
    lang: Language,
    /// Leave out the copy of the SDK, in order to add the SDK's package instead.
    #[arg(long)]
    no_sdk: bool,
}

/// Writes the project, or leaves nothing.
pub fn run(Args { name: dir, lang, no_sdk }: Args) -> Result<()> {
    let name = dir.file_name().unwrap_or(dir.as_os_str()).to_string_lossy();
    // Package names in most of the languages cannot start with a digit.
    ensure!(
        validate_label("name", &name).is_ok() && name.starts_with(|c: char| c.is_ascii_lowercase()),
        "{name:?} cannot name a plugin; use up to 63 lower-case letters, digits and inner dashes, starting with a letter"
    );
    let unwritable = || format!("cannot create {}", dir.display());
    dir.parent().map(fs::create_dir_all).transpose().with_context(unwritable)?;
    match fs::create_dir(&dir) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already; choose another name, or move it away", dir.display())
        }
        created => created.with_context(unwritable)?,
    }
    let mut files = templates::files(&name, lang);
    if no_sdk {
        templates::remove_sdk(lang, &mut files);
    }
    if let Err(error) = templates::write(&dir, files) {
        let _ = fs::remove_dir_all(&dir);
        return Err(error).with_context(unwritable);
    }
    let next = if no_sdk { "Add the SDK's package to it, and then" } else { "Next" };
    say(&format!("Created {name}, a controller in {lang}. {next}:\n"));
    say(&format!("  cd {}\n  trimtab build\n  trimtab test\n  trimtab dev .", shell_word(&dir.to_string_lossy())));
    Ok(())
}
