//! Reading and updating case files.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use trimtab_core::api::Outcome;
use trimtab_manager::API_VERSION;
use trimtab_yaml as yaml;
use trimtab_yaml::{Limit, Node};

use super::Case;

fn is_case(document: &Node) -> bool {
    document.text("kind") == Some("Case")
        && document.text("apiVersion").is_none_or(|version| version.starts_with("trimtab.dev/"))
}

impl Case {
    /// Reads a case with all of its objects. A file that has only objects is no case.
    pub fn read(file: &Path) -> Result<Option<Self>> {
        let documents = yaml::documents(file, Limit::OBJECTS)?;
        let read = || {
            ensure!(!documents.is_empty(), "it is empty; write a case in it, or remove it");
            let (mut cases, further): (Vec<_>, Vec<_>) =
                documents.into_iter().flat_map(Node::into_objects).partition(is_case);
            let Some(mut document) = cases.pop() else {
                let is_object = |document: &Node| document.get("metadata").is_some();
                ensure!(further.iter().all(is_object), "it needs apiVersion {API_VERSION} and kind Case");
                return Ok(None);
            };
            ensure!(cases.is_empty(), "it holds more than one Case; give each a file");
            let version = document.text("apiVersion");
            ensure!(version == Some(API_VERSION), "this Trimtab reads cases with apiVersion {API_VERSION}");
            let listed = document.list_mut("objects").map(std::mem::take).unwrap_or_default();
            let mut objects: Vec<_> = listed.into_iter().flat_map(Node::into_objects).chain(further).collect();
            let mut case: Case = document.into_typed()?;
            case.limits.validate()?;
            case.outcomes.iter().try_for_each(check_outcome)?;
            for other in std::mem::take(&mut case.objects_from) {
                objects.extend(yaml::read(&file.with_file_name("").join(other), Limit::OBJECTS)?);
            }
            case.objects = objects.into_iter().map(Value::from).collect();
            Ok(Some(case))
        };
        read().with_context(|| format!("cannot use {}", file.display()))
    }
}

/// A plugin would pass over a misspelt member, since outcomes may gain members.
fn check_outcome(outcome: &Value) -> Result<()> {
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(Outcome).to_value());
    let mut members = outcome.as_object().into_iter().flat_map(|members| members.keys());
    let unknown = members.find(|member| SCHEMA["properties"].get(member).is_none());
    unknown.map_or(Ok(()), |member| bail!("in `outcomes`: unknown field `{member}`"))
}

impl Case {
    /// The text of a case file with another `expect`. Everything else stays as it was written.
    pub fn with_expectation(text: &str, expect: &Value) -> Result<String> {
        let with_expect = |document: Node| {
            let (is_case, mut document) = (is_case(&document), Value::from(document));
            if is_case {
                document["expect"] = expect.clone();
            }
            document
        };
        let documents = yaml::parse(text, Limit::OBJECTS)?;
        ensure!(documents.iter().any(is_case), "its Case is inside a List; make it a document of its own");
        let documents: Vec<_> = documents.into_iter().map(with_expect).collect();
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
            let is_right = |parsed: Vec<Node>| parsed.into_iter().map(Value::from).collect::<Vec<_>>() == documents;
            if yaml::parse(&updated, Limit::OBJECTS).is_ok_and(is_right) {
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
