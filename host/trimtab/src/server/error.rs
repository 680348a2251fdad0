//! How the debug routes refuse.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

/// An answer of the form `{"error": ...}`.
pub(super) struct HttpError(pub StatusCode, pub String);

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

pub(super) fn not_found(message: String) -> HttpError {
    HttpError(StatusCode::NOT_FOUND, message)
}
