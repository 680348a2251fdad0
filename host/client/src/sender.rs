//! What the parts of a client may ask of a whole one.

use std::time::Duration;

use futures::future::BoxFuture;
use trimtab_core::execute::Reply;

use crate::request::ApiRequest;

/// A reply and, if the API server asks for a repeat, the pause before that.
pub(crate) type Attempt = (Reply, Option<Duration>);

/// Sends requests as one user. The futures are boxed, since a request may need another for its token.
pub(crate) trait Sender: Sync {
    /// Sends this very request, once.
    fn attempt<'a>(&'a self, request: &'a ApiRequest) -> BoxFuture<'a, Attempt>;
    /// Repeats it when the API server asks for that.
    fn send<'a>(&'a self, request: &'a ApiRequest) -> BoxFuture<'a, Reply>;
}
