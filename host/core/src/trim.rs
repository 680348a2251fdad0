//! Copies the fields of a projection from JSON text to JSON text, in one pass and without a tree.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::names::Kind;
use crate::path::{Text, is_picked};
use crate::projection::{Node, Projection};

/// An object without its apiVersion, kind and resourceVersion: equal text means no relevant change.
pub(crate) struct Trimmed {
    pub json: String,
    pub version: Option<String>,
}

/// Trims an object. With a stamp, the result is a complete object again.
pub(crate) fn trim(json: &str, projection: &Projection, stamp: Option<(&Kind, u64)>) -> serde_json::Result<Trimmed> {
    let mut output = Output { bytes: Vec::with_capacity(json.len().min(2048) + 96), version: None, stamp };
    let copier = Copier { node: &projection.root, level: Level::Root, output: &mut output };
    copier.deserialize(&mut serde_json::Deserializer::from_str(json))?;
    let json = String::from_utf8(output.bytes).map_err(serde_json::Error::custom)?;
    Ok(Trimmed { json, version: output.version })
}

struct Output<'a> {
    bytes: Vec<u8>,
    version: Option<String>,
    stamp: Option<(&'a Kind, u64)>,
}

impl Output<'_> {
    fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    fn push_string(&mut self, text: &str) {
        // Writing to a vector cannot fail.
        let _ = serde_json::to_writer(&mut self.bytes, text);
    }

    fn push_comma(&mut self) {
        if !matches!(self.bytes.last(), Some(b'{' | b'[')) {
            self.bytes.push(b',');
        }
    }

    fn push_name(&mut self, name: &str) {
        self.push_comma();
        self.push_string(name);
        self.bytes.push(b':');
    }

    fn push_stamp(&mut self, level: Level) {
        match (self.stamp, level) {
            (Some((kind, _)), Level::Root) => {
                self.push_name("apiVersion");
                self.push_string(&kind.api_version);
                self.push_name("kind");
                self.push_string(&kind.kind);
            }
            (Some((_, version)), Level::Metadata) => {
                self.push_name("resourceVersion");
                self.push_string(&version.to_string());
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Root,
    Metadata,
    Inner,
    Element,
}

/// Copies one value. Its result says whether any wanted field was there.
struct Copier<'a, 'o> {
    node: &'a Node,
    level: Level,
    output: &'a mut Output<'o>,
}

impl<'de> DeserializeSeed<'de> for Copier<'_, '_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<bool, D::Error> {
        if self.node.whole && matches!(self.level, Level::Inner | Level::Element) {
            let raw: &RawValue = serde::Deserialize::deserialize(input)?;
            self.output.push(raw.get());
            return Ok(true);
        }
        input.deserialize_any(self)
    }
}

macro_rules! scalars_hold_no_fields {
    ($($method:ident($($scalar:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $scalar)?) -> Result<bool, E> {
            Ok(false)
        }
    )*};
}

impl<'de> Visitor<'de> for Copier<'_, '_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars_hold_no_fields!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<bool, A::Error> {
        self.output.push("{");
        self.output.push_stamp(self.level);
        let mut found = false;
        while let Some(Text(name)) = map.next_key()? {
            let (node, level) = match (self.level, &*name) {
                (Level::Root, "apiVersion" | "kind") | (Level::Metadata, "managedFields") => (None, Level::Inner),
                (Level::Root, "metadata") => (self.node.member(&name), Level::Metadata),
                (Level::Metadata, "resourceVersion") => {
                    self.output.version = map.next_value()?;
                    continue;
                }
                _ => (self.node.member(&name), Level::Inner),
            };
            let Some(node) = node else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            let start = self.output.bytes.len();
            self.output.push_name(&name);
            if map.next_value_seed(Copier { node, level, output: self.output })? {
                found = true;
            } else {
                self.output.bytes.truncate(start);
            }
        }
        self.output.push("}");
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<bool, A::Error> {
        if self.level == Level::Element {
            while list.next_element::<IgnoredAny>()?.is_some() {}
            return Ok(false);
        }
        self.output.push("[");
        let mut found = false;
        while let Some(element) = list.next_element::<&RawValue>()? {
            let Some(node) = element_node(self.node, element.get()) else { continue };
            self.output.push_comma();
            let copier = Copier { node: &node, level: Level::Element, output: self.output };
            found |= copier.deserialize(element).map_err(A::Error::custom)?;
        }
        self.output.push("]");
        Ok(found)
    }
}

/// What to keep of one element, if anything. Elements with none of the wanted members stay as
/// `{}`, so that positions hold.
fn element_node<'a>(list: &'a Node, element: &str) -> Option<Cow<'a, Node>> {
    if !element.starts_with('{') {
        return None;
    }
    let mut node = (!list.members.is_empty()).then_some(Cow::Borrowed(list));
    for (_, _, picked) in list.picks.iter().filter(|(name, value, _)| is_picked(element, name, value)) {
        match &mut node {
            Some(node) => node.to_mut().merge(picked),
            None => node = Some(Cow::Borrowed(picked)),
        }
    }
    node
}
