//! The files of a new project, from the templates in this binary.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use trimtab_toolchain::Language;

/// Every file under `guest-sdk/templates`, by its path from there.
const TEMPLATES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const PLACEHOLDER: &str = "__name__";

/// Contents by path.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// The folders of a project that hold its copy of the SDK and of the WIT.
pub(super) fn sdk_folders(language: Language) -> &'static [&'static str] {
    match language {
        Language::Rust => &["sdk"],
        Language::Go => &["sdk", "wit"],
        Language::Python | Language::TypeScript => &["src/trimtab", "wit"],
        Language::C => &["wit"],
    }
}

pub(super) fn is_of_sdk(language: Language, path: &str) -> bool {
    sdk_folders(language).iter().any(|folder| Path::new(path).starts_with(folder))
}

/// Leaves out the copy of the SDK, and what refers to it, so that a package can take its place.
pub(super) fn remove_sdk(language: Language, files: &mut Files) {
    files.retain(|path, _| !is_of_sdk(language, path));
    let refers = |line: &str| line.starts_with("trimtab-sdk =") || line.contains(" trimtab.dev/trimtab ");
    for (_, content) in
        files.iter_mut().filter(|(path, _)| ["Cargo.toml", "go.mod", "src/plugin.ts"].contains(&path.as_str()))
    {
        let text = String::from_utf8_lossy(content).replace("./trimtab/index.js", "@trimtab/sdk");
        *content = text.split_inclusive('\n').filter(|line| !refers(line)).collect::<String>().into();
    }
}

pub(super) fn files(name: &str, language: Language) -> Files {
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

pub(super) fn write(dir: &Path, files: Files) -> io::Result<()> {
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
            for file in ["trimtab.yaml", "sample.yaml", "cases/new.yaml", "README.md", ".gitignore"] {
                assert!(files.contains_key(file), "{language} lacks {file}");
            }
            assert!(files.keys().any(|file| file.ends_with("reconciler.wit")), "{language} lacks the WIT");
        }
    }
}
