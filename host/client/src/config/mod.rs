//! Kubeconfigs and credentials.

mod credentials;
mod kubeconfig;
mod login;
mod proxy;

pub(crate) use self::credentials::has_credentials;
pub use self::login::Login;
pub(crate) use self::login::settings_digest;
