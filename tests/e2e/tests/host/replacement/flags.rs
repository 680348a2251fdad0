//! The host's account of upstream's command line, held against the real program.

use std::collections::BTreeSet;

use trimtab_harness::Manager;
use trimtab_toolchain::{BUILTINS, BuiltinDeclaration};

use super::{program, support};

fn help(manager: Manager) -> String {
    String::from_utf8(program(manager).arg("--help").output().unwrap().stdout).unwrap()
}

fn flags(help: &str) -> BTreeSet<&str> {
    let starts = help.lines().filter(|line| line.len() - line.trim_start().len() <= 6);
    starts.filter_map(|line| line.split_once(" --")?.1.split([' ', '=', '[']).next()).collect()
}

#[test]
fn every_flag_of_upstream_is_known() {
    let (theirs, ours) = (help(Manager::Upstream), help(Manager::Trimtab));
    assert!(flags(&theirs).len() > 130);
    assert_eq!(Vec::from_iter(flags(&theirs).difference(&flags(&ours))), [] as [&&str; 0]);
}

#[test]
fn every_controller_of_upstream_is_known_and_its_feature_gates_have_their_defaults() {
    let (help, support) = (help(Manager::Upstream), support());
    let names = help.split_once("All controllers: ").unwrap().1.lines().next().unwrap().split(", ");
    let is_listed = |list: &str, name: &str| support["controllers"][list].as_array().unwrap().contains(&name.into());
    let others = names.filter(|name| BuiltinDeclaration::find(name).is_none()).map(|it| it.replace("-controller", ""));
    let others: Vec<_> = others.collect();
    assert!(!others.is_empty() && others.iter().all(|it| is_listed("inactive", it) || is_listed("unsupported", it)));

    let without_account = BUILTINS.iter().map(|it| it.name).filter(|name| support["accounts"][name].is_null());
    assert_eq!(Vec::from_iter(without_account), ["serviceaccount-token"]);
    for (gate, value) in support["featureGates"].as_object().unwrap().iter().filter(|(_, it)| it.is_boolean()) {
        // A stable gate is not listed, and is on.
        let line = help.lines().find(|line| line.contains(&format!("kube:{gate}=")));
        assert_eq!(*value, line.is_none_or(|line| line.contains("default=true")), "{gate}");
    }
}

#[test]
fn a_flag_that_is_not_supported_ends_the_process_with_its_name() {
    let output = program(Manager::Trimtab).arg("--enable-leader-migration").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("--enable-leader-migration"));
}
