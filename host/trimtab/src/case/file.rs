//! Reading and updating case files.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use trimtab_core::outcome::Outcome;

use super::Case;
use crate::plugin::document::API_VERSION;
use crate::yaml;

fn is_case(document: &Value) -> bool {
    document["kind"] == "Case"
        && document["apiVersion"].as_str().is_none_or(|version| version.starts_with("trimtab.dev/"))
}

impl Case {
    /// Reads a case with all of its objects. A file that has only objects is no case.
    pub fn read(file: &Path) -> Result<Option<Self>> {
        let (mut cases, further): (Vec<_>, Vec<_>) = yaml::read::<Value>(file)?.into_iter().partition(is_case);
        let read = || {
            let Some(document) = cases.pop() else {
                ensure!(!further.is_empty(), "it is empty; write a case in it, or remove it");
                let is_object = |document: &Value| document["metadata"].is_object() || document["items"].is_array();
                ensure!(further.iter().all(is_object), "it needs apiVersion {API_VERSION} and kind Case");
                return Ok(None);
            };
            ensure!(cases.is_empty(), "it holds more than one Case; give each a file");
            ensure!(document["apiVersion"] == API_VERSION, "this Trimtab reads cases with apiVersion {API_VERSION}");
            let mut case = parse(document)?;
            case.limits.validate().map_err(anyhow::Error::msg)?;
            case.outcomes.iter().try_for_each(check_outcome)?;
            let mut documents = [std::mem::take(&mut case.objects), further].concat();
            for other in std::mem::take(&mut case.objects_from) {
                documents.extend(yaml::read::<Value>(&file.with_file_name("").join(other))?);
            }
            case.objects = documents.into_iter().flat_map(objects_of).collect();
            Ok(Some(case))
        };
        read().with_context(|| format!("cannot use {}", file.display()))
    }
}

/// A member without a value counts as left out, and an error names its member.
fn parse(mut document: Value) -> Result<Case> {
    document.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    Case::deserialize(&document).map_err(|error| {
        let mut members = document.as_object().into_iter().flatten();
        let culprit = members.find(|(name, value)| Case::deserialize(json!({*name: value})).is_err());
        anyhow!("in `{}`: {error}", culprit.map_or("", |(name, _)| name))
    })
}

/// A plugin would pass over a misspelt member, since outcomes may gain members.
fn check_outcome(outcome: &Value) -> Result<()> {
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(Outcome).to_value());
    let mut members = outcome.as_object().into_iter().flat_map(|members| members.keys());
    let unknown = members.find(|member| SCHEMA["properties"].get(member).is_none());
    unknown.map_or(Ok(()), |member| bail!("in `outcomes`: unknown field `{member}`"))
}

/// A document itself or, if it is a list, its items.
fn objects_of(mut document: Value) -> Vec<Value> {
    let item_kind = document["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
    let (Some(item_kind), Some(Value::Array(items))) = (item_kind, document.get_mut("items")) else {
        return vec![document];
    };
    let mut items = std::mem::take(items);
    // The API server's own lists name the kind only once.
    for item in items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !item_kind.is_empty()) {
        item.entry("apiVersion").or_insert_with(|| document["apiVersion"].clone());
        item.entry("kind").or_insert_with(|| item_kind.as_str().into());
    }
    items.into_iter().flat_map(objects_of).collect()
}

impl Case {
    /// The text of a case file with another `expect`. Everything else stays as it was written.
    pub fn with_expectation(text: &str, expect: &Value) -> Result<String> {
        let mut documents: Vec<Value> = yaml::parse(text).map_err(anyhow::Error::msg)?;
        documents.iter_mut().filter(|document| is_case(document)).for_each(|case| case["expect"] = expect.clone());
        if let ([only], true) = (&documents[..], text.trim_start().starts_with('{')) {
            return Ok(format!("{only:#}\n"));
        }
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let block = yaml::write(&[json!({"expect": expect})])?.replace('\n', newline);
        let text = format!("{text}{}", if text.ends_with('\n') { "" } else { newline });
        let lines: Vec<_> = text.split_inclusive('\n').collect();

        // Where an `expect` is, else where one could go. The right place gives the right documents.
        let is_inner = |line: &str| line.starts_with([' ', '\t', '#', '\r', '\n']);
        let old = (0..lines.len()).filter(|at| lines[*at].starts_with("expect:")).map(|start| {
            let block = lines[start + 1..].iter().take_while(|line| is_inner(line));
            let last = block.enumerate().filter(|(_, line)| line.starts_with([' ', '\t'])).last();
            start..start + 1 + last.map_or(0, |(place, _)| place + 1)
        });
        let ends = (0..=lines.len()).filter(|at| lines.get(*at).is_none_or(|line| line.starts_with("---")));
        for place in old.chain(ends.map(|at| at..at)) {
            let updated = [&lines[..place.start], &[block.as_str()], &lines[place.end..]].concat().concat();
            if yaml::parse::<Value>(&updated).is_ok_and(|parsed| parsed == documents) {
                return Ok(updated);
            }
        }
        bail!("its layout leaves no place for `expect`; write the Case as a plain YAML mapping")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "# Why.\nkind: Case # here\napiVersion: trimtab.dev/v1alpha1\n";
    const OBJECT: &str = "---\nkind: Widget\nmetadata: {name: w}\n";

    #[test]
    fn an_update_keeps_comments_other_documents_and_line_endings() {
        let expect = json!({"retry": "later"});
        let block = "expect:\n  retry: later\n";
        for (before, after) in [
            (format!("{HEAD}{OBJECT}"), format!("{HEAD}{block}{OBJECT}")),
            (format!("{OBJECT}---\n{}", HEAD.trim_end()), format!("{OBJECT}---\n{HEAD}{block}")),
            (
                format!("{HEAD}expect:\n  actions:\n\n  - a: 1\n\n# Key.\nkey: k\n"),
                format!("{HEAD}{block}\n# Key.\nkey: k\n"),
            ),
        ] {
            assert_eq!(Case::with_expectation(&before, &expect).unwrap(), after);
            assert_eq!(
                Case::with_expectation(&before.replace('\n', "\r\n"), &expect).unwrap(),
                after.replace('\n', "\r\n")
            );
        }
    }
}
