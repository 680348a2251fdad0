//! Turns one kind's messages into JSON, and steps over the fields that a field set lacks.

use std::ops::Range;

use super::descriptors::{Descriptor, Field, Shape, Type};
use super::scalars;
use super::wire::{self, Value, bytes_or_empty, first_fields};
use super::{Result, Unreadable};
use crate::json::{FieldPath, FieldSet, FieldTree};

/// Reads the objects of one kind. What it writes has all of the field set, and may have more.
pub struct Transcoder {
    root: &'static Descriptor,
    wanted: Wanted,
    writer: Writer,
}

enum Wanted {
    /// Even a field that a later Kubernetes has added, which makes the object unreadable.
    All,
    /// By a field's place.
    Only(Vec<(usize, Wanted)>),
}

/// Its buffers serve one object after another.
#[derive(Default)]
struct Writer {
    json: String,
    /// For each message that is being written, where each of its fields lies.
    spans: Vec<Range<usize>>,
    skips_unknown: bool,
}

impl Transcoder {
    /// Absent if the kind, or one of the fields, has no descriptor.
    pub fn new(api_version: &str, kind: &str, fields: &FieldSet) -> Option<Self> {
        let root = Descriptor::of_kind(api_version, kind)?;
        let mut tree = fields.union(&FieldSet::only([FieldPath::of_members(["metadata", "resourceVersion"])])).root;
        tree.members.retain(|(name, _)| !["apiVersion", "kind"].contains(&name.as_str()));
        Some(Self { root, wanted: Wanted::of(root, &tree)?, writer: Writer::default() })
    }

    /// For objects of any kind, of which the API server is asked for only the metadata.
    pub fn of_metadata(fields: &FieldSet) -> Option<Self> {
        Self::new("meta.k8s.io/v1", "PartialObjectMetadata", fields)
    }

    /// The JSON of an object, without its `apiVersion`, its `kind` and its `managedFields`.
    pub fn json(&mut self, message: &[u8]) -> Result<&str> {
        let writer = &mut self.writer;
        writer.spans.clear();
        writer.json.clear();
        writer.json.shrink_to(16 << 10);
        writer.value(Type::Message(self.root), &self.wanted, Some(Value::Bytes(message)), 0)?;
        Ok(&writer.json)
    }
}

/// The JSON of these members, and of all that the descriptor knows of the message.
pub(super) fn known_fields(descriptor: &Descriptor, message: &[u8], first: [(&str, &str); 2]) -> Result<String> {
    let mut writer = Writer { json: String::with_capacity(512), spans: Vec::with_capacity(32), skips_unknown: true };
    writer.json.push('{');
    for (name, text) in first {
        writer.comma();
        writer.json.extend(["\"", name, "\":"]);
        scalars::write_string(text.as_bytes(), &mut writer.json)?;
    }
    writer.members(descriptor, &Wanted::All, message, 0)?;
    Ok(writer.json + "}")
}

impl Wanted {
    fn of(descriptor: &Descriptor, tree: &FieldTree) -> Option<Self> {
        // Which elements of a list are picked is left to the pruning that follows.
        let mut merged = tree.clone();
        while let Some((_, _, picked)) = merged.picks.pop() {
            merged.merge(&picked);
        }
        if merged.whole {
            return Some(Self::All);
        }
        let mut unknown = merged.members.len();
        Self::among(descriptor, &merged, &mut unknown).filter(|_| unknown == 0)
    }

    fn among(descriptor: &Descriptor, tree: &FieldTree, unknown: &mut usize) -> Option<Self> {
        let mut wanted = Vec::new();
        for (place, field) in descriptor.message().fields.iter().enumerate() {
            let inner = match (field.shape, field.r#type, tree.member(field.name)) {
                (Shape::Inline, Type::Message(inner), _) => Self::among(inner, tree, unknown)?,
                (_, _, None) => continue,
                (shape, Type::Message(inner), Some(tree)) if shape != Shape::Map => Self::of(inner, tree)?,
                _ => Self::All,
            };
            *unknown = unknown.saturating_sub((field.shape != Shape::Inline).into());
            wanted.push((place, inner));
        }
        Some(Self::Only(wanted))
    }
}

impl Writer {
    fn value(&mut self, r#type: Type, wanted: &Wanted, value: Option<Value>, depth: u8) -> Result<()> {
        let Type::Message(descriptor) = r#type else { return scalars::write(r#type, value, &mut self.json) };
        self.json.push('{');
        self.members(descriptor, wanted, bytes_or_empty(value)?, depth)?;
        self.json.push('}');
        Ok(())
    }

