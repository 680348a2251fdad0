//! Projects as the first release made them.

use std::fs;
use std::process::Command;

use trimtab_toolchain::Language;

use super::support::{Workdir, checkout, stdout};

/// Builds and tests the project with its own copy of the SDK, and then with the updated one.
pub fn build_and_update(language: Language) {
    let (workdir, name) = (Workdir::for_language(language), format!("first-{language}"));
    let projects = checkout("tests/frozen/0.1.0/projects.tar.gz");
    stdout(Command::new("tar").arg("-mxzf").arg(projects).arg("-C").arg(workdir.path("")).arg(&name));
    let passes = || {
        stdout(&mut workdir.trimtab(&format!("build {name}")));
        let report = stdout(&mut workdir.trimtab(&format!("test {name}")));
        assert!(report.contains("\n3 passed, 0 failed"), "{report}");
    };
    passes();

    let wit =
        workdir.path(&format!("{name}/{}wit/reconciler.wit", if language == Language::Rust { "sdk/" } else { "" }));
    let current = fs::read(checkout("wit/reconciler.wit")).unwrap();
    assert!(fs::read(&wit).unwrap() != current);
    stdout(&mut workdir.trimtab(&format!("update-sdk {name}")));
    assert!(fs::read(&wit).unwrap() == current);
    passes();
}

/// Builds a new project in two folders.
pub fn assert_reproducible(language: Language) {
    let build = || {
        let workdir = Workdir::for_language(language);
        stdout(&mut workdir.trimtab(&format!("new twice --lang {language}")));
        stdout(&mut workdir.trimtab("build twice"));
        fs::read(workdir.path("twice/twice.wasm")).unwrap()
    };
    assert!(build() == build(), "two builds in {language} differ");
}
