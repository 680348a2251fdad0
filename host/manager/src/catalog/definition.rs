//! One plugin as its origin describes it.

use std::path::PathBuf;

use crate::spec::{Spec, SpecError, Status};

/// One plugin as its origin describes it.
#[derive(Clone, Debug)]
pub struct Definition {
    /// Where it comes from.
    pub origin: Origin,
    /// Its spec, or why its document cannot be used.
    pub spec: Result<Spec, SpecError>,
    /// Changes whenever the plugin should be loaded again: a generation, or a hash of file times.
    pub revision: i64,
    /// Without a grant of its own, it is given what it asks for.
    pub trusted: bool,
    /// For a Plugin object, the status that it has now.
    pub stored_status: Status,
}

/// Where a definition comes from. An earlier one wins a name over a later one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// `--controllers`.
    Flag,
    /// This folder.
    Folder(PathBuf),
    /// A Plugin object, by uid.
    Object(String),
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Origin::Flag => "the built-in controller",
            Origin::Folder(_) => "the plugin in the folder",
            Origin::Object(_) => "the Plugin object",
        })
    }
}