    fn members(&mut self, descriptor: &Descriptor, wanted: &Wanted, bytes: &[u8], depth: u8) -> Result<()> {
        let (message, first, mut rest) = (descriptor.message(), self.spans.len(), bytes);
        self.spans.resize(first + message.fields.len(), 0..0);
        while !rest.is_empty() {
            let start = bytes.len() - rest.len();
            let place = message.places.get(wire::field(&mut rest)?.0 as usize).filter(|place| **place != u8::MAX);
            match place.map(|place| &mut self.spans[first + usize::from(*place)]) {
                Some(span) => *span = if span.end == 0 { start } else { span.start }..bytes.len() - rest.len(),
                None if matches!(wanted, Wanted::All) && !self.skips_unknown => return Err(Unreadable),
                None => {}
            }
        }
        let mut write = |place: usize, wanted| {
            let span = self.spans[first + place].clone();
            self.member(&message.fields[place], wanted, &bytes[span], depth)
        };
        match wanted {
            Wanted::All => (0..message.fields.len()).try_for_each(|place| write(place, wanted)),
            Wanted::Only(fields) => fields.iter().try_for_each(|(place, wanted)| write(*place, wanted)),
        }?;
        self.spans.truncate(first);
        Ok(())
    }

    /// `span` runs from the field's first value to its last.
    fn member(&mut self, field: &Field, wanted: &Wanted, mut span: &[u8], depth: u8) -> Result<()> {
        if (span.is_empty() && field.omits_empty) || (depth == 1 && field.name == "managedFields") {
            return Ok(());
        }
        let all = std::iter::from_fn(|| wire::field(&mut span).ok());
        let mut values = all.filter_map(|(number, value)| (number == field.number).then_some(value));
        let first = values.next();
        match (field.shape, field.r#type, first) {
            (Shape::Inline, Type::Message(inner), _) => {
                return self.members(inner, wanted, bytes_or_empty(first)?, depth);
            }
            (Shape::One, _, Some(Value::Number(0) | Value::Bytes([]))) if field.omits_empty => return Ok(()),
            _ => self.comma(),
        }
        self.json.extend(["\"", field.name, "\":"]);
        match (field.shape, first) {
            (Shape::One | Shape::Inline, _) | (Shape::Optional, Some(_)) => {
                self.value(field.r#type, wanted, first, depth + 1)?
            }
            (_, None) => self.json.push_str("null"),
            (Shape::List, _) => {
                self.json.push('[');
                for value in first.into_iter().chain(values) {
                    self.comma();
                    self.value(field.r#type, wanted, Some(value), depth + 1)?;
                }
                self.json.push(']');
            }
            (Shape::Map, _) => {
                self.json.push('{');
                for entry in first.into_iter().chain(values) {
                    let [key, value] = first_fields(entry.bytes()?)?;
                    self.comma();
                    scalars::write_string(bytes_or_empty(key)?, &mut self.json)?;
                    self.json.push(':');
                    self.value(field.r#type, wanted, value, depth + 1)?;
                }
                self.json.push('}');
            }
        }
        Ok(())
    }

    fn comma(&mut self) {
        if !matches!(self.json.as_bytes().last(), Some(b'{' | b'[')) {
            self.json.push(',');
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// A name, a label, and the field 99 of the metadata, which no Kubernetes has yet.
    const NEWER: &[u8] = b"\x0a\x0e\x0a\x01a\x5a\x06\x0a\x01k\x12\x01<\x98\x06\x01";

    #[test]
    fn an_unknown_field_matters_only_where_it_could_be_wanted() {
        let read = |fields| Transcoder::of_metadata(&fields).unwrap().json(NEWER).map(str::to_owned);
        assert_eq!(read(FieldSet::of([])).unwrap(), r#"{"metadata":{"name":"a","labels":{"k":"\u003c"}}}"#);
        assert_eq!(read(FieldSet::whole()), Err(Unreadable));
        assert!(Transcoder::of_metadata(&FieldSet::of([FieldPath::of_members(["metadata", "later"])])).is_none());
    }

    #[test]
    fn damaged_bytes_give_json_or_an_error() {
        let (mut random, mut transcoder) =
            (StdRng::seed_from_u64(1), Transcoder::of_metadata(&FieldSet::of([])).unwrap());
        let mut readable = 0;
        for _ in 0..20_000 {
            let mut bytes = NEWER.to_vec();
            (0..2).for_each(|_| bytes[random.random_range(0..NEWER.len())] = random.random());
            if let Ok(json) = transcoder.json(&bytes) {
                readable += usize::from(serde_json::from_str::<serde_json::Value>(json).unwrap().is_object());
            }
        }
        assert!((100..19_000).contains(&readable), "{readable}");
    }
}
