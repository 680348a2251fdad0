//! Finds the fields that a type reads, by asking its `Deserialize`.

use std::any::type_name;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};

/// As [`object!`](crate::object!), but the fields to see are those of the struct, and of the structs within it.
///
/// A map, an enum, a struct with a flattened member and any type of k8s-openapi are seen whole. A struct in which none
/// of these fields is present is left out of the object, so make it an `Option` unless one of them is required.
///
/// ```
/// use trimtab_sdk::prelude::*;
///
/// #[derive(serde::Deserialize)]
/// struct Pod {
///     metadata: Meta,
///     spec: Spec,
/// }
///
/// #[derive(serde::Deserialize)]
/// #[serde(rename_all = "camelCase")]
/// struct Spec {
///     node_name: Option<String>,
///     containers: Vec<Container>,
/// }
///
/// #[derive(serde::Deserialize)]
/// struct Container {
///     image: String,
///     resources: Option<trimtab_sdk::k8s_openapi::api::core::v1::ResourceRequirements>,
/// }
///
/// typed_object!(Pod, "v1");
/// let manifest = json!(Manifest::new("pods", "1").reads::<Pod>());
/// assert_eq!(
///     manifest["reads"][0]["fields"],
///     json!(["spec.nodeName", "spec.containers.image", "spec.containers.resources"]),
/// );
/// ```
#[macro_export]
macro_rules! typed_object {
    ($kind:ident, $api_version:expr) => {
        impl $crate::Object for $kind {
            const KIND: $crate::Kind = $crate::Kind::new($api_version, stringify!($kind));
            const FIELDS: $crate::Fields = $crate::Fields::Typed($crate::FieldsOf::new::<$kind>());

            fn meta(&self) -> &impl $crate::Metadata {
                &self.metadata
            }
        }
    };
}

/// The fields of a type; see [`typed_object!`].
#[derive(Clone, Copy, Debug)]
pub struct FieldsOf(fn(&[&'static str]) -> Option<Struct>);

/// A struct's own name and those of its members.
type Struct = (&'static str, &'static [&'static str]);

impl FieldsOf {
    /// Those of `T`.
    pub const fn new<T: DeserializeOwned>() -> Self {
        Self(|path| {
            let mut found = None;
            let _ = T::deserialize(Probe { path, found: &mut found });
            found
        })
    }

    /// None if the type takes the whole object.
    pub(crate) fn paths(self) -> Option<Vec<String>> {
        (self.0)(&[])?;
        let mut paths = Vec::new();
        self.collect(&mut Vec::new(), &mut Vec::new(), &mut paths);
        Some(paths)
    }

    fn collect(self, at: &mut Vec<&'static str>, within: &mut Vec<&'static str>, paths: &mut Vec<String>) {
        // A type that holds itself is seen whole from there on.
        let Some((name, members)) = (self.0)(at).filter(|(name, _)| !within.contains(name)) else {
            let step = |name: &&str| match name.chars().all(|it| it.is_ascii_alphanumeric()) {
                true => format!(".{name}"),
                false => format!("[{}]", serde_json::Value::from(*name)),
            };
            return paths.push(at.iter().map(step).collect::<String>().trim_start_matches('.').to_owned());
        };
        let is_root = at.is_empty();
        within.push(name);
        for member in members.iter().filter(|it| !(is_root && ["apiVersion", "kind", "metadata"].contains(it))) {
            at.push(member);
            self.collect(at, within, paths);
            at.pop();
        }
        within.pop();
    }
}

impl PartialEq for FieldsOf {
    fn eq(&self, other: &Self) -> bool {
        self.paths() == other.paths()
    }
}

impl Eq for FieldsOf {}

/// Input that has only one path. It notes the struct that is asked for at its end, and then fails.
struct Probe<'a> {
    path: &'a [&'static str],
    found: &'a mut Option<Struct>,
}

impl Probe<'_> {
    fn inner(&mut self, skipped: usize) -> Probe<'_> {
        Probe { path: &self.path[skipped..], found: self.found }
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom(""))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        members: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if !self.path.is_empty() {
            return visitor.visit_map(self);
        }
        let name = type_name::<V::Value>();
        let is_whole = members.is_empty() || ["k8s_openapi::", "trimtab_sdk::"].iter().any(|it| name.starts_with(it));
        *self.found = (!is_whole).then_some((name, members));
        Err(Error::custom(""))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        seed.deserialize(self.inner(0)).and(Err(Error::custom("")))
    }
}

impl<'de> MapAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        seed.deserialize(StrDeserializer::new(self.path[0])).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.inner(1)).and(Err(Error::custom("")))
    }
}
