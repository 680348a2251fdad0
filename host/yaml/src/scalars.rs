//! What the parser's options leave different from kubectl: `oN` and `1234e567` are text, `09` and `1e+06` integers.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};
use serde_saphyr::{Location, Spanned, Tagged};

use crate::error::Unreadable;
use crate::node::{Data, Node};

/// A value as the parser takes it, with its place and its tag.
pub(crate) type Parsed = Spanned<Tagged<Reading>>;

pub(crate) enum Reading {
    Null,
    Bool(bool),
    Number(Number),
    /// A number that JSON has no room for.
    OutOfRange,
    Text(String),
    List(Vec<Parsed>),
    Map(Vec<(Spanned<String>, Parsed)>),
}

/// The value that kubectl makes of a part of `text`.
pub(crate) fn resolve_scalars(parsed: Parsed, text: &str) -> Result<Node, Unreadable> {
    let Spanned { value: Tagged(reading, tag), referenced, defined } = parsed;
    let (span, place) = (defined.span(), place_of(referenced));
    let bytes = span.byte_offset().zip(span.byte_len());
    let spelling = bytes.and_then(|(start, length)| text.get(start as usize..(start + length) as usize));
    let spelling = spelling.unwrap_or_default();
    let number = |number| Data::Number(whole(number), spelling.into());
    let data = match reading {
        Reading::Null => Data::Null,
        Reading::Bool(_) if tag.is_none() && is_in_mixed_case(spelling) => Data::Text(spelling.to_owned()),
        Reading::Bool(truth) => Data::Bool(truth, spelling.into()),
        Reading::Number(read) => number(read),
        Reading::OutOfRange if !spelling.contains(|c: char| c.is_ascii_digit()) => {
            let (line, column) = place;
            return Err(Unreadable::Invalid(format!(
                "JSON has no number {spelling} at line {line}, column {column}; put it in quotes"
            )));
        }
        Reading::OutOfRange => decimal(spelling).map_or_else(|| Data::Text(spelling.to_owned()), number),
        Reading::Text(read) if tag.is_none() && read == spelling => decimal(spelling).map_or(Data::Text(read), number),
        Reading::Text(read) => Data::Text(read),
        Reading::List(elements) => {
            Data::List(elements.into_iter().map(|element| resolve_scalars(element, text)).collect::<Result<_, _>>()?)
        }
        Reading::Map(members) => {
            let member = |(key, value): (Spanned<String>, _)| {
                Ok((key.value, Node { place: place_of(key.referenced), ..resolve_scalars(value, text)? }))
            };
            Data::Map(members.into_iter().map(member).collect::<Result<_, Unreadable>>()?)
        }
    };
    Ok(Node { place, data })
}

fn place_of(location: Location) -> (u64, u64) {
    (location.line(), location.column())
}

/// Unlike `off`, `Off` and `OFF`.
fn is_in_mixed_case(word: &str) -> bool {
    word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase)
}

fn decimal(spelling: &str) -> Option<Number> {
    let digits = Some(spelling).filter(|text| text.starts_with(|c: char| c.is_ascii_digit() || "+-".contains(c)))?;
    Number::from_f64(digits.replace('_', "").parse().ok()?)
}

/// kubectl sends a float without a fraction as an integer.
fn whole(number: Number) -> Number {
    let float = number.as_f64().filter(|_| number.is_f64());
    float.and_then(|float| float.to_string().parse::<i64>().ok()).map_or(number, Number::from)
}

/// The value as it is read back once it has been written.
pub fn with_whole_numbers(value: Value) -> Value {
    match value {
        Value::Number(number) => whole(number).into(),
        Value::Array(elements) => elements.into_iter().map(with_whole_numbers).collect(),
        Value::Object(members) => members.into_iter().map(|(name, value)| (name, with_whole_numbers(value))).collect(),
        other => other,
    }
}

impl<'de> Deserialize<'de> for Reading {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Reading;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Reading, E> {
        Ok(Reading::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Reading, E> {
        Ok(Reading::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Reading, E> {
        Ok(Reading::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Reading, E> {
        Ok(Reading::Number(number.into()))
    }

    fn visit_i128<E>(self, _: i128) -> Result<Reading, E> {
        Ok(Reading::OutOfRange)
    }

    fn visit_u128<E>(self, _: u128) -> Result<Reading, E> {
        Ok(Reading::OutOfRange)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Reading, E> {
        Ok(Number::from_f64(number).map_or(Reading::OutOfRange, Reading::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Reading, E> {
        Ok(Reading::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Reading, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Reading::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Reading, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Reading::Map)
    }
}
