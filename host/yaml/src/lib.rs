//! The one place where files that people write are read. They mean what they mean to kubectl.

mod error;
mod node;
mod read;
mod scalars;
mod typed;

pub use self::error::Unreadable;
pub use self::node::Node;
pub use self::read::{Limit, documents, parse, read, stem, text_of, write};
pub use self::scalars::with_whole_numbers;
pub use self::typed::Misfit;
