//! What the scaffolds and the Website operator leave untried of the Go helper and of the code in C.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use trimtab_toolchain::Language;

use super::support::{Workdir, checkout, stdout};

/// Builds a project of the checkout, and returns what `trimtab test` says of it.
fn build_and_test(language: Language, project: &str) -> String {
    let workdir = Workdir::for_language(language);
    symlink(checkout(project), workdir.path("project")).unwrap();
    stdout(&mut workdir.trimtab("build project"));
    stdout(&mut workdir.trimtab("test project"))
}

#[test]
fn every_part_of_the_go_helper_works_in_the_sandbox() {
    let report = build_and_test(Language::Go, "tests/guests/go");
    assert!(report.contains("10 passed, 0 failed"), "{report}");
}

#[test]
fn the_example_in_c_passes_its_cases() {
    let report = build_and_test(Language::C, "plugins/examples/expiry-c");
    assert!(report.contains("6 passed, 0 failed"), "{report}");
}

#[test]
fn users_text_stays_text_in_c() {
    let workdir = Workdir::for_language(Language::C);
    stdout(&mut workdir.trimtab("new texts --lang c"));
    stdout(&mut workdir.trimtab("build texts"));

    let who = "\", \"x\": \"}]\\ \\u0041 %s\n\t\0\u{1f} é€😀\\";
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Greeting", "name": "a", "uid": "u",
        "controller": true, "blockOwnerDeletion": true});
    let case = json!({
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "Case",
        "objects": [{
            "apiVersion": "example.com/v1",
            "kind": "Greeting",
            "metadata": {"labels": {"name": "decoy", "deletionTimestamp": "decoy"},
                "namespace": "default", "name": "a", "uid": "u"},
            "spec": {"before": [{"who": "decoy"}, who, 1, null], "who": who},
        }],
        "expect": {"actions": [{
            "apply": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "a"},
            "body": {"metadata": {"ownerReferences": [owner]}, "data": {"message": format!("Hello, {who}!")}},
            "options": {"force": true, "tolerate": ["NamespaceTerminating"]},
        }]},
    });
    fs::write(workdir.path("texts/cases/awkward.yaml"), case.to_string()).unwrap();
    let report = stdout(&mut workdir.trimtab("test texts --filter awkward"));
    assert!(report.contains("1 passed, 0 failed"), "{report}");
}
