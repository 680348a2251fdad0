//! The lists of tools and of built-in plugins.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use trimtab_toolchain::{BUILTIN_COMPONENTS, BUILTINS, BuiltinDeclaration, Source, tools};

#[test]
fn every_tool_has_a_version_and_a_folder_of_its_own() {
    for tool in tools::ALL.iter().filter(|tool| tool.source != Source::Debian) {
        for package in tool.packages.iter().filter(|package| **package != "ca-certificates") {
            let version = package.rsplit(['=', '@']).next().unwrap();
            assert_eq!(version.split('.').filter(|number| number.parse::<u32>().is_ok()).count(), 3, "{package}");
        }
    }
    assert_eq!(tools::ALL.iter().map(|tool| tool.name).collect::<BTreeSet<_>>().len(), tools::ALL.len());
}

#[test]
fn every_folder_of_the_built_ins_is_a_component() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../plugins/builtin");
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(Vec::from_iter(names.collect::<BTreeSet<_>>()), BUILTIN_COMPONENTS);
}

#[test]
fn no_two_built_ins_share_a_name_or_disagree_on_a_flag() {
    let mut flags = BTreeMap::new();
    for builtin in BUILTINS {
        for name in builtin.names() {
            assert_eq!(BuiltinDeclaration::find(name).unwrap().name, builtin.name, "{name}");
        }
        for flag in builtin.flags {
            for name in flag.aliases.iter().chain([&flag.name]) {
                assert_eq!(*flags.entry(name).or_insert(format!("{flag:?}")), format!("{flag:?}"), "--{name}");
            }
        }
        assert!(builtin.needs.iter().all(|needed| builtin.flags.iter().any(|flag| flag.name == *needed)));
    }
}
