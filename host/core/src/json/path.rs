//! Field paths, and reading their values out of JSON text.

use std::borrow::Cow;
use std::fmt;

use super::cursor::{Cursor, as_text};
use crate::text::clip;

const MAX_STEPS: usize = 32;

/// A path such as `status.conditions[type=Ready].status`. Lists on the way are entered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(pub(crate) Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Segment {
    Member(String),
    /// The list elements whose member has this value.
    Pick(String, String),
}

/// Text that is not a field path.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "the field path {text:?} {cause}; write it like spec.nodeName, \
     status.conditions[type=Ready].status or metadata.annotations[\"example.com/key\"]"
)]
pub struct InvalidPath {
    text: String,
    cause: &'static str,
}

impl FieldPath {
    /// Reads a path, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, InvalidPath> {
        parse_steps(text).map(Self).map_err(|cause| InvalidPath { text: clip(text, 256).to_owned(), cause })
    }

    /// The path through these members.
    pub fn of_members<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(|name| Segment::Member(name.to_owned())).collect())
    }

    /// About how much room it takes, in bytes.
    pub(crate) fn size(&self) -> usize {
        let text = |step: &Segment| match step {
            Segment::Member(name) => name.len(),
            Segment::Pick(member, value) => member.len() + value.len(),
        };
        self.0.iter().map(|step| 2 * size_of::<Segment>() + text(step)).sum()
    }

    pub(crate) fn starts_with(&self, names: &[&str]) -> bool {
        names.len() <= self.0.len()
            && names.iter().zip(&self.0).all(|(name, step)| matches!(step, Segment::Member(member) if member == name))
    }

    /// The values at this path: strings as they are, anything else as JSON text, nulls left out.
    pub fn values<'a>(&self, json: &'a str) -> Vec<Cow<'a, str>> {
        let mut values = Vec::new();
        collect(&self.0, Cursor::new(json), &mut values);
        values
    }
}

fn parse_steps(mut rest: &str) -> Result<Vec<Segment>, &'static str> {
    let mut steps = Vec::new();
    while !rest.is_empty() || steps.is_empty() {
        if let Some(quote) = ["[\"", "['"].into_iter().find(|open| rest.starts_with(open)) {
            let close = if quote == "['" { "']" } else { "\"]" };
            let (name, after) = rest[2..].split_once(close).ok_or("has an unclosed quote")?;
            steps.push(Segment::Member(name.to_owned()));
            rest = after;
        } else if let Some(inner) = rest.strip_prefix('[') {
            let (pick, after) = inner.split_once(']').ok_or("has an unclosed bracket")?;
            let (member, value) = pick.split_once('=').ok_or("has brackets without member=value")?;
            if member.is_empty() || !matches!(steps.last(), Some(Segment::Member(_))) {
                return Err("picks without naming a list and a member");
            }
            steps.push(Segment::Pick(member.to_owned(), value.to_owned()));
            rest = after;
        } else {
            if !steps.is_empty() {
                rest = rest.strip_prefix('.').ok_or("lacks a dot after a bracket")?;
            }
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            if name.is_empty() || name.contains(|c: char| c.is_whitespace() || "]*/".contains(c)) {
                return Err("has an empty name, or one that needs quotes");
            }
            steps.push(Segment::Member(name.to_owned()));
            rest = after;
        }
        if steps.len() > MAX_STEPS {
            return Err("is too deep");
        }
    }
    // Manifests and subscriptions keep their paths.
    steps.shrink_to_fit();
    Ok(steps)
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, step) in self.0.iter().enumerate() {
            match step {
                Segment::Pick(member, value) => write!(f, "[{member}={value}]")?,
                Segment::Member(name) if name.contains("\"]") => write!(f, "['{name}']")?,
                Segment::Member(name) if name.is_empty() || name.contains(|c: char| !c.is_alphanumeric()) => {
                    write!(f, "[\"{name}\"]")?;
                }
                Segment::Member(name) if place == 0 => f.write_str(name)?,
                Segment::Member(name) => write!(f, ".{name}")?,
            }
        }
        Ok(())
    }
}

fn collect<'a>(steps: &[Segment], mut place: Cursor<'a>, values: &mut Vec<Cow<'a, str>>) {
    if place.take(b'[') {
        while place.next_element() {
            match steps {
                [Segment::Pick(name, wanted), rest @ ..] if is_picked(place, name, wanted) => {
                    collect(rest, place, values)
                }
                [Segment::Pick(..), ..] => {}
                // Only one level is entered, which also bounds the recursion.
                _ if place.peek() == Some(b'[') => {}
                _ => collect(steps, place, values),
            }
            place.value();
        }
        return;
    }
    match steps {
        [] => values.extend(as_text(place.value())),
        [Segment::Member(name), rest @ ..] => {
            if let Some(inner) = place.member(name) {
                collect(rest, inner, values);
            }
        }
        [Segment::Pick(..), ..] => {}
    }
}

pub(crate) fn is_picked(element: Cursor, name: &str, wanted: &str) -> bool {
    element.member(name).and_then(|mut member| as_text(member.value())).is_some_and(|value| value == wanted)
}
