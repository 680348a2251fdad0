//! Template hashes, which each manager computes in its own way.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::mirror::{Contents, metadata};

const LABELS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];
/// Anything shorter was made up by a scenario, and could be part of other words.
const SHORTEST: usize = 5;

/// The hashes that a namespace has seen, called `h1`, `h2` and so on for each owner, in the order of their arrival.
#[derive(Clone, Default)]
pub(super) struct Hashes(Vec<Hash>);

#[derive(Clone)]
struct Hash {
    text: String,
    owner: String,
    alias: String,
}

impl Hashes {
    /// Notes the hash of a ReplicaSet or a ControllerRevision that is named for it.
    pub fn learn(&mut self, object: &Value) {
        let Some(text) = LABELS.iter().find_map(|label| object["metadata"]["labels"][label].as_str()) else { return };
        let Some(owner) = metadata(object, "name").strip_suffix(text) else { return };
        if text.len() >= SHORTEST && self.0.iter().all(|known| known.text != text) {
            let alias = format!("h{}", self.0.iter().filter(|known| known.owner == owner).count() + 1);
            self.0.push(Hash { text: text.into(), owner: owner.into(), alias });
        }
    }

    fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, hash| text.replace(&hash.text, &hash.alias))
    }
}

impl Contents {
    /// With each hash replaced by its alias, except in the keys of the objects, which keep their real names.
    pub(super) fn without_hashes(&self) -> Cow<'_, Self> {
        if self.hashes.0.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut hidden = self.clone();
        for object in hidden.objects.values_mut() {
            *object = Arc::new(serde_json::from_str(&self.hashes.hide(&object.to_string())).expect("it is still JSON"));
        }
        hidden.former.values_mut().for_each(|(_, name)| *name = self.hashes.hide(name));
        let events = std::mem::take(&mut hidden.events).into_iter();
        hidden.events = events.map(|((subject, reason), from)| ((self.hashes.hide(&subject), reason), from)).collect();
        Cow::Owned(hidden)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn hashes_are_numbered_for_each_owner_and_keep_their_number() {
        let mut hashes = Hashes::default();
        for (owner, hash) in [("web", "zzzzzz"), ("db", "cccccc"), ("web", "bbbbbb"), ("web", "zzzzzz"), ("web", "old")]
        {
            hashes.learn(&json!({ "metadata": { "name": format!("{owner}-{hash}"), "labels": { LABELS[0]: hash } } }));
        }
        assert_eq!(hashes.hide("web-zzzzzz db-cccccc web-bbbbbb-x7k2p web-old"), "web-h1 db-h1 web-h2-x7k2p web-old");
    }
}
