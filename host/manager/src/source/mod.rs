//! Where components come from, and the copies that a rollback needs.

mod config_files;
mod fetch;
mod oci;
mod store;

pub use self::config_files::{ConfigFile, ConfigFiles};
pub use self::fetch::FindBuiltin;
pub(crate) use self::fetch::{Fetched, Fetcher, follow_source};
pub use self::oci::{Access, Credentials, Located, Registry};
pub use self::store::StateStore;
