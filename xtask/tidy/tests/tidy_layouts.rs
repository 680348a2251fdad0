//! The check passes sound layouts, and fails on each planted fault.

use std::fs;
use std::process::Command;

/// Runs the check on a workspace with these files under `host`, and returns its complaint, if any. Each folder there
/// is a crate, and its `Cargo.toml`, if given, has only the dependencies.
fn complaint(files: &[(&str, &str)]) -> Option<String> {
    let workspace = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let file = workspace.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    };
    let manifest = |folder: &str| format!("[package]\nname = \"trimtab-{folder}\"\nedition = \"2024\"\n");
    write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"host/*\"]\n");
    for folder in ["core", "client", "sandbox", "runtime", "manager", "local"] {
        write(&format!("host/{folder}/Cargo.toml"), &manifest(folder));
        write(&format!("host/{folder}/src/lib.rs"), "");
    }
    for (path, text) in files {
        let package = path.strip_suffix("/Cargo.toml").map(manifest).unwrap_or_default();
        write(&format!("host/{path}"), &(package + text));
    }
    let output = Command::new(env!("CARGO_BIN_EXE_tidy")).arg(workspace.path()).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
fn assert_fails(files: &[(&str, &str)], parts: &[&str]) {
    let complaint = complaint(files).unwrap_or_else(|| panic!("this passed: {files:?}"));
    for part in parts {
        assert!(complaint.contains(part), "{part:?} is not in:\n{complaint}");
    }
}

#[test]
fn two_files_may_not_use_each_other_however_the_path_is_written() {
    let layout = |b| {
        [
            ("runtime/src/lib.rs", "mod a; mod b; pub use a::{A, make}; pub use self::a::A as Renamed;"),
            ("runtime/src/a.rs", "use crate::b::B;\npub struct A(B);\npub fn make() {}"),
            ("runtime/src/b.rs", b),
        ]
    };
    for planted in [
        "use crate::a::A;",
        "use super::{A};",
        "use crate::Renamed;",
        "fn f() { crate::a::make() }",
        "fn f() -> Vec<crate::A> {}",
        "use crate::a; fn f() { a::make() }",
        "use crate::a::{self as other}; fn f() { other::A::new() }",
        "use crate::*; fn f() { make() }",
        "fn f() { println!(\"{}\", crate::make()) }",
        "#[arg(value_parser = crate::make)] struct Flags;",
        "mod inline { use super::super::A; }",
        "#[cfg(not(test))] use crate::A;",
    ] {
        assert_fails(
            &layout(planted),
            &["import cycle", "a -> b: host/runtime/src/a.rs:1", "b -> a: host/runtime/src/b.rs:1"],
        );
    }
    for sound in [
        "pub struct B;",
        "#[cfg(test)] mod tests { use crate::A; }",
        "#[cfg(test)] use crate::A;",
        "impl B { #[cfg(test)] fn f() -> crate::A {} }",
        "use crate::*; fn f(make: u8) -> u8 { make }",
        "use other::a::A;",
    ] {
        assert_eq!(complaint(&layout(sound)), None, "{sound}");
    }
}

#[test]
fn a_cycle_of_three_files_is_found_and_no_other_import_is_blamed() {
    let files = [
        ("client/src/lib.rs", "mod a; mod b; mod c; mod d;"),
        ("client/src/a.rs", "pub struct A(crate::b::B, crate::d::D);"),
        ("client/src/b.rs", "pub struct B(crate::c::C);"),
        ("client/src/c.rs", "pub struct C(crate::a::A);"),
        ("client/src/d.rs", "pub struct D;"),
    ];
    assert_fails(&files, &["a -> b", "b -> c", "c -> a"]);
    assert!(!complaint(&files).unwrap().contains("a -> d"));
}

#[test]
fn two_folders_may_not_use_each_other_even_if_no_files_do() {
    let files = [
        ("manager/src/lib.rs", "mod left; mod right;"),
        ("manager/src/left/mod.rs", "mod high; mod low; pub use low::low;"),
        ("manager/src/left/high.rs", "use crate::right::Middle;"),
        ("manager/src/left/low.rs", "pub fn low() {}"),
        ("manager/src/right.rs", "mod middle; pub use middle::*;"),
        ("manager/src/right/middle.rs", "use crate::left::low; pub struct Middle;"),
    ];
    assert_fails(&files, &["left -> right", "of host/manager/src/right/middle.rs", "of host/manager/src/left/low.rs"]);
}

#[test]
fn a_parent_may_reexport_its_children_and_be_extended_by_them_but_not_also_use_them() {
    let layout = |parent| {
        [
            ("runtime/src/lib.rs", "mod parent;"),
            ("runtime/src/parent/mod.rs", parent),
            ("runtime/src/parent/child.rs", "pub struct Child(super::Parent);"),
            ("runtime/src/parent/methods.rs", "use super::{Child, Parent}; impl Parent { pub fn f(_: Child) {} }"),
        ]
    };
    assert_eq!(complaint(&layout("mod child; mod methods; pub use child::Child; pub struct Parent;")), None);
    let using = layout("mod child; mod methods; pub use child::Child; pub struct Parent(Child);");
    assert_fails(&using, &["self -> child", "child -> self"]);
}

#[test]
fn a_crate_may_use_only_those_below_it() {
    let check = |user: &str, table: &str, used: &str| {
        let dependency = format!("[{table}]\ntrimtab-{used} = {{ path = \"../{used}\" }}\n");
        complaint(&[(&format!("{user}/Cargo.toml"), &dependency)])
    };
    for (user, table, used) in [
        ("core", "dependencies", "client"),
        ("client", "dependencies", "sandbox"),
        ("sandbox", "build-dependencies", "runtime"),
        ("runtime", "dev-dependencies", "manager"),
        ("manager", "dependencies", "local"),
    ] {
        let complaint = check(user, table, used).unwrap_or_default();
        assert!(
            complaint.contains(&format!("trimtab-{user} depends on trimtab-{used}, against")),
            "{user}: {complaint}"
        );
    }
    assert_eq!(check("manager", "dependencies", "core"), None);
    assert_eq!(check("runtime", "dependencies", "sandbox"), None);
    assert_eq!(check("client", "dev-dependencies", "local"), None);
    assert_fails(&[("new/Cargo.toml", ""), ("new/src/lib.rs", "")], &["trimtab-new has no place"]);
}

#[test]
fn a_folder_of_core_may_use_only_those_below_it() {
    let layout = |json, cache| {
        [
            ("core/src/lib.rs", "pub mod cache; pub mod json;"),
            ("core/src/json/mod.rs", json),
            ("core/src/cache/mod.rs", cache),
        ]
    };
    assert_eq!(complaint(&layout("pub struct Path;", "use crate::json::Path;")), None);
    for planted in ["use crate::cache::Store;", "pub use crate::cache::Store;"] {
        assert_fails(&layout(planted, "pub struct Store;"), &["core's json imports cache, which is above it"]);
    }
    assert_fails(&[("core/src/lib.rs", "mod stray;"), ("core/src/stray.rs", "")], &["stray has no layer"]);
}
