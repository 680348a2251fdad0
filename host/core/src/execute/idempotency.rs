//! The idempotency keys of a key's HTTP requests.

use crate::cache::fingerprint;
use crate::validate::HttpCall;

/// Beyond this, the oldest is dropped.
const MAX_KEPT: usize = 256;

/// The idempotency key of each request that may have taken effect, and that has had no final answer.
#[derive(Debug, Default)]
pub(crate) struct IdempotencyKeys(Vec<(u64, u128)>);

impl IdempotencyKeys {
    /// The key that this request had before, or else a new one. A read has none.
    pub fn of(&mut self, call: &HttpCall) -> Option<String> {
        let request = Some(print(call)).filter(|_| !call.method.is_safe())?;
        let known = self.0.iter().find(|(other, _)| *other == request).map(|(_, key)| *key);
        let key = known.unwrap_or_else(|| {
            self.0.drain(..self.0.len().saturating_sub(MAX_KEPT - 1));
            self.0.push((request, rand::random()));
            self.0[self.0.len() - 1].1
        });
        Some(format!("{key:032x}"))
    }

    /// Takes in an answer. After one that calls for no retry, the same request is a new operation.
    pub fn answered(&mut self, call: &HttpCall, status: u16) {
        // A server answers 409 while the first attempt is still under way, and 401 before it looks at the key.
        if !matches!(status, 401 | 408 | 409 | 425 | 429 | 500..) {
            self.0.retain(|(request, _)| *request != print(call));
        }
    }
}

fn print(call: &HttpCall) -> u64 {
    fingerprint(&(call.method, call.url.as_str(), &call.body))
}
