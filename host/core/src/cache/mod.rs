//! The objects that plugins read, their indexes, and the watches that keep them current.

mod collection;
mod index;
mod object;
mod scans;
mod selector;
mod store;
mod stored_json;
mod tombstones;
mod view;
mod watch;
mod watches;

pub use self::collection::{Collection, WatchSelector};
pub(crate) use self::index::{IndexKey, fingerprint};
pub(crate) use self::object::Owner;
pub use self::object::{InvalidObject, Object, ResourceVersion, parse_version};
pub use self::scans::LARGE_STORE;
pub(crate) use self::scans::{IndexBuild, ListMerge};
pub use self::selector::Selector;
pub use self::store::{Change, Store};
pub use self::stored_json::Compressor;
pub(crate) use self::tombstones::{RecentTombstones, Tombstones};
pub use self::view::View;
pub(crate) use self::watch::WatchState;
pub use self::watch::{UNREADABLE_AFTER, WatchEvent, WatchId};
pub(crate) use self::watches::Cache;
