//! Custom resources whose schemas come from Rust types.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::{Conditions, Kind, Manifest, Meta, Object, Quantity, Selector, Time};

/// A kind that comes with the plugin. `trimtab crd FILE` prints its CRD, and `dev` and `install` apply that.
#[derive(Clone, Debug)]
#[must_use]
pub struct CustomResource {
    kind: Kind,
    members: Value,
}

impl CustomResource {
    /// `T`'s kind, in a namespace. Doc comments, serde's defaults and schemars' ranges become part of its schema.
    pub fn of<T: Object + JsonSchema>() -> Self {
        let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>();
        Self {
            kind: T::KIND,
            members: json!({"apiVersion": T::KIND.api_version, "kind": T::KIND.kind, "schema": schema}),
        }
    }

    /// For a kind whose plural is not regular.
    pub fn plural(mut self, plural: &str) -> Self {
        self.members["plural"] = plural.into();
        self
    }

    /// For a kind without namespaces.
    pub fn cluster_scoped(mut self) -> Self {
        self.members["clusterScoped"] = true.into();
        self
    }
}

impl Manifest {
    /// Adds a custom resource, and reads all that its type has. Of several versions of a kind, the first is stored and
    /// read.
    pub fn defines(mut self, CustomResource { kind, members }: CustomResource) -> Self {
        let is_first = !self.defines.iter().any(|other| other["kind"] == members["kind"]);
        self.defines.push(members.clone());
        let names = members["schema"]["properties"].as_object().into_iter().flat_map(|all| all.keys());
        let paths: Vec<_> = names.map(String::as_str).filter(|name| *name != "metadata").collect();
        if is_first { self.read(kind, Some(&paths)) } else { self }
    }
}

macro_rules! schemas {
    ($($type:ident => $schema:tt),*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Meta => {"type": "object"},
    Time => {"type": "string", "format": "date-time"},
    Quantity => {"x-kubernetes-int-or-string": true},
    Selector => {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    Conditions => {"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
}
