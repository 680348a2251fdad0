//! What a plan's actions do to the world.

mod events;
mod extensions;
mod field_managers;
mod kubernetes;
mod locate;

pub use self::events::Recorder;
pub(crate) use self::kubernetes::Executor;
