//! Refuses patches that would destroy what their author could not see.

use serde_json::Value;

use super::denial::InvalidAction;
use crate::api::Verb;
use crate::json::{FieldPath, FieldSet, Segment};

/// As deep as serde_json reads.
const MAX_POINTER_STEPS: usize = 128;

/// Checks a patch. Returns whether it depends on what the object held, so that it must not be
/// applied to a later state.
pub(crate) fn check_patch(verb: Verb, body: &Value, seen: Option<&FieldSet>) -> Result<bool, InvalidAction> {
    // One path is walked in place: a copy for each overwrite could take the square of the body's size.
    let mut walk = Walk { seen, at: FieldPath(Vec::new()), has_overwritten: false };
    match verb {
        Verb::MergePatch => walk.merge(body)?,
        Verb::StrategicPatch => walk.strategic(body)?,
        Verb::JsonPatch => walk.json(body)?,
        _ => {}
    }
    Ok(verb == Verb::JsonPatch || (verb == Verb::MergePatch && walk.has_overwritten))
}

struct Walk<'a> {
    seen: Option<&'a FieldSet>,
    at: FieldPath,
    has_overwritten: bool,
}

impl Walk<'_> {
    fn overwrite(&mut self) -> Result<(), InvalidAction> {
        self.has_overwritten = true;
        match &self.at {
            path if self.seen.is_some_and(|seen| seen.sees(path)) => Ok(()),
            path if path.0.is_empty() => Err(InvalidAction::OverwritesObject),
            path => Err(InvalidAction::OverwritesField(path.clone())),
        }
    }

    fn members(
        &mut self,
        patch: &Value,
        visit: fn(&mut Self, &Value) -> Result<(), InvalidAction>,
    ) -> Result<(), InvalidAction> {
        for (name, value) in patch.as_object().into_iter().flatten() {
            self.at.0.push(Segment::Member(name.clone()));
            visit(self, value)?;
            self.at.0.pop();
        }
        Ok(())
    }

    fn merge(&mut self, patch: &Value) -> Result<(), InvalidAction> {
        match patch {
            Value::Null | Value::Array(_) => self.overwrite(),
            _ => self.members(patch, Self::merge),
        }
    }

    /// Which lists merge by key is in the API server's schema, so plain lists pass.
    fn strategic(&mut self, patch: &Value) -> Result<(), InvalidAction> {
        if let Value::Array(elements) = patch {
            return elements.iter().try_for_each(|element| self.strategic(element));
        }
        if patch.is_null() || patch.get("$patch").is_some() || patch.get("$retainKeys").is_some() {
            self.overwrite()?;
        }
        self.members(patch, Self::strategic)
    }

    fn json(&mut self, patch: &Value) -> Result<(), InvalidAction> {
        for operation in patch.as_array().ok_or(InvalidAction::NotAList)? {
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
                    self.at = FieldPath::of_members(steps[..index.unwrap_or(steps.len())].iter().map(String::as_str));
                    self.overwrite()?;
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn pointer_steps(pointer: &Value) -> Result<Vec<String>, InvalidAction> {
    let pointer = pointer.as_str().filter(|pointer| pointer.is_empty() || pointer.starts_with('/'));
    let pointer = pointer.ok_or(InvalidAction::MalformedPointer)?;
    if pointer.matches('/').count() > MAX_POINTER_STEPS {
        return Err(InvalidAction::LongPointer(MAX_POINTER_STEPS));
    }
    Ok(pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}
