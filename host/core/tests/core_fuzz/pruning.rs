//! Trimming of text, against the same done to a parsed tree.

use serde_json::{Map, Value, json};
use trimtab_core::cache::Object;
use trimtab_core::json::{FieldPath, FieldSet, count_values};

use crate::harness::kind;
use crate::mutate::fuzz;

const SEEDS: [&str; 2] = [
    r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"n","uid":"u","resourceVersion":"7",
    "labels":{"a":"b"},"annotations":{"note":"say \"hi\" \\","other":"}]"},"managedFields":[{"f:spec":{}}],
    "ownerReferences":[{"kind":"K","name":"o","uid":"v","controller":true}]},
    "spec":{"nodeName":"\u00e9\n","containers":[{"image":"i"},{"image":"j","ports":[{"port":1.5e3}]}],"gone":{"y":[[1]]}},
    "status":{"conditions":[{"type":"Other","status":"True"},{"status":"False","type":"Ready","reason":null}]}}"#,
    r#"{ "status" : { "conditions" : [ { "t\u0079pe" : "Re\u0061dy" , "status" : -0 } , 1 , [ ] ] } ,
    "sp\u0065c" : { "containers" : { "ports" : false } } , "metadata" : { "name" : "q" , "resourceVersion" : "9" } }"#,
];
const ALWAYS: [&str; 6] = ["name", "namespace", "uid", "labels", "ownerReferences", "deletionTimestamp"];
const DECLARED: [&str; 5] = [
    "spec nodeName",
    "spec containers ports",
    "spec gone x",
    "status conditions [type=Ready] status",
    "metadata annotations note",
];

/// What the paths keep of a value, and whether any of them leads to something.
fn keep(value: &Value, paths: &[Vec<&str>]) -> (Value, bool) {
    let mut found = false;
    let kept = match value {
        _ if paths.iter().any(Vec::is_empty) => return (value.clone(), true),
        Value::Object(members) => {
            let member = |(name, value): (&String, &Value)| {
                let below = paths.iter().filter(|path| path[0] == name && !path[0].starts_with('['));
                let (kept, is_there) = keep(value, &below.map(|path| path[1..].to_vec()).collect::<Vec<_>>());
                found |= is_there;
                is_there.then(|| (name.clone(), kept))
            };
            members.iter().filter_map(member).collect::<Map<_, _>>().into()
        }
        Value::Array(elements) => {
            let element = |element: &Value| {
                let own = paths.iter().flat_map(|path| match path[0] {
                    "[type=Ready]" if element["type"] == "Ready" => vec![vec!["type"], path[1..].to_vec()],
                    "[type=Ready]" => vec![],
                    _ => vec![path.clone()],
                });
                let own: Vec<_> = own.collect();
                let (kept, is_there) = (element.is_object() && !own.is_empty()).then(|| keep(element, &own))?;
                found |= is_there;
                Some(kept)
            };
            elements.iter().filter_map(element).collect()
        }
        _ => Value::Null,
    };
    (kept, found)
}

#[test]
fn a_view_equals_the_same_fields_of_the_parsed_object() {
    let declared = DECLARED.map(|path| FieldPath::parse(&path.replace(" [", "[").replace(' ', ".")).unwrap());
    let (narrow, whole) = (FieldSet::of(declared), FieldSet::whole());
    let paths = DECLARED.iter().map(|path| path.split(' ').collect()).chain(ALWAYS.map(|name| vec!["metadata", name]));
    let paths: Vec<Vec<&str>> = paths.collect();
    let sound = SEEDS.map(|seed| serde_json::from_str::<Value>(seed).unwrap()["metadata"].take());
    fuzz(&SEEDS, 5_000, |text| {
        let views = [(&narrow, &narrow), (&whole, &narrow), (&whole, &whole)]
            .map(|(cached, seen)| Object::parse(text, cached).map(|object| object.view(&kind("Part"), seen)));
        // The API server sends only valid JSON, and no member twice. Anything else must merely not panic.
        let tree = serde_json::from_str::<Value>(text).ok();
        let Some(mut tree) = tree.filter(|tree| count_values(&tree.to_string()) == count_values(text)) else {
            return false;
        };
        if !tree["metadata"].is_object() || views.iter().any(Result::is_err) {
            assert!(!sound.contains(&tree["metadata"]), "{views:?}");
            return false;
        }
        // A case may have it without quotes.
        let version = &tree["metadata"]["resourceVersion"];
        let version =
            version.as_u64().map(u128::from).or(version.as_str().map(|text| text.parse().unwrap())).unwrap_or(0);
        tree["metadata"].as_object_mut().unwrap().shift_remove("managedFields");
        let pruned = keep(&tree, &paths).0;
        for (view, mut expected) in views.into_iter().zip([pruned.clone(), pruned, tree]) {
            (expected["apiVersion"], expected["kind"]) = (json!("example.com/v1"), json!("Part"));
            expected["metadata"]["resourceVersion"] = version.to_string().into();
            assert_eq!(serde_json::from_str::<Value>(&view.unwrap()).unwrap(), expected);
        }
        true
    });
}
