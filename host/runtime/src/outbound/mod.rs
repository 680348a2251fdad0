//! The HTTP requests that plugins send to other servers than the API server. Start at `sender.rs`.

mod answer;
mod connection;
mod login;
mod redactor;
mod sender;
mod tokens;
mod values;

pub(crate) use self::sender::Outbound;
pub use self::values::CredentialFiles;
