//! Reads the API server's protobuf into the very JSON that it would have sent, without the fields that nobody wants.
//!
//! So nothing else knows which encoding was on the wire, and whatever cannot be read here is asked for as JSON.

mod descriptors;
mod framing;
mod scalars;
mod transcoder;
mod wire;

pub use self::framing::{Event, PageEntry, PageSplitter, next_event, reply_as_json};
pub use self::transcoder::Transcoder;

/// The bytes are malformed, or hold something that the descriptors do not cover.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the protobuf cannot be read")]
pub struct Unreadable;

type Result<T> = std::result::Result<T, Unreadable>;
