//! Lines for the host's log, which adds the plugin and the key. In native tests they go to stderr.

use std::fmt::Display;

use crate::component::bindings::trimtab::plugin::log::{self as host, Level};

/// Logs a detail.
pub fn debug(message: impl Display) {
    write(Level::Debug, &message);
}

/// Logs something worth knowing.
pub fn info(message: impl Display) {
    write(Level::Info, &message);
}

/// Logs something that may need attention.
pub fn warn(message: impl Display) {
    write(Level::Warn, &message);
}

/// Logs a failure. If the call then traps, the last such line is reported as the cause.
pub fn error(message: impl Display) {
    write(Level::Error, &message);
}

fn write(level: Level, message: &dyn Display) {
    if cfg!(target_family = "wasm") {
        host::log(level, &message.to_string());
    } else {
        eprintln!("{level:?}: {message}");
    }
}
