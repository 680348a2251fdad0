//! Following a collection by lists and watches. Start at [`Reflector`].

mod decoder;
mod error;
mod mirror;
mod pages;
mod protocol;
mod reflector;

pub use self::mirror::{MirrorError, Objects, mirror, mirror_selected};
pub use self::reflector::{Reflector, WatchSpec};
