//! Each SDK may gain functions and types. None that a release had may go or change.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use trimtab_harness::plugins::stdout;
use trimtab_toolchain::tools::SDK_PARSERS;

use super::{checkout, read, releases, rust_items};

const LANGUAGES: [&str; 4] = ["rust", "python", "typescript", "go"];

/// One line for each public item of the SDK in this folder.
fn items(language: &str, sdk: &Path) -> BTreeSet<String> {
    let (program, arguments): (_, &[_]) = match language {
        "rust" => return rust_items::list(sdk),
        "python" => ("python3", &["-I", "python.py"]),
        "typescript" => ("node", &["typescript.cjs"]),
        _ => ("go", &["run", "go.go"]),
    };
    let bin = SDK_PARSERS.ensure().unwrap();
    let mut lister = Command::new(bin.join(program));
    lister.current_dir(checkout("tests/e2e/tests/release/released_interface/listers")).args(arguments).arg(sdk);
    lister.env("NODE_PATH", bin.with_file_name("lib/node_modules")).env("CGO_ENABLED", "0").env_remove("GOROOT");
    stdout(&mut lister).lines().map(str::to_owned).collect()
}

#[test]
fn the_sdks_have_only_grown() {
    for language in LANGUAGES {
        let current = items(language, &checkout("guest-sdk").join(language));
        // For the next release's folder.
        let listing: String = current.iter().map(|line| format!("{line}\n")).collect();
        fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{language}.txt")), listing).unwrap();
        for release in releases() {
            let frozen = read(release.join(format!("sdks/{language}.txt")));
            let broken: Vec<_> = frozen.lines().filter(|line| !current.contains(*line)).collect();
            assert!(frozen.lines().count() > 50, "{language}");
            assert!(
                broken.is_empty(),
                "the {language} SDK has lost or changed these of {}: {broken:#?}",
                release.display()
            );
        }
    }
}

#[test]
fn only_growth_passes() {
    let rust = [
        ("src/log.rs", "pub fn debug(", "pub fn trace() {}\npub fn debug(", true),
        ("src/plan.rs", "retry(&mut self, why:", "retry(&mut self, cause:", true),
        ("src/step.rs", "    Orphan,", "    Orphan,\n    Later,", true),
        ("src/log.rs", "pub fn debug(", "fn debug(", false),
        ("src/step.rs", "seconds: u32", "seconds: u64", false),
        ("src/lib.rs", "Notice, Propagation,", "Notice,", false),
        ("src/plan.rs", "    JsonPatch,", "    JsonPatch,\n    Later,", false),
        ("src/plugin.rs", "DeserializeOwned {", "DeserializeOwned {\n    fn finish(&self);", false),
    ];
    let python = [
        ("trimtab/_query.py", "    def exists(", "    def below(self) -> None: ...\n    def exists(", true),
        ("trimtab/_query.py", "def exists(", "def _exists(", false),
        ("trimtab/_query.py", "def label(key:", "def label(name:", false),
        ("trimtab/__init__.py", "    \"matching\",\n", "", false),
    ];
    let typescript = [
        ("trimtab/query.ts", "  matchLabels?:", "  note?: string;\n  matchLabels?:", true),
        ("trimtab/query.ts", "  matchLabels?:", "  note: string;\n  matchLabels?:", false),
        ("trimtab/query.ts", "noneOf(...values: string[])", "noneOf(values: string[])", false),
        ("trimtab/index.ts", "label, matching,", "label,", false),
    ];
    let go = [
        ("query.go", "func Exists(key string)", "func Below() {}\nfunc Exists(name string)", true),
        ("query.go", "func Exists(", "func present(", false),
        ("query.go", "\tNamespace string", "\tNamespace *string", false),
        ("plugin.go", "type Plugin interface {", "type Plugin interface {\n\tFinish()", false),
    ];
    for (language, changes) in LANGUAGES.into_iter().zip([&rust[..], &python, &typescript, &go]) {
        let copy = tempfile::tempdir().unwrap();
        stdout(Command::new("cp").arg("-R").arg(checkout("guest-sdk").join(language).join(".")).arg(copy.path()));
        let before = items(language, copy.path());
        for (file, from, to, is_compatible) in changes {
            let (file, text) = (copy.path().join(file), read(copy.path().join(file)));
            assert_eq!(text.matches(from).count(), 1, "{language}: {from}");
            fs::write(&file, text.replace(from, to)).unwrap();
            assert_eq!(before.is_subset(&items(language, copy.path())), *is_compatible, "{language}: {from} to {to}");
            fs::write(&file, text).unwrap();
        }
    }
}
