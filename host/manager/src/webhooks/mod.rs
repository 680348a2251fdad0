//! Plugins' webhooks. Every replica answers their calls, and each plugin's leader registers them with the API server.

mod call;
mod certificate;
mod configuration;
mod options;
mod registration;
mod routes;
mod server;

pub use self::call::call_webhook;
pub use self::options::{CertificateSource, WebhookAddress, WebhookOptions};
pub use self::server::{Unanswered, Webhooks};
