//! What `observe` knows of the objects, and which of them are due for a command.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use trimtab_core::api::{Key, Retry};
use trimtab_core::cache::{Object, WatchEvent};
use trimtab_core::controller::{Requeue, WorkQueue};

const RETRY: Retry = Retry { initial_ms: 250, max_ms: 60_000 };

#[derive(Default)]
pub(super) struct Observed {
    objects: BTreeMap<Arc<Key>, Arc<Object>>,
    /// Deletions that have not been reported, with the last state if that is known. A namesake may exist by now.
    deleted: HashMap<Key, Option<Arc<Object>>>,
    queue: WorkQueue,
    failures: HashMap<Arc<Key>, u32>,
    pub has_listed: bool,
}

/// One command to run.
pub(super) struct Call {
    pub key: Arc<Key>,
    pub is_deletion: bool,
    pub object: Option<Arc<Object>>,
}

impl Observed {
    pub fn handle(&mut self, event: WatchEvent, now: Instant) {
        match event {
            WatchEvent::Listed(listed, _) => {
                let keys: std::collections::HashSet<_> = listed.iter().map(Object::key).collect();
                let gone = Vec::from_iter(self.objects.keys().filter(|key| !keys.contains(&***key)).cloned());
                gone.iter().for_each(|key| self.remove(key, now));
                listed.into_iter().for_each(|object| self.put(object, now));
                self.has_listed = true;
            }
            WatchEvent::Applied(object) => self.put(object, now),
            WatchEvent::Deleted(object) => self.remove(&Arc::new(object.key().clone()), now),
            _ => {}
        }
    }

    /// Takes those of these keys for deleted that the list does not have.
    pub fn expect(&mut self, known: Vec<Key>, now: Instant) {
        for key in known.into_iter().map(Arc::new) {
            if !self.objects.contains_key(&key) {
                self.remove(&key, now);
            }
        }
    }

    /// Makes every object due again.
    pub fn resync(&mut self) {
        self.objects.keys().for_each(|key| self.queue.add_to_backlog(key));
    }

    fn put(&mut self, object: Object, now: Instant) {
        let key = Arc::new(object.key().clone());
        match self.objects.get(&key) {
            Some(old) if old.version() == object.version() => return,
            Some(old) if old.uid() != object.uid() => self.remove(&key, now),
            _ => {}
        }
        self.objects.insert(key.clone(), object.into());
        self.failures.remove(&key);
        self.queue.wake(&key, now);
    }

    fn remove(&mut self, key: &Arc<Key>, now: Instant) {
        let last = self.objects.remove(key);
        self.deleted.entry((**key).clone()).or_insert(last);
        self.queue.wake(key, now);
    }

    /// A key's deletion goes before its namesake.
    pub fn next(&mut self, now: Instant) -> Option<Call> {
        loop {
            let key = self.queue.pop(now)?;
            match (self.deleted.remove(&key), self.objects.get(&key)) {
                (Some(object), _) => return Some(Call { key, is_deletion: true, object }),
                (None, Some(object)) => return Some(Call { key, is_deletion: false, object: Some(object.clone()) }),
                (None, None) => self.queue.finish(&key, Requeue::default(), now),
            };
            self.queue.forget(&key);
        }
    }

    /// Returns whether a call that failed is to be tried again.
    pub fn finish(&mut self, call: Call, has_failed: bool, retries: u32, now: Instant) -> bool {
        let Call { key, is_deletion, object } = call;
        let failures = self.failures.remove(&key).unwrap_or_default() + 1;
        let is_retried = has_failed && failures <= retries;
        self.queue.finish(&key, Requeue { retry: is_retried.then_some(RETRY), ..Requeue::default() }, now);
        if is_retried {
            self.deleted.extend(is_deletion.then(|| ((*key).clone(), object)));
            self.failures.insert(key, failures);
        } else if is_deletion && self.objects.contains_key(&key) {
            self.queue.wake(&key, now);
        } else if is_deletion {
            self.queue.forget(&key);
        }
        is_retried
    }

    pub fn next_due(&self, now: Instant) -> Option<Instant> {
        self.queue.next_due(now)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;
    use trimtab_core::json::FieldSet;

    use super::*;

    fn object(name: &str, uid: &str, version: u32) -> Object {
        let metadata = json!({"name": name, "uid": uid, "resourceVersion": version.to_string()});
        Object::parse(&json!({"metadata": metadata}).to_string(), &FieldSet::whole()).unwrap()
    }

    /// Runs all calls to their end, with two retries. Those for `bad` fail.
    fn calls(observed: &mut Observed, now: &mut Instant) -> Vec<String> {
        let mut made = Vec::new();
        while let Some(due) = observed.next_due(*now) {
            *now = due.max(*now + Duration::from_millis(1));
            let Some(call) = observed.next(*now) else { continue };
            made.push(format!("{}{}", if call.is_deletion { "-" } else { "+" }, call.key));
            let has_failed = call.key.name == "bad";
            observed.finish(call, has_failed, 2, *now);
        }
        made
    }

    #[test]
    fn a_list_reports_only_what_changed_and_a_deletion_goes_before_its_namesake() {
        let (mut observed, mut now) = (Observed::default(), Instant::now());
        observed
            .handle(WatchEvent::Listed(vec![object("a", "1", 1), object("b", "2", 2), object("c", "3", 3)], 3), now);
        assert_eq!(calls(&mut observed, &mut now), ["+a", "+b", "+c"]);
        observed.handle(WatchEvent::Listed(vec![object("a", "1", 1), object("b", "4", 4)], 4), now);
        assert_eq!(calls(&mut observed, &mut now), ["-c", "-b", "+b"]);
        observed.expect(vec![Key::parse("a"), Key::parse("bad")], now);
        assert_eq!(calls(&mut observed, &mut now), ["-bad"; 3]);
        observed.resync();
        assert_eq!(calls(&mut observed, &mut now), ["+a", "+b"]);
    }
}
