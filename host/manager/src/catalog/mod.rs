//! Where definitions of plugins come from: flags, a folder, and Plugin objects.

mod definition;
mod folder;
mod objects;
mod publisher;

pub use self::definition::{Definition, Origin};
pub use self::folder::Folder;
pub use self::objects::follow_objects;
pub(crate) use self::publisher::Catalog;
pub use self::publisher::Publisher;
