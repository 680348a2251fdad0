//! JSON as text: walking it, naming its fields, and pruning it to some of them.

mod cursor;
mod field_set;
mod path;
mod prune;

pub use self::cursor::count_values;
pub(crate) use self::cursor::{Cursor, Text, as_text};
pub use self::field_set::FieldSet;
pub(crate) use self::field_set::FieldTree;
pub(crate) use self::path::Segment;
pub use self::path::{FieldPath, InvalidPath};
pub(crate) use self::prune::{Stamp, prune};
