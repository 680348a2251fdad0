//! Plans as plain data, for people to read and for comparing two of them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use super::{Action, Effect, Plan, Verdict};
use crate::api::names::ObjectRef;
use crate::api::summary::abridge;
use crate::json::FieldPath;
use crate::text::clip;

impl Plan {
    /// Its actions in a few words each, with repeats folded and a long plan cut short.
    pub fn outline(&self) -> Vec<String> {
        let summaries: Vec<_> = self.actions.iter().map(|action| action.effect.summary()).collect();
        abridge(&summaries)
    }

    /// The plan with its bodies parsed and its defaults left out. Plans that mean the same are equal.
    pub fn to_value(&self) -> Value {
        let (retry, terminal) = match &self.verdict {
            Verdict::Done => (None, None),
            Verdict::Retry(cause) => (Some(cause), None),
            Verdict::Terminal(cause) => (None, Some(cause)),
        };
        let actions: Vec<_> = self.actions.iter().map(Action::to_value).collect();
        without_nulls(
            json!({"actions": actions, "retry": retry, "terminal": terminal, "requeueAfterMs": self.requeue_after_ms}),
        )
    }

    /// Where another plan first departs from this one, if it does. Values are shown only on request.
    pub fn difference(&self, other: &Plan, with_values: bool) -> Option<String> {
        let count = self.actions.len().max(other.actions.len());
        let of_action = (0..count).find_map(|index| match (self.actions.get(index), other.actions.get(index)) {
            (Some(ours), Some(theirs)) if ours.effect.summary() == theirs.effect.summary() => {
                let change = describe(&ours.to_value(), &theirs.to_value(), with_values)?;
                Some(format!("action {index} ({}): {change}", ours.effect.summary()))
            }
            (ours, theirs) => {
                let [ours, theirs] =
                    [ours, theirs].map(|action| action.map_or("nothing".to_owned(), |action| action.effect.summary()));
                Some(format!("action {index}: {theirs} instead of {ours}"))
            }
        });
        let rest = |plan: &Plan| Plan { actions: Vec::new(), verdict: plan.verdict.clone(), ..*plan }.to_value();
        of_action.or_else(|| describe(&rest(self), &rest(other), with_values))
    }
}

impl Action {
    fn to_value(&self) -> Value {
        let mut members = match &self.effect {
            Effect::Request(request) => json!({
                request.verb.name(): reference(&request.object),
                "subresource": request.subresource,
                "body": parsed(&request.body),
                "options": without_defaults(parsed(&request.options)),
            }),
            Effect::Confirm(object, uid) => json!({"confirm": reference(object), "uid": uid}),
            Effect::Event(event) => json!({
                "event": event.reason,
                "message": event.message,
                "warning": event.warning.then_some(true),
                "about": event.about.as_ref().map(reference),
            }),
            Effect::Remember(memo) => json!({"remember": memo_to_value(memo)}),
            Effect::Extension(name, argument) => json!({"extension": name, "argument": parsed(argument)}),
        };
        members["after"] = json!(Some(&self.after).filter(|after| !after.is_empty()));
        members["id"] = json!(self.id);
        without_nulls(members)
    }
}

/// A memo as text or, if it is none, as `{base64: ...}`.
pub fn memo_to_value(memo: &[u8]) -> Value {
    std::str::from_utf8(memo).map_or_else(|_| json!({"base64": STANDARD.encode(memo)}), Value::from)
}

fn reference(ObjectRef { kind, key }: &ObjectRef) -> Value {
    let name = Some(&key.name).filter(|name| !name.is_empty());
    without_nulls(json!({"apiVersion": kind.api_version, "kind": kind.kind, "namespace": key.namespace, "name": name}))
}

fn parsed(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { serde_json::from_str(text).unwrap_or_else(|_| text.into()) }
}

fn without_nulls(mut value: Value) -> Value {
    if let Value::Object(members) = &mut value {
        members.retain(|_, member| !member.is_null());
    }
    value
}

/// Languages differ in whether they spell out an option's default.
fn without_defaults(options: Value) -> Value {
    let Value::Object(members) = options else { return options };
    let members = members.into_iter().map(|(name, value)| (name, without_defaults(value)));
    let set: Map<_, _> = members.filter(|(_, value)| ![json!(null), json!(false), json!([])].contains(value)).collect();
    if set.is_empty() { Value::Null } else { set.into() }
}

fn describe(ours: &Value, theirs: &Value, with_values: bool) -> Option<String> {
    let (mut path, mut pair) = (Vec::new(), (Some(ours), Some(theirs)));
    if ours == theirs {
        return None;
    }
    while let (Some(Value::Object(ours)), Some(Value::Object(theirs))) = pair {
        let name = ours.keys().chain(theirs.keys()).find(|name| ours.get(*name) != theirs.get(*name))?;
        path.push(name.as_str());
        pair = (ours.get(name), theirs.get(name));
    }
    let path = FieldPath::of_members(path);
    let [ours, theirs] = [pair.0, pair.1].map(|value| value.map_or("absent".to_owned(), Value::to_string));
    Some(if with_values {
        format!("{path} is {} instead of {}", clip(&theirs, 200), clip(&ours, 200))
    } else {
        format!("{path} differs")
    })
}
