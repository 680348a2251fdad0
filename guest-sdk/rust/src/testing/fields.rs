//! Field paths over parsed JSON: enough to show a plugin only what it declared.

use serde_json::{Map, Value};

const ALWAYS_SEEN: &[&str] = &[
    "apiVersion",
    "kind",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.labels",
    "metadata.ownerReferences",
    "metadata.deletionTimestamp",
];

#[derive(PartialEq)]
enum Part<'a> {
    Member(&'a str),
    /// The elements of a list whose member has this value.
    Where(&'a str, &'a str),
}

fn parse(path: &str) -> Vec<Part<'_>> {
    let (mut parts, mut rest) = (Vec::new(), path);
    while !rest.is_empty() {
        let (part, after) = if let Some((name, after)) = rest.strip_prefix("[\"").and_then(|r| r.split_once("\"]")) {
            (Part::Member(name), after)
        } else if let Some(inner) = rest.strip_prefix('[') {
            let test = inner.split_once(']').and_then(|(test, after)| Some((test.split_once('=')?, after)));
            let Some(((name, value), after)) = test else { panic!("the field path {path:?} is not valid") };
            (Part::Where(name, value), after)
        } else {
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            (Part::Member(name), after)
        };
        parts.push(part);
        rest = after.strip_prefix('.').unwrap_or(after);
    }
    parts
}

fn seen<'a>(declared: &[&'a str]) -> Vec<Vec<Part<'a>>> {
    declared.iter().chain(ALWAYS_SEEN).map(|path| parse(path)).collect()
}

/// The object with only the declared fields, and those that every plugin sees.
pub fn trim(object: &Value, declared: &[&str]) -> Value {
    keep(object, &seen(declared).iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap_or_default()
}

fn keep(value: &Value, paths: &[&[Part]]) -> Option<Value> {
    match value {
        _ if paths.iter().any(|path| path.is_empty()) => Some(value.clone()),
        Value::Object(members) => {
            let member = |(name, value): (&String, &Value)| {
                let below: Vec<_> = paths.iter().filter_map(|path| path.strip_prefix(&[Part::Member(name)])).collect();
                Some((name.clone(), keep(value, &below)?))
            };
            let kept: Map<_, _> = members.iter().filter_map(member).collect();
            (!kept.is_empty()).then_some(kept.into())
        }
        Value::Array(elements) => {
            let element =
                |element| keep(element, &paths.iter().filter_map(|path| enter(element, path)).collect::<Vec<_>>());
            let kept: Vec<_> = elements.iter().filter_map(element).collect();
            (!kept.is_empty()).then_some(kept.into())
        }
        _ => None,
    }
}

/// The rest of the path inside this element of a list, if the path goes there.
fn enter<'p, 'a>(element: &Value, path: &'p [Part<'a>]) -> Option<&'p [Part<'a>]> {
    match path {
        [Part::Where(name, value), rest @ ..] => (text(&element[*name]) == *value).then_some(rest),
        _ => Some(path),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a query may test this path.
pub fn is_seen(path: &str, declared: &[&str]) -> bool {
    path.starts_with("controller.") || seen(declared).iter().any(|seen| parse(path).starts_with(seen))
}

/// What a query's requirement on this path is tested against.
pub fn values(object: &Value, path: &str) -> Vec<String> {
    match path.strip_prefix("controller.") {
        Some(member) => collect(object, &parse(&format!("metadata.ownerReferences[controller=true].{member}"))),
        None => collect(object, &parse(path)),
    }
}

fn collect(value: &Value, path: &[Part]) -> Vec<String> {
    match (value, path) {
        (Value::Array(elements), _) => {
            elements.iter().filter_map(|element| Some(collect(element, enter(element, path)?))).flatten().collect()
        }
        (Value::Null, _) | (_, [Part::Where(..), ..]) => Vec::new(),
        (_, []) => vec![text(value)],
        (_, [Part::Member(name), rest @ ..]) => collect(&value[*name], rest),
    }
}
