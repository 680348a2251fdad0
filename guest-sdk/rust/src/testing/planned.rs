//! A plan as plain data to assert on.

use std::time::Duration;

use serde_json::{Value, json};

use crate::plan::{self, Effect};
use crate::{Kind, Manifest, Permission, Plan, Verb, Verdict};

/// What a reconcile decided.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Planned {
    /// The actions, in the order they were planned.
    pub actions: Vec<Action>,
    /// The plugin's judgement.
    pub verdict: Verdict,
    /// The key's new timer.
    pub requeue_after: Option<Duration>,
    /// The key's new memo, should every action succeed.
    pub memo: Option<Vec<u8>>,
}

/// One step of a plan.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Action {
    /// One line, such as `delete Pod default/a`, `merge-patch Job default/pi status`,
    /// `confirm Job default/pi`, `confirm-absent Job default/pi`, `event Completed`,
    /// `warning DeadlineExceeded`, `list Pod default`, `sync Pod,Service default` or `remember`.
    pub summary: String,
    /// A request's body, an extension's argument, or an Event's message; otherwise null.
    pub body: Value,
    /// A request's options, or null.
    pub options: Value,
    /// The indexes of the actions that it waits for.
    pub after: Vec<u32>,
    /// The id of its outcome.
    pub id: Option<String>,
}

impl Planned {
    /// The summary of each action but `remember`.
    pub fn summary(&self) -> Vec<&str> {
        self.actions.iter().map(|action| action.summary.as_str()).filter(|summary| *summary != "remember").collect()
    }

    /// The first action whose summary starts with this text. Panics if there is none.
    #[track_caller]
    pub fn action(&self, start: &str) -> &Action {
        match self.actions.iter().find(|action| action.summary.starts_with(start)) {
            Some(action) => action,
            None => panic!("no action starts with {start:?}: {:?}, {:?}", self.summary(), self.verdict),
        }
    }

    pub(super) fn new(plan: Plan, manifest: &Manifest) -> Self {
        let memo = plan.actions.iter().rev().find_map(|action| match &action.effect {
            Effect::Remember(memo) => Some(memo.clone()),
            _ => None,
        });
        Self {
            requeue_after: plan.requeue_after_ms().map(|ms| Duration::from_millis(ms.into())),
            actions: plan.actions.into_iter().map(|action| checked(action, manifest)).collect(),
            verdict: plan.verdict,
            memo,
        }
    }
}

fn checked(plan::Action { effect, options, after, id }: plan::Action, manifest: &Manifest) -> Action {
    let parsed = |json: &str| serde_json::from_str(json).unwrap_or_default();
    let (summary, body) = match effect {
        Effect::Request { verb, object, subresource, body } => {
            needs(verb).iter().for_each(|&needed| assert_asked(manifest, &object.kind, &subresource, needed));
            let summary =
                format!("{} {object} {}", json!(verb).as_str().unwrap_or_default(), subresource.unwrap_or_default());
            (summary.trim_end().to_owned(), parsed(&body))
        }
        Effect::Confirm(object, uid) => {
            assert_asked(manifest, &object.kind, &None, Permission::Get);
            (format!("{} {object}", if uid.is_some() { "confirm" } else { "confirm-absent" }), Value::Null)
        }
        Effect::Event { warning, reason, message, .. } => {
            (format!("{} {reason}", if warning { "warning" } else { "event" }), message.into())
        }
        Effect::Remember(_) => ("remember".to_owned(), Value::Null),
        Effect::Extension(name, argument) => (extension(&name, &argument, manifest), argument),
    };
    Action { summary, body, options: parsed(&options.to_json()), after, id }
}

/// Its summary.
fn extension(name: &str, argument: &Value, manifest: &Manifest) -> String {
    let text = |value: &Value, member: &str| value[member].as_str().map(str::to_owned);
    let kind =
        Kind::named(text(argument, "apiVersion").unwrap_or_default(), text(argument, "kind").unwrap_or("*".into()));
    let needed = match name {
        "list" => Some(Permission::List),
        "query" => Some(Permission::Query),
        "review" => Some(Permission::Create),
        "delete-collection" => Some(Permission::DeleteCollection),
        "confirm-gone" => Some(Permission::Get),
        _ => None,
    };
    needed.into_iter().for_each(|needed| assert_asked(manifest, &kind, &None, needed));
    if let Some(key) = text(argument, "key").filter(|_| name == "sign") {
        assert!(manifest.signing_keys.contains(&key), "the plan needs the key {key}; ask for it in the manifest");
        return format!("sign {key}");
    }
    if name == "http" || name == "metric" {
        let words = ["method", "url", "name"].iter().filter_map(|member| text(argument, member));
        return words.fold(name.to_owned(), |summary, word| format!("{summary} {word}"));
    }
    let named = argument["kinds"].as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
    let kinds: Vec<_> = named.iter().filter_map(|kind| text(kind, "kind")).collect();
    let place: Vec<_> = ["namespace", "name"].iter().filter_map(|member| text(argument, member)).collect();
    let words = [name.to_owned(), kinds.join(","), place.join("/")];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn needs(verb: Verb) -> &'static [Permission] {
    match verb {
        Verb::Get => &[Permission::Get],
        Verb::Create => &[Permission::Create],
        Verb::Replace => &[Permission::Update],
        Verb::Apply => &[Permission::Patch, Permission::Create],
        Verb::MergePatch | Verb::StrategicPatch | Verb::JsonPatch => &[Permission::Patch],
        Verb::Delete => &[Permission::Delete],
    }
}

fn assert_asked(manifest: &Manifest, kind: &Kind, subresource: &Option<String>, needed: Permission) {
    let asked = manifest.writes.iter().any(|write| {
        [kind, &Kind::ANY].contains(&&write.kind) && write.subresource == *subresource && write.verbs.contains(&needed)
    });
    let part = subresource.as_ref().map(|name| format!("/{name}")).unwrap_or_default();
    assert!(asked, "the plan needs {needed:?} on {}{part}; ask for it in the manifest", kind.kind);
}
