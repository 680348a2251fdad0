//! Talks to one API server: credentials, requests, discovery, lists and watches, and leader election.
//!
//! It knows no plugin. Start at [`Client`].

mod account;
mod aggregated;
mod backoff;
mod bootstrap_roles;
mod cause;
mod client;
mod config;
mod connections;
mod discovery;
mod fence;
mod file;
mod leader;
mod list_watch;
mod log;
mod patch;
mod request;
mod response;
mod scoped;
mod sender;
mod throttle;
mod tls;
mod transport;

pub use self::backoff::Backoff;
pub use self::cause::root_cause;
pub use self::client::Client;
pub use self::config::Login;
pub use self::discovery::{Resource, group_path};
pub use self::fence::Fence;
pub use self::file::read_at_most;
pub use self::leader::{Candidacy, ElectionSettings, Elections, Leadership, Role};
pub use self::list_watch::{MirrorError, Objects, Reflector, WatchSpec, mirror, mirror_selected};
pub use self::log::LogDedup;
pub use self::request::ApiRequest;
pub use self::scoped::ScopedClient;
pub use self::throttle::{Rate, Throttle};
pub use self::tls::install_tls_provider;
