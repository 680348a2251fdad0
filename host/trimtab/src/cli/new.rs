//! `trimtab new`: a working project, from the templates in this binary.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use trimtab_core::api::validate_label;
use trimtab_toolchain::Language;

use super::output::{say, shell_word};

/// Every file under `guest-sdk/templates`, by its path from there.
const TEMPLATES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const PLACEHOLDER: &str = "__name__";

/// The arguments of `trimtab new`.
#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name, and the folder to create. It may be a path that ends in the name.
    name: PathBuf,
    /// The language to write it in.
    #[arg(long, value_parser = PossibleValuesParser::new(Language::ALL.map(Language::name)).try_map(|name| name.parse::<Language>()))]
    lang: Language,
}

/// Writes the project, or leaves nothing.
pub fn run(Args { name: dir, lang }: Args) -> Result<()> {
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
    if let Err(error) = write(&dir, files(&name, lang)) {
        let _ = fs::remove_dir_all(&dir);
        return Err(error).with_context(unwritable);
    }
    say(&format!("Created {name}, a controller in {lang}. Next:\n"));
    say(&format!("  cd {}\n  trimtab build\n  trimtab test\n  trimtab dev .", shell_word(&dir.to_string_lossy())));
    Ok(())
}

fn files(name: &str, language: Language) -> BTreeMap<String, Vec<u8>> {
    // Quoted, since a name such as `no` or `null` is not text in YAML.
    let project = format!("apiVersion: trimtab.dev/v1alpha1\nkind: Project\nname: \"{name}\"\nlanguage: {language}\n");
    let mut files = BTreeMap::from([("trimtab.yaml".to_owned(), project.into_bytes())]);
    for (path, content) in TEMPLATES {
        if let Some((folder, path)) = path.split_once('/')
            && ["common", language.name()].contains(&folder)
        {
            let content = str::from_utf8(content).map_or_else(|_| content.to_vec(), |text| fill_in(text, name).into());
            files.insert(path.strip_suffix(".tmpl").unwrap_or(path).replace(PLACEHOLDER, name), content);
        }
    }
    files
}

/// Python's own `__name__`, as an attribute, an argument or in a comparison, is no placeholder.
fn fill_in(text: &str, name: &str) -> String {
    let mut filled = String::new();
    let mut pieces = text.split(PLACEHOLDER);
    filled.extend(pieces.next());
    for piece in pieces {
        let is_pythons = filled.ends_with(['.', '(']) || piece.starts_with(" ==");
        filled.extend([if is_pythons { PLACEHOLDER } else { name }, piece]);
    }
    filled
}

fn write(dir: &Path, files: BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    for (path, content) in files {
        let path = dir.join(path);
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        fs::write(path, content)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_filled_in_but_not_over_pythons_own() {
        assert_eq!(fill_in("# __name__\n/__name__.wasm \"__name__\"", "a-b"), "# a-b\n/a-b.wasm \"a-b\"");
        for code in ["type(error).__name__", "getLogger(__name__)", "if __name__ == \"__main__\":"] {
            assert_eq!(fill_in(code, "a-b"), code);
        }
    }

    #[test]
    fn every_language_has_a_whole_project() {
        for language in Language::ALL {
            let files = files("a-b", language);
            for file in ["trimtab.yaml", "crd.yaml", "sample.yaml", "cases/new.yaml", "README.md", ".gitignore"] {
                assert!(files.contains_key(file), "{language} lacks {file}");
            }
            assert!(files.keys().any(|file| file.ends_with("reconciler.wit")), "{language} lacks the WIT");
        }
    }
}
