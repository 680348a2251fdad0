//! Makes `descriptors.txt` from kube-apiserver's own types. The `.proto` files would not do: they say neither which
//! fields are pointers, nor which are left out of JSON while they are empty.

use std::collections::BTreeMap;

use trimtab_harness::checkout;
use trimtab_local::ClusterBinaries;

use super::go_types::{BOOL, INT32, INT64, MAP, POINTER, Program, SLICE, STRING, STRUCT, Type, UINT8};

pub const FILE: &str = "host/core/descriptors.txt";
const HEADER: &str = "# Generated from the types of kube-apiserver, which are the Kubernetes Authors' and under Apache-2.0.\n\
                      # src/protobuf/descriptors.rs has the format.\n";

fn is_object(r#type: Type) -> bool {
    r#type.fields().any(|(name, ..)| name == "TypeMeta")
}

/// Adds the message and those within it, and returns its name.
fn describe(r#type: Type, messages: &mut BTreeMap<String, String>) -> String {
    let package: Vec<_> = r#type.package().rsplit('/').collect();
    let name = format!("{}/{}.{}", package[1], package[0], r#type.name());
    if !messages.contains_key(&name) {
        let fields = r#type.fields().filter(|(name, ..)| *name != "TypeMeta");
        let lines = fields.map(|(_, tag, r#type)| line(tag, r#type, messages)).collect();
        messages.insert(name.clone(), lines);
    }
    name
}

fn line(tag: &str, r#type: Type, messages: &mut BTreeMap<String, String>) -> String {
    let words = |key: &str| Vec::from_iter(tag.split_once(key).unwrap().1.split('"').next().unwrap().split(','));
    let (json, number) = (words("json:\""), words("protobuf:\"")[1]);
    let is_bytes = |it: Type| it.kind() == SLICE && it.element().kind() == UINT8;
    let (shape, inner) = match r#type.kind() {
        POINTER => ("optional", r#type.element()),
        SLICE if !is_bytes(r#type) => ("list", r#type.element()),
        MAP => ("map", r#type.element()),
        _ => (if json[0].is_empty() { "inline" } else { "one" }, r#type),
    };
    let value = match (inner.kind(), inner.name()) {
        (BOOL, _) => "bool".to_owned(),
        (INT32 | INT64, _) => "integer".to_owned(),
        (STRING, _) => "string".to_owned(),
        _ if is_bytes(inner) => "bytes".to_owned(),
        (STRUCT, name @ ("Time" | "MicroTime" | "Quantity" | "IntOrString")) => name.to_owned(),
        // An object within another has a kind in JSON, and none in protobuf.
        (STRUCT, name) if !is_object(inner) && !["RawExtension", "FieldsV1", "Duration"].contains(&name) => {
            describe(inner, messages)
        }
        _ => "opaque".to_owned(),
    };
    let is_omitted = json.contains(if r#type.kind() == STRUCT { &"omitzero" } else { &"omitempty" });
    let name = if json[0].is_empty() { "-" } else { json[0] };
    format!("  {number} {name} {shape} {value}{}\n", if is_omitted { " omitempty" } else { "" })
}

/// `TRIMTAB_BLESS=1` writes the file anew.
#[test]
fn the_descriptors_are_those_of_the_api_server() {
    let file = std::fs::read(ClusterBinaries::ensure().unwrap().api_server).unwrap();
    let (program, mut messages) = (Program::parse(&file), BTreeMap::new());
    for r#type in program.structs() {
        let (package, name) = (r#type.package(), r#type.name());
        if package == "k8s.io/apimachinery/pkg/apis/meta/v1" && ["Status", "PartialObjectMetadata"].contains(&name) {
            describe(r#type, &mut messages);
        }
        let is_stable = package.starts_with("k8s.io/api/") && !package.contains("alpha") && !package.contains("beta");
        let items = r#type.fields().find(|(name, ..)| *name == "Items").map(|(.., items)| items);
        if let Some(item) =
            items.filter(|_| is_stable && is_object(r#type)).map(Type::element).filter(|it| it.name() != "RawExtension")
        {
            describe(item, &mut messages);
        }
    }
    let text = messages.iter().fold(HEADER.to_owned(), |text, (name, lines)| format!("{text}\n{name}\n{lines}"));
    if std::env::var_os("TRIMTAB_BLESS").is_some() {
        std::fs::write(checkout(FILE), &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(checkout(FILE)).unwrap() == text,
        "{FILE} is out of date; run this test with TRIMTAB_BLESS=1"
    );
}
