//! What `trimtab new` and `trimtab build` do when something is wrong.

use std::fs;

use trimtab_harness::plugins::{complaint, stdout};
use trimtab_toolchain::Language;

use super::support::{Workdir, sources};

#[test]
fn new_never_overwrites() {
    let workdir = Workdir::new();
    fs::create_dir(workdir.path("taken")).unwrap();
    fs::write(workdir.path("taken/README.md"), "mine").unwrap();
    assert!(complaint(&mut workdir.trimtab("new taken --lang rust")).contains("taken exists already"));
    assert_eq!(sources(&workdir.path("taken")), [workdir.path("taken/README.md")]);
    assert_eq!(workdir.read("taken/README.md"), "mine");
}

#[test]
fn new_refuses_a_bad_name_or_language_and_leaves_nothing() {
    let workdir = Workdir::new();
    for name in ["Upper", "under_score", "1st", "dash-", "deep/a\"b"] {
        assert!(complaint(&mut workdir.trimtab(&format!("new {name} --lang c"))).contains("cannot name a plugin"));
    }
    assert!(complaint(&mut workdir.trimtab("new fine --lang cobol")).contains("rust, python, typescript, go, c"));
    assert_eq!(fs::read_dir(workdir.path("")).unwrap().count(), 2, "only bin and cache");
}

#[test]
fn a_missing_toolchain_gives_the_install_command() {
    let workdir = Workdir::new();
    for language in Language::ALL {
        let command = match language {
            Language::Rust => "rustup target add wasm32-unknown-unknown",
            Language::Python => "install componentize-py",
            Language::TypeScript => "install --channel conda-forge nodejs",
            Language::Go => "micromamba create",
            Language::C => "apt-get install clang-19",
        };
        stdout(&mut workdir.trimtab(&format!("new projects/{language} --lang {language}")));
        let mut build = workdir.trimtab(&format!("build projects/{language}"));
        let error = complaint(build.env_clear().env("PATH", workdir.path("bin")).env("HOME", workdir.path("home")));
        assert!(error.contains(command), "{language}: {error}");
    }
}

#[test]
fn a_build_that_a_host_would_refuse_keeps_the_last_good_component() {
    let workdir = Workdir::for_language(Language::Rust);
    stdout(&mut workdir.trimtab("new refused --lang rust"));
    fs::write(workdir.path("refused/refused.wasm"), "the last good one").unwrap();
    workdir.edit("refused/src/lib.rs", r#"("greeting")"#, r#"("Not a label")"#);
    let error = complaint(&mut workdir.trimtab("build refused"));
    assert!(error.contains("a host would not load it") && error.contains("Not a label"), "{error}");
    assert_eq!(workdir.read("refused/refused.wasm"), "the last good one");
}
