//! From a document to a Rust type. As in Kubernetes, a member without a value is an empty one.

use std::fmt::Display;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};

use crate::node::{Data, Node};

/// Why a document does not fit its type. It quotes no text, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", .place.map(|(line, column)| format!("at line {line}, column {column}: ")).unwrap_or_default())]
pub struct Misfit {
    cause: String,
    place: Option<(u64, u64)>,
}

impl Node {
    /// Reads it as a `T`.
    pub fn into_typed<T: DeserializeOwned>(self) -> Result<T, Misfit> {
        T::deserialize(self)
    }

    /// What a type gets that wants `empty` in place of no value.
    fn or(self, empty: Data) -> Self {
        if self.is_null() { Node { data: empty, ..self } } else { self }
    }
}

impl de::Error for Misfit {
    fn custom<T: Display>(cause: T) -> Self {
        Self { cause: cause.to_string(), place: None }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let expected = match expected.to_string().as_str() {
            "u32" => "a whole number, without quotes or a unit".to_owned(),
            "a sequence" => "a list".to_owned(),
            name if name == "a map" || name.starts_with("struct ") => "a mapping".to_owned(),
            other => other.to_owned(),
        };
        let found = match found {
            Unexpected::Str(_) => "text",
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Float(_) => "a number with a fraction or too many digits",
            Unexpected::Signed(_) | Unexpected::Unsigned(_) => "a number",
            Unexpected::Seq => "a list",
            Unexpected::Map => "a mapping",
            _ => "no value",
        };
        Self::custom(format!("expected {expected}, but found {found}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        match found {
            Unexpected::Signed(_) | Unexpected::Unsigned(_) => Self::custom(format!("{found} is out of range")),
            _ => Self::invalid_type(found, expected),
        }
    }
}

impl Misfit {
    /// The innermost place is the one that is kept.
    fn at(self, place: (u64, u64)) -> Self {
        Self { place: self.place.or(Some(place)), ..self }
    }
}

impl IntoDeserializer<'_, Misfit> for Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let key = |name, value: &Node| Node { place: value.place, data: Data::Text(name) };
        let result = match self.data {
            Data::Null => visitor.visit_unit(),
            Data::Bool(truth, _) => visitor.visit_bool(truth),
            Data::Number(number, _) => match (number.as_u64(), number.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Data::Text(text) => visitor.visit_string(text),
            Data::List(elements) => SeqDeserializer::new(elements.into_iter()).deserialize_any(visitor),
            Data::Map(members) => {
                let members = members.into_iter().map(|(name, value)| (key(name, &value), value));
                MapDeserializer::new(members).deserialize_any(visitor)
            }
        };
        result.map_err(|misfit| misfit.at(self.place))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.or(Data::Bool(false, "".into())).deserialize_any(visitor)
    }

    /// A namespace may be called `2024` or `no`.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let data = match self.data {
            Data::Bool(_, spelling) | Data::Number(_, spelling) => Data::Text(spelling.into()),
            other => other,
        };
        Node { data, ..self }.or(Data::Text(String::new())).deserialize_any(visitor)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_string(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.or(Data::List(Vec::new())).deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        // Serde would take a list's elements for a struct's fields.
        if let Data::List(_) = self.data {
            return Err(<Misfit as de::Error>::invalid_type(Unexpected::Seq, &visitor).at(self.place));
        }
        self.or(Data::Map(Vec::new())).deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value, Misfit> {
        let result = match self.data {
            Data::Text(name) => visitor.visit_enum(name.into_deserializer()),
            _ => Err(de::Error::custom(format!("expected one of {}", names.join(", ")))),
        };
        result.map_err(|misfit: Misfit| misfit.at(self.place))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct
        identifier ignored_any
    }
}
