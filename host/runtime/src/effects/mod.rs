//! What a plan's actions do to the world.

mod events;
mod kubernetes;

pub use self::events::Recorder;
pub(crate) use self::kubernetes::Executor;
