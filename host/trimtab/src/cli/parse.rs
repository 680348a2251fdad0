//! Values of flags that several commands have.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Map, Value};
use trimtab_core::api::{InvalidName, validate_label};
use trimtab_manager::Reference;
use trimtab_yaml as yaml;

pub use crate::duration::long_duration;

/// Reads a plugin's configuration, as YAML or JSON.
pub fn parse_config(text: &str) -> Result<Map<String, Value>> {
    parse_document(text)
}

/// Reads any value in that way.
pub fn parse_document<T: serde::de::DeserializeOwned + Default>(text: &str) -> Result<T> {
    let mut documents = yaml::parse(text, yaml::Limit::DOCUMENT)?;
    ensure!(documents.len() <= 1, "it holds several documents; make them one");
    Ok(documents.pop().map(yaml::Node::into_typed).transpose()?.unwrap_or_default())
}

/// Reads a DNS label.
pub fn label(text: &str) -> Result<String, InvalidName> {
    validate_label("name", text).map(|()| text.to_owned())
}

/// Reads a duration as Go writes one: `0`, `500ms`, `1m30s`.
pub fn duration(text: &str) -> Result<Duration> {
    let fitting = long_duration(text).ok().filter(|parsed| *parsed < Duration::from_secs(24 * 3600));
    fitting.ok_or_else(|| anyhow!("write a duration of less than a day, such as 500ms, 15s or 1m30s"))
}

/// An object in a namespace.
pub fn reference(text: &str) -> Result<Reference> {
    let (namespace, name) = text.split_once('/').ok_or_else(|| anyhow!("write it as NAMESPACE/NAME"))?;
    let reference = Reference { namespace: namespace.to_owned(), name: name.to_owned() };
    reference.key()?;
    Ok(reference)
}
