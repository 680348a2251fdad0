//! Where components come from, and the copies that a rollback needs.

mod config_files;
mod fetch;
mod oci;
mod store;

pub use self::config_files::{ConfigFile, ConfigFiles};
pub use self::fetch::FindBuiltin;
pub(crate) use self::fetch::{Fetched, fetch, follow_source, is_unchanged};
pub use self::oci::{Access, Credentials, Located, Registry};
pub use self::store::StateStore;
