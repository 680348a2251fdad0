//! What each field's number stands for, and how the API server writes it in JSON.
//!
//! `descriptors.txt` has a line with each message's name, and below it one for each field, in the order of the JSON:
//! its number, its name, its shape, its type, and `omitempty` if it is left out while it is empty.

use std::sync::OnceLock;

const TEXT: &str = include_str!("../../descriptors.txt");

pub(super) struct Message {
    pub fields: Vec<Field>,
    /// By a field's number, its place among the fields.
    pub places: Vec<u8>,
}

pub(super) struct Field {
    pub number: u64,
    pub name: &'static str,
    pub shape: Shape,
    pub r#type: Type,
    pub omits_empty: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    One,
    Optional,
    List,
    Map,
    /// In JSON, its fields stand among those of the message that holds it.
    Inline,
}

#[derive(Clone, Copy)]
pub(super) enum Type {
    Bool,
    Integer,
    String,
    Bytes,
    Time,
    MicroTime,
    Quantity,
    IntOrString,
    Message(&'static Descriptor),
    /// Its JSON does not follow from its protobuf.
    Opaque,
}

/// A message that is parsed when it is first needed.
pub(super) struct Descriptor {
    name: &'static str,
    lines: &'static str,
    parsed: OnceLock<Message>,
}

impl Descriptor {
    /// The one with a name such as `meta/v1.Status`.
    pub fn named(name: &str) -> Option<&'static Self> {
        static ALL: OnceLock<Vec<Descriptor>> = OnceLock::new();
        let all = ALL.get_or_init(|| {
            let blocks = TEXT.split("\n\n").skip(1).map(|block| block.split_once('\n').unwrap_or((block, "")));
            blocks.map(|(name, lines)| Self { name, lines, parsed: OnceLock::new() }).collect()
        });
        all.binary_search_by_key(&name, |descriptor| descriptor.name).ok().map(|place| &all[place])
    }

    /// That of one of Kubernetes' own kinds.
    pub fn of_kind(api_version: &str, kind: &str) -> Option<&'static Self> {
        let (group, version) = api_version.split_once('/').unwrap_or(("core", api_version));
        let (package, domain) = group.split_once('.').unwrap_or((group, "k8s.io"));
        let package = if kind == "Status" { "meta" } else { package };
        Self::named(&format!("{package}/{version}.{kind}")).filter(|_| format!(".{domain}").ends_with(".k8s.io"))
    }

    pub fn message(&self) -> &Message {
        self.parsed.get_or_init(|| {
            let fields: Vec<_> =
                self.lines.lines().map(|line| parse_field(line).expect("a test reads every line")).collect();
            let mut places = vec![u8::MAX; fields.iter().map(|field| field.number as usize + 1).max().unwrap_or(0)];
            (0..).zip(&fields).for_each(|(place, field)| places[field.number as usize] = place);
            Message { fields, places }
        })
    }
}

fn parse_field(line: &'static str) -> Option<Field> {
    let mut words = line.split_whitespace();
    let (number, name) = (words.next()?.parse().ok()?, words.next()?);
    let shape = match words.next()? {
        "one" => Shape::One,
        "optional" => Shape::Optional,
        "list" => Shape::List,
        "map" => Shape::Map,
        "inline" => Shape::Inline,
        _ => return None,
    };
    let r#type = match words.next()? {
        "bool" => Type::Bool,
        "integer" => Type::Integer,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "Time" => Type::Time,
        "MicroTime" => Type::MicroTime,
        "Quantity" => Type::Quantity,
        "IntOrString" => Type::IntOrString,
        "opaque" => Type::Opaque,
        message => Type::Message(Descriptor::named(message)?),
    };
    Some(Field { number, name, shape, r#type, omits_empty: words.next().is_some() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth(descriptor: &Descriptor, room: usize) -> usize {
        let inner = descriptor.message().fields.iter().filter_map(|field| match field.r#type {
            Type::Message(inner) => Some(depth(inner, room.checked_sub(1).expect("no message holds itself"))),
            _ => None,
        });
        1 + inner.max().unwrap_or(0)
    }

    #[test]
    fn every_message_is_readable_and_of_bounded_depth() {
        let names = TEXT.lines().filter(|line| line.starts_with(char::is_alphabetic));
        assert!(names.map(|name| depth(Descriptor::named(name).unwrap(), 20)).max() > Some(8));
    }

    #[test]
    fn another_group_with_the_same_first_word_has_no_descriptor() {
        assert!(Descriptor::of_kind("coordination.k8s.io/v1", "Lease").is_some());
        for group in ["coordination.example.com/v1", "coordination.x-k8s.io/v1", "coordination.k8s.io/v2"] {
            assert!(Descriptor::of_kind(group, "Lease").is_none());
        }
    }
}
