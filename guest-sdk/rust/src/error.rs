//! Why a call gave up.

use std::fmt;

/// The result of a plugin's functions.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Ends a reconcile and discards its plan, so that half a decision is never carried out.
///
/// `?` turns any standard error into one that is retried. To report a problem and still act, use
/// [`Plan::retry`](crate::Plan::retry) or [`Plan::terminal`](crate::Plan::terminal).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub(crate) message: String,
    pub(crate) terminal: bool,
}

impl Error {
    /// The key runs again after its back-off.
    pub fn retry(message: impl Into<String>) -> Self {
        Self { message: message.into(), terminal: false }
    }

    /// The key runs again only when something that it read changes.
    pub fn terminal(message: impl Into<String>) -> Self {
        Self { message: message.into(), terminal: true }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::retry(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
    }
}
