//! Refuses patches that would destroy what their author could not see.

use serde_json::Value;

use crate::path::FieldPath;
use crate::plan::Verb;
use crate::projection::Projection;

/// Checks a patch. Returns whether it depends on what the object held, so that it must not be
/// applied to a later state.
pub(crate) fn check_patch(verb: Verb, body: &Value, seen: Option<&Projection>) -> Result<bool, String> {
    let mut overwritten = Vec::new();
    match verb {
        Verb::MergePatch => merge_overwrites(body, &mut Vec::new(), &mut overwritten),
        Verb::StrategicPatch => strategic_overwrites(body, &mut Vec::new(), &mut overwritten),
        Verb::JsonPatch => overwritten = json_overwrites(body)?,
        _ => {}
    }
    match overwritten.iter().find(|path| !seen.is_some_and(|seen| seen.sees(path))) {
        Some(path) if path.0.is_empty() => Err("it overwrites the object, which the plugin does not see whole".into()),
        Some(path) => {
            Err(format!("it overwrites {path}, which the plugin does not see whole; declare that field, or use apply"))
        }
        None => Ok(verb == Verb::JsonPatch || (verb == Verb::MergePatch && !overwritten.is_empty())),
    }
}

fn merge_overwrites<'a>(patch: &'a Value, at: &mut Vec<&'a str>, found: &mut Vec<FieldPath>) {
    match patch {
        Value::Null | Value::Array(_) => found.push(FieldPath::of_members(at.iter().copied())),
        Value::Object(members) => {
            for (name, value) in members {
                at.push(name);
                merge_overwrites(value, at, found);
                at.pop();
            }
        }
        _ => {}
    }
}

/// Which lists merge by key is in the API server's schema, so plain lists pass.
fn strategic_overwrites<'a>(patch: &'a Value, at: &mut Vec<&'a str>, found: &mut Vec<FieldPath>) {
    match patch {
        Value::Null => found.push(FieldPath::of_members(at.iter().copied())),
        Value::Array(elements) => elements.iter().for_each(|element| strategic_overwrites(element, at, found)),
        Value::Object(members) => {
            if members.contains_key("$patch") || members.contains_key("$retainKeys") {
                found.push(FieldPath::of_members(at.iter().copied()));
            }
            for (name, value) in members {
                at.push(name);
                strategic_overwrites(value, at, found);
                at.pop();
            }
        }
        _ => {}
    }
}

fn json_overwrites(patch: &Value) -> Result<Vec<FieldPath>, String> {
    let mut found = Vec::new();
    for operation in patch.as_array().ok_or("a JSON patch must be a list of operations")? {
        let sets_scalar = matches!(operation["op"].as_str(), Some("add" | "replace"))
            && matches!(operation["value"], Value::String(_) | Value::Number(_) | Value::Bool(_));
        for member in ["path", "from"] {
            if member == "from" && operation[member].is_null() {
                continue;
            }
            let steps = pointer_steps(&operation[member])?;
            let index = steps.iter().position(|step| step.parse::<i64>().is_ok());
            let appends = operation["op"] == "add" && steps.last().is_some_and(|step| step == "-");
            // Reading an undeclared field through `test` or `copy` is no better than writing it.
            if index.is_some() || !(sets_scalar || appends) || member == "from" {
                found.push(FieldPath::of_members(steps[..index.unwrap_or(steps.len())].iter().map(String::as_str)));
            }
        }
    }
    Ok(found)
}

pub(crate) fn pointer_steps(pointer: &Value) -> Result<Vec<String>, String> {
    let pointer = pointer.as_str().filter(|pointer| pointer.is_empty() || pointer.starts_with('/'));
    let pointer = pointer.ok_or("each operation of a JSON patch needs a path that starts with '/'")?;
    Ok(pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}
