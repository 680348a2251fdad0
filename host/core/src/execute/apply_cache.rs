//! Tells when repeating a server-side apply could change nothing.

use serde_json::Value;

use crate::cache::{Object, fingerprint};
use crate::json::prune;
use crate::json::{FieldPath, FieldSet, Segment};
use crate::reconcile::Snapshot;
use crate::validate::Call;

/// Bodies with more fields than this are compared with the whole object, which is cheaper.
const MAX_FIELDS: usize = 1_000;
/// So are those whose paths take more room than this. Each path repeats the names above it.
const MAX_PATH_BYTES: usize = 1 << 20;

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
    let few = leaves(&body, &mut Vec::new(), &mut paths, &mut { MAX_PATH_BYTES });
    let named = few.map_or_else(FieldSet::whole, |()| FieldSet::of(paths));
    let seen = object.pruned(&snapshot.views[view].field_set, None);
    Some(fingerprint(&prune(&seen, &named, None).json))
}

/// Gives up once they are too many or too long.
fn leaves<'a>(value: &'a Value, at: &mut Vec<&'a str>, found: &mut Vec<FieldPath>, room: &mut usize) -> Option<()> {
    match value {
        Value::Object(members) if !members.is_empty() || at.is_empty() => {
            for (name, value) in members {
                at.push(name);
                leaves(value, at, found, room)?;
                at.pop();
            }
        }
        _ => {
            *room = room.checked_sub(at.iter().map(|name| size_of::<Segment>() + name.len()).sum())?;
            found.push(FieldPath::of_members(at.iter().copied()));
        }
    }
    (found.len() <= MAX_FIELDS).then_some(())
}
