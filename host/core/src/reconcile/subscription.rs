//! A read of the cache, which stays as a subscription.

use crate::api::Key;
use crate::cache::{Object, Selector};

/// One question put to the cache. The number is an index into the plugin's views.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subscription {
    Object(usize, Key),
    Query(usize, Selector),
}

impl Subscription {
    /// A read that failed. No object has this key, so it only wakes when the view becomes readable.
    pub fn failed(view: usize) -> Self {
        Subscription::Object(view, Key::default())
    }

    pub fn view(&self) -> usize {
        let (Subscription::Object(view, _) | Subscription::Query(view, _)) = self;
        *view
    }

    pub fn includes(&self, view: usize, object: &Object) -> bool {
        self.view() == view
            && match self {
                Subscription::Object(_, key) => key == object.key(),
                Subscription::Query(_, selector) => selector.matches(object),
            }
    }
}

/// About how much room these reads take as subscriptions, in bytes.
pub(crate) fn weight<'a>(reads: impl IntoIterator<Item = &'a Subscription>) -> usize {
    // An index key with its anchor, or a test.
    const ENTRY: usize = 64;
    let own = |read: &Subscription| match read {
        Subscription::Object(_, key) => key.namespace.as_deref().map_or(0, str::len) + key.name.len(),
        Subscription::Query(_, selector) => ENTRY * selector.size() + selector.text_bytes(),
    };
    reads.into_iter().map(|read| size_of::<Subscription>() + 2 * ENTRY + own(read)).sum()
}
