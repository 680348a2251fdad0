//! Field paths, and reading their values out of JSON text.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

const MAX_STEPS: usize = 32;

/// A path such as `status.conditions[type=Ready].status`. Lists on the way are entered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(pub(crate) Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Step {
    Member(String),
    /// The list elements whose member has this value.
    Pick(String, String),
}

impl FieldPath {
    /// Reads a path, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        parse_steps(text).map(Self).map_err(|cause| {
            format!(
                "the field path {text:?} {cause}; write it like spec.nodeName, \
                 status.conditions[type=Ready].status or metadata.annotations[\"example.com/key\"]"
            )
        })
    }

    /// The path through these members.
    pub fn of_members<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(|name| Step::Member(name.to_owned())).collect())
    }

    pub(crate) fn starts_with(&self, names: &[&str]) -> bool {
        names.len() <= self.0.len()
            && names.iter().zip(&self.0).all(|(name, step)| matches!(step, Step::Member(member) if member == name))
    }

    /// The values at this path: strings as they are, anything else as JSON text, nulls left out.
    pub fn values<'a>(&self, json: &'a str) -> Vec<Cow<'a, str>> {
        let mut values = Vec::new();
        collect(&self.0, json, &mut values);
        values
    }
}

fn parse_steps(mut rest: &str) -> Result<Vec<Step>, &'static str> {
    let mut steps = Vec::new();
    while !rest.is_empty() || steps.is_empty() {
        if let Some(quote) = ["[\"", "['"].into_iter().find(|open| rest.starts_with(open)) {
            let close = if quote == "['" { "']" } else { "\"]" };
            let (name, after) = rest[2..].split_once(close).ok_or("has an unclosed quote")?;
            steps.push(Step::Member(name.to_owned()));
            rest = after;
        } else if let Some(inner) = rest.strip_prefix('[') {
            let (pick, after) = inner.split_once(']').ok_or("has an unclosed bracket")?;
            let (member, value) = pick.split_once('=').ok_or("has brackets without member=value")?;
            if member.is_empty() || !matches!(steps.last(), Some(Step::Member(_))) {
                return Err("picks without naming a list and a member");
            }
            steps.push(Step::Pick(member.to_owned(), value.to_owned()));
            rest = after;
        } else {
            if !steps.is_empty() {
                rest = rest.strip_prefix('.').ok_or("lacks a dot after a bracket")?;
            }
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            if name.is_empty() || name.contains(|c: char| c.is_whitespace() || "]*/".contains(c)) {
                return Err("has an empty name, or one that needs quotes");
            }
            steps.push(Step::Member(name.to_owned()));
            rest = after;
        }
        if steps.len() > MAX_STEPS {
            return Err("is too deep");
        }
    }
    Ok(steps)
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, step) in self.0.iter().enumerate() {
            match step {
                Step::Pick(member, value) => write!(f, "[{member}={value}]")?,
                Step::Member(name) if name.is_empty() || name.contains(|c: char| !c.is_alphanumeric()) => {
                    write!(f, "[\"{name}\"]")?;
                }
                Step::Member(name) if place == 0 => f.write_str(name)?,
                Step::Member(name) => write!(f, ".{name}")?,
            }
        }
        Ok(())
    }
}

fn collect<'a>(steps: &[Step], json: &'a str, values: &mut Vec<Cow<'a, str>>) {
    if json.starts_with('[') {
        for element in serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default() {
            match steps {
                [Step::Pick(name, wanted), rest @ ..] if is_picked(element.get(), name, wanted) => {
                    collect(rest, element.get(), values);
                }
                [Step::Pick(..), ..] => {}
                // Only one level is entered, which also bounds the recursion.
                _ if element.get().starts_with('[') => {}
                _ => collect(steps, element.get(), values),
            }
        }
        return;
    }
    match steps {
        [] => values.extend(as_text(json)),
        [Step::Member(name), rest @ ..] => {
            if let Some(inner) = member(json, name) {
                collect(rest, inner, values);
            }
        }
        [Step::Pick(..), ..] => {}
    }
}

pub(crate) fn is_picked(element: &str, name: &str, wanted: &str) -> bool {
    member(element, name).and_then(as_text).is_some_and(|value| value == wanted)
}

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

fn as_text(json: &str) -> Option<Cow<'_, str>> {
    match json {
        "null" => None,
        _ if json.starts_with('"') => serde_json::from_str::<Text>(json).ok().map(|text| text.0),
        _ => Some(Cow::Borrowed(json)),
    }
}

fn member<'a>(json: &'a str, name: &str) -> Option<&'a str> {
    struct Find<'n>(&'n str);

    impl<'de> Visitor<'de> for Find<'_> {
        type Value = Option<&'de str>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut found = None;
            while let Some((name, value)) = map.next_entry::<Text, &RawValue>()? {
                if name.0 == self.0 {
                    found = Some(value.get());
                }
            }
            Ok(found)
        }
    }

    serde_json::Deserializer::from_str(json).deserialize_map(Find(name)).ok().flatten()
}
