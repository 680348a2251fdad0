//! Field paths over parsed JSON: enough to show a plugin only what it declared, as the host does.

use serde_json::{Map, Value};

const ALWAYS_SEEN: &[&str] = &[
    "apiVersion",
    "kind",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.ownerReferences",
    "metadata.deletionTimestamp",
];
/// What a query may not test, even of a kind that is read whole.
const UNTESTABLE: [&[Part]; 4] = [
    &[Part::Member("apiVersion")],
    &[Part::Member("kind")],
    &[Part::Member("metadata"), Part::Member("resourceVersion")],
    &[Part::Member("metadata"), Part::Member("managedFields")],
];
const MAX_PARTS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Part<'a> {
    Member(&'a str),
    /// The elements of a list whose member has this value.
    Where(&'a str, &'a str),
}

type Path<'a> = Vec<Part<'a>>;

/// The fields of a kind that a plugin sees.
pub struct FieldSet<'a>(Vec<Path<'a>>);

/// What a requirement of a query tests.
pub struct Tested<'a>(Path<'a>);

impl<'a> FieldSet<'a> {
    /// Every field but `metadata.managedFields`.
    pub fn whole() -> Self {
        Self(vec![Path::new()])
    }

    /// These fields, and those that every plugin sees. Panics on a path for which the host would refuse the manifest.
    pub fn of(declared: impl Iterator<Item = &'a str>) -> Self {
        let valid = |path| parse(path).unwrap_or_else(|| panic!("the field path {path:?} is not valid"));
        let mut paths: Vec<Path> = declared.chain(ALWAYS_SEEN.iter().copied()).map(valid).collect();
        // The member by which elements are chosen is seen too.
        let choosing = paths.iter().flat_map(|path| {
            path.iter().enumerate().filter_map(move |(at, part)| match *part {
                Part::Where(name, _) => Some([&path[..=at], &[Part::Member(name)]].concat()),
                Part::Member(_) => None,
            })
        });
        paths.extend(choosing.collect::<Vec<_>>());
        Self(paths)
    }

    /// The object with only these fields.
    pub fn prune(&self, object: &Value) -> Value {
        let mut pruned = keep(object, &self.paths()).unwrap_or_default();
        if let Some(metadata) = pruned["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        pruned
    }

    /// What a query's requirement on this path tests, or why the host would refuse it.
    pub fn tested<'k>(&self, key: &'k str) -> Result<Tested<'k>, String> {
        if let Some(member @ ("uid" | "kind" | "name")) = key.strip_prefix("controller.") {
            let owners = ["metadata", "ownerReferences"].map(Part::Member);
            return Ok(Tested([&owners[..], &[Part::Where("controller", "true"), Part::Member(member)]].concat()));
        }
        match parse(key) {
            None => Err(format!("the field path {key:?} is not valid")),
            Some(path) if UNTESTABLE.iter().any(|start| path.starts_with(start)) => {
                Err(format!("a query cannot test {key}; leave that requirement out"))
            }
            Some(path) if sees(&self.paths(), &path) => Ok(Tested(path)),
            Some(_) => Err(format!("the manifest does not declare {key}; declare it")),
        }
    }

    fn paths(&self) -> Vec<&[Part<'a>]> {
        self.0.iter().map(Vec::as_slice).collect()
    }
}

impl Tested<'_> {
    /// The object's values there: strings as they are, anything else as JSON text, nulls left out.
    pub fn values(&self, object: &Value) -> Vec<String> {
        collect(object, &self.0)
    }
}

fn parse(mut rest: &str) -> Option<Path<'_>> {
    let mut parts = Path::new();
    while !rest.is_empty() || parts.is_empty() {
        let quotes = [("[\"", "\"]"), ("['", "']")].into_iter().find(|(open, _)| rest.starts_with(open));
        let (part, after) = if let Some((open, close)) = quotes {
            let (name, after) = rest[open.len()..].split_once(close)?;
            (Part::Member(name), after)
        } else if let Some(inner) = rest.strip_prefix('[') {
            let (test, after) = inner.split_once(']')?;
            let (name, value) = test.split_once('=')?;
            let follows_list = matches!(parts.last(), Some(Part::Member(_)));
            (follows_list && !name.is_empty()).then_some((Part::Where(name, value), after))?
        } else {
            let rest = if parts.is_empty() { rest } else { rest.strip_prefix('.')? };
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            let needs_quotes = name.is_empty() || name.contains(|it: char| it.is_whitespace() || "]*/".contains(it));
            (!needs_quotes).then_some((Part::Member(name), after))?
        };
        parts.push(part);
        rest = after;
    }
    (parts.len() <= MAX_PARTS).then_some(parts)
}

/// The rest of each path that begins with this part.
fn below<'p, 'a>(paths: &[&'p [Part<'a>]], part: Part) -> Vec<&'p [Part<'a>]> {
    paths
        .iter()
        .filter_map(|path| path.split_first())
        .filter(|(first, _)| **first == part)
        .map(|(_, rest)| rest)
        .collect()
}

fn sees(seen: &[&[Part]], path: &[Part]) -> bool {
    match path {
        _ if seen.iter().any(|seen| seen.is_empty()) => true,
        [] => false,
        [part @ Part::Member(_), rest @ ..] => sees(&below(seen, *part), rest),
        [part @ Part::Where(name, _), rest @ ..] => {
            sees(&below(seen, *part), rest) || (sees(seen, &[Part::Member(name)]) && sees(seen, rest))
        }
    }
}

fn keep(value: &Value, paths: &[&[Part]]) -> Option<Value> {
    match value {
        _ if paths.is_empty() => None,
        _ if paths.iter().any(|path| path.is_empty()) => Some(value.clone()),
        Value::Object(members) => {
            let member =
                |(name, value): (&String, _)| Some((name.clone(), keep(value, &below(paths, Part::Member(name)))?));
            let kept: Map<_, _> = members.iter().filter_map(member).collect();
            (!kept.is_empty()).then_some(kept.into())
        }
        Value::Array(elements) => {
            let element = |element: &Value| {
                let inside: Vec<_> = paths.iter().filter_map(|path| enter(element, path)).collect();
                (element.is_object() && !inside.is_empty()).then(|| keep(element, &inside))
            };
            let kept: Vec<_> = elements.iter().filter_map(element).collect();
            // An element with none of the fields stays as `{}`, so that positions hold.
            let or_empty = |element: Option<Value>| element.unwrap_or_else(|| Map::new().into());
            kept.iter().any(Option::is_some).then(|| kept.into_iter().map(or_empty).collect())
        }
        _ => None,
    }
}

/// The rest of the path inside this element of a list, if the path goes there.
fn enter<'p, 'a>(element: &Value, path: &'p [Part<'a>]) -> Option<&'p [Part<'a>]> {
    match path {
        [Part::Where(name, value), rest @ ..] => (text(&element[*name])? == *value).then_some(rest),
        _ => (!element.is_array()).then_some(path),
    }
}

fn text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn collect(value: &Value, path: &[Part]) -> Vec<String> {
    match (value, path) {
        (Value::Array(elements), _) => {
            elements.iter().filter_map(|element| Some(collect(element, enter(element, path)?))).flatten().collect()
        }
        (_, []) => text(value).into_iter().collect(),
        (_, [Part::Member(name), rest @ ..]) => collect(&value[*name], rest),
        (_, [Part::Where(..), ..]) => Vec::new(),
    }
}
