//! What became of one write of a plan, for the log and the history.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::api::{MAX_LINES, ObjectRef, Verb, url_for_messages};
use crate::cache::Object;
use crate::json::{FieldPath, FieldSet};
use crate::text::clip;
use crate::validate::{Call, ExtensionCall, is_deletion};

/// One write of a plan.
#[derive(Clone, Debug)]
pub struct WriteRecord {
    /// Its object, with the name that the host gave it.
    pub object: ObjectRef,
    /// How it ended.
    pub state: WriteState,
    verb: Verb,
    subresource: Option<String>,
    /// What an extension stands for, in place of the verb and the object.
    summary: Option<String>,
    /// Of an update.
    body: Option<Arc<str>>,
    seen: Option<Arc<Object>>,
}

/// How a write ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteState {
    /// It took effect.
    Sent,
    /// It was accepted, and changed nothing.
    Unchanged,
    /// It was refused with this status code.
    Refused(u16),
    /// It may have taken effect.
    Uncertain,
    /// An apply that could have changed nothing, or the repeat of a create that had been stored.
    LeftOut,
    /// Its turn never came.
    Skipped,
}

impl WriteState {
    /// Whether it took effect, or may have.
    pub fn may_have_changed(self) -> bool {
        matches!(self, Self::Sent | Self::Uncertain)
    }
}

impl fmt::Display for WriteState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sent => f.write_str("sent"),
            Self::Unchanged => f.write_str("sent, and changed nothing"),
            Self::Refused(0) | Self::Skipped => f.write_str("not sent"),
            Self::Refused(code) => write!(f, "refused with {code}"),
            Self::Uncertain => f.write_str("sent, with an unknown result"),
            Self::LeftOut => f.write_str("not sent, since nothing differs"),
        }
    }
}

impl WriteRecord {
    pub(super) fn new(call: Call, state: WriteState) -> Self {
        let Call { verb, object, subresource, body, extension, seen, .. } = call;
        let summary = extension.as_deref().map(|extension| match extension {
            ExtensionCall::Http(http) => format!("http {} {}", http.method, url_for_messages(http.url.as_str())),
            other => format!("{} {object}", other.name()),
        });
        let is_update = state.may_have_changed() && summary.is_none() && !matches!(verb, Verb::Create | Verb::Delete);
        let (body, seen) = if is_update { (Some(body), seen) } else { (None, None) };
        Self { object, state, verb, subresource, summary, body, seen }
    }

    /// Whether it is a delete or an eviction.
    pub fn is_deletion(&self) -> bool {
        is_deletion(self.verb, self.subresource.as_deref())
    }

    /// About how much room it takes, in bytes.
    pub fn size(&self) -> usize {
        let names = 128 + self.object.key.name.len() + self.summary.as_ref().map_or(0, String::len);
        size_of::<Self>() + names + self.body.as_ref().map_or(0, |body| body.len())
    }

    /// The fields in which an update differs from the object as it was cached. Values are shown only on request.
    pub fn changes(&self, with_values: bool) -> Vec<String> {
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_default();
        let before = self.seen.as_ref().map(|seen| parse(&seen.view(&self.object.kind, &FieldSet::whole())));
        let show = |value: &Value| clip(&value.to_string(), 200).to_owned();
        let line = |path: String, old: &Value, new: &Value| match (old, new) {
            (_, Value::Null) => format!("{path} removed"),
            _ if !with_values => format!("{path} set"),
            (Value::Null, _) => format!("{path}: {}", show(new)),
            _ => format!("{path}: {} (was {})", show(new), show(old)),
        };
        let (before, mut lines) = (before.unwrap_or_default(), Vec::new());
        match self.body.as_deref().map(parse) {
            Some(Value::Array(operations)) => {
                for operation in operations.iter().filter(|operation| operation["op"] != "test") {
                    let path = operation["path"].as_str().unwrap_or_default();
                    lines.push(line(
                        path.to_owned(),
                        before.pointer(path).unwrap_or(&Value::Null),
                        &operation["value"],
                    ));
                }
            }
            Some(body) => differences(&before, &body, &mut Vec::new(), &mut |path, old, new| {
                lines.extend((lines.len() <= MAX_LINES).then(|| line(path.to_string(), old, new)));
            }),
            None => {}
        }
        if lines.len() > MAX_LINES {
            lines.splice(MAX_LINES.., ["and more".to_owned()]);
        }
        lines
    }
}

impl fmt::Display for WriteRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.summary, &self.subresource) {
            (Some(summary), _) => f.write_str(summary),
            (None, Some(part)) => write!(f, "{} {part} of {}", self.verb.name(), self.object),
            (None, None) => write!(f, "{} {}", self.verb.name(), self.object),
        }
    }
}

fn differences<'a>(
    old: &Value,
    new: &'a Value,
    at: &mut Vec<&'a str>,
    found: &mut dyn FnMut(FieldPath, &Value, &Value),
) {
    match new {
        Value::Object(members) => {
            for (name, value) in members {
                at.push(name);
                differences(&old[name], value, at, found);
                at.pop();
            }
        }
        _ if old != new => found(FieldPath::of_members(at.iter().copied()), old, new),
        _ => {}
    }
}
