//! What real operators need: HTTP requests, metrics and webhooks.

mod credentials;
mod http;
mod metrics;
mod support;
mod webhooks;
