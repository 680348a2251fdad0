//! Why a list or a watch stopped.

use trimtab_core::execute::ApiError;
use trimtab_core::protobuf::Unreadable;

#[derive(Debug)]
pub(super) enum ListWatchError {
    /// The version to go on from is too old, or unknown to the server: list anew.
    Expired,
    /// The kind is no longer served.
    Unserved,
    /// The protobuf has what only JSON can tell: ask for that.
    NeedsJson,
    /// Anything else.
    Failed(ApiError),
}

impl From<Unreadable> for ListWatchError {
    fn from(_: Unreadable) -> Self {
        Self::NeedsJson
    }
}

impl From<ApiError> for ListWatchError {
    fn from(error: ApiError) -> Self {
        match error.code {
            404 => ListWatchError::Unserved,
            410 => ListWatchError::Expired,
            504 if error.status["details"]["causes"][0]["reason"] == "ResourceVersionTooLarge" => {
                ListWatchError::Expired
            }
            _ => ListWatchError::Failed(error),
        }
    }
}

pub(super) fn broken(cause: impl ToString) -> ListWatchError {
    ListWatchError::Failed(ApiError::new(0, "NoAnswer", &cause.to_string()))
}
