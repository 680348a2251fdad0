//! The WIT may gain imports. Nothing that it has may change, and a plugin never has to export more.

use std::collections::BTreeSet;

use wit_parser::{Function, Resolve, Type, TypeDefKind, WorldItem};

use super::{checkout, read, releases};

/// A type spelt out to its leaves, which is what a built component holds.
fn spell(resolve: &Resolve, ty: &Type) -> String {
    let Type::Id(id) = ty else { return format!("{ty:?}") };
    let maybe = |ty: &Option<Type>| ty.as_ref().map(|ty| spell(resolve, ty));
    let list = |parts: Vec<String>| parts.join(", ");
    let kind = &resolve.types[*id].kind;
    let inside = match kind {
        TypeDefKind::Type(ty) => return spell(resolve, ty),
        TypeDefKind::List(ty) | TypeDefKind::Option(ty) => spell(resolve, ty),
        TypeDefKind::Result(result) => format!("{:?}", [maybe(&result.ok), maybe(&result.err)]),
        TypeDefKind::Tuple(tuple) => list(tuple.types.iter().map(|ty| spell(resolve, ty)).collect()),
        TypeDefKind::Enum(it) => list(it.cases.iter().map(|case| case.name.clone()).collect()),
        TypeDefKind::Variant(it) => list(it.cases.iter().map(|c| format!("{} {:?}", c.name, maybe(&c.ty))).collect()),
        TypeDefKind::Record(it) => {
            list(it.fields.iter().map(|f| format!("{} {}", f.name, spell(resolve, &f.ty))).collect())
        }
        other => panic!("teach this test to spell {other:?}"),
    };
    format!("{}<{inside}>", kind.as_str()).replace(['"', '\\'], "")
}

/// One line for each type and function of the world.
fn facts(wit: &str) -> BTreeSet<String> {
    let mut resolve = Resolve::new();
    let package = resolve.push_str("reconciler.wit", wit).unwrap();
    let name = &resolve.packages[package].name;
    let version = name.version.as_ref().unwrap();
    let mut facts =
        BTreeSet::from([format!("package {}:{}@{}.{}", name.namespace, name.name, version.major, version.minor)]);
    let signature = |function: &Function| {
        let parameters: Vec<_> = function.params.iter().map(|it| (&it.name, spell(&resolve, &it.ty))).collect();
        format!("{}{parameters:?} -> {:?}", function.name, function.result.map(|ty| spell(&resolve, &ty)))
    };
    let world = &resolve.worlds[resolve.packages[package].worlds["reconciler"]];
    for (side, items) in [("import", &world.imports), ("export", &world.exports)] {
        for item in items.values() {
            match item {
                WorldItem::Function(function) => _ = facts.insert(format!("{side} {}", signature(function))),
                WorldItem::Type { .. } => {}
                WorldItem::Interface { id, .. } => {
                    let interface = &resolve.interfaces[*id];
                    let types = interface
                        .types
                        .iter()
                        .map(|(name, id)| format!("{name} = {}", spell(&resolve, &Type::Id(*id))));
                    let members = types.chain(interface.functions.values().map(signature));
                    facts.extend(members.map(|member| format!("{side} {}.{member}", interface.name.as_ref().unwrap())));
                }
            }
        }
    }
    facts
}

fn breaks(frozen: &str, current: &str) -> Vec<String> {
    let (frozen, current) = (facts(frozen), facts(current));
    let added_exports = current.difference(&frozen).filter(|fact| fact.starts_with("export"));
    frozen.difference(&current).chain(added_exports).cloned().collect()
}

#[test]
fn the_wit_has_only_grown() {
    for release in releases() {
        let broken = breaks(&read(release.join("reconciler.wit")), &read(checkout("wit/reconciler.wit")));
        assert!(broken.is_empty(), "these differ from {}: {broken:#?}", release.display());
    }
}

#[test]
fn only_growth_passes() {
    let frozen = read(checkout("tests/frozen/0.1.0/reconciler.wit"));
    for (from, to, is_compatible) in [
        ("  now-ms: func() -> u64;", "  now-ms: func() -> u64;\n  zone: func() -> string;", true),
        ("@0.1.0", "@0.1.1", true),
        ("@0.1.0", "@0.2.0", false),
        ("  now-ms: func() -> u64;", "", false),
        ("now-ms: func() -> u64", "now-ms: func() -> s64", false),
        ("exists, absent }", "exists, absent, below }", false),
        ("    warning: bool,", "    warning: bool,\n    note: option<string>,", false),
        ("  export reconcile:", "  export finish: func();\n  export reconcile:", false),
    ] {
        assert_eq!(frozen.matches(from).count(), 1, "{from}");
        assert_eq!(breaks(&frozen, &frozen.replace(from, to)).is_empty(), is_compatible, "{from} to {to}");
    }
}
