//! Tells when repeating a server-side apply could change nothing.

use serde_json::Value;

use crate::check::Call;
use crate::object::Object;
use crate::path::FieldPath;
use crate::projection::Projection;
use crate::snapshot::Snapshot;
use crate::term::fingerprint;
use crate::trim::trim;

/// Bodies with more fields than this are compared with the whole object, which is cheaper.
const MAX_FIELDS: usize = 1_000;

/// Stands for the request: where it goes and what it says.
pub(crate) fn request_print(call: &Call) -> u64 {
    fingerprint(&(&call.object, &call.subresource, &call.body, call.options.force))
}

/// Stands for the fields of the object that the body names, so that a new status is no reason to
/// apply a spec again. Absent if the plugin does not read the kind.
pub(crate) fn object_print(call: &Call, object: &Object, snapshot: &Snapshot) -> Option<u64> {
    let view = snapshot.readable(&call.object.kind, call.object.key.namespace.as_deref()).ok()?;
    let body: Value = serde_json::from_str(&call.body).ok()?;
    let mut paths = Vec::new();
    leaves(&body, &mut Vec::new(), &mut paths);
    let named = if paths.len() > MAX_FIELDS { Projection::whole() } else { Projection::of(paths) };
    let seen = object.trimmed(&snapshot.contract.views[view].projection, None);
    Some(fingerprint(&trim(&seen, &named, None).ok()?.json))
}

fn leaves<'a>(value: &'a Value, at: &mut Vec<&'a str>, found: &mut Vec<FieldPath>) {
    match value {
        Value::Object(members) if !members.is_empty() || at.is_empty() => {
            for (name, value) in members {
                at.push(name);
                leaves(value, at, found);
                at.pop();
            }
        }
        _ => found.push(FieldPath::of_members(at.iter().copied())),
    }
}
