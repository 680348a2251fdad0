//! Why bytes did not become a component.

use std::time::Duration;

/// Why bytes did not become a component. The caller adds where they came from.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// There are no bytes.
    #[error("the file is empty; build or copy the component again")]
    Empty,
    /// The bytes stop in the middle.
    #[error("the component is truncated after {0} bytes; build or copy it again")]
    Truncated(usize),
    /// The bytes are something else.
    #[error("the file is not WebAssembly (it starts with \"{0}\"); use the .wasm file that the plugin's build leaves")]
    NotWasm(String),
    /// The bytes are a module that nobody wrapped.
    #[error(
        "the file is a core WebAssembly module, not a component; \
         wrap it in the `reconciler` world, for example with `wasm-tools component new`"
    )]
    CoreModule,
    /// The compiler rejected the bytes.
    #[error(
        "the component is damaged or uses a WebAssembly feature that this host lacks ({0}); \
         build it again, without exception handling, garbage-collected types, threads or the async of WASI 0.3"
    )]
    Invalid(String),
    /// The exports are not those of `reconciler`.
    #[error("the component is not a Trimtab plugin: {0}; build it for the `reconciler` world of trimtab:plugin@0.1.0")]
    WrongWorld(String),
    /// It was built for this version of the interface.
    #[error(
        "the component was built for version {0} of trimtab:plugin, and this host supports 0.1.x; \
         rebuild it with this host's WIT, or run a host of its version"
    )]
    WrongVersion(String),
    /// It needs something that the host does not offer.
    #[error(
        "the component imports `{name}`, which this host does not provide in that form ({cause}); \
         build it to use only trimtab:plugin 0.1 and WASI 0.2 without HTTP, for which plans have the `http` action, \
         or upgrade the host"
    )]
    UnknownImport {
        /// The import's full name.
        name: String,
        /// What is missing or different.
        cause: String,
    },
    /// An instance of it would not fit the sandbox.
    #[error("the component does not fit the sandbox ({0}); build it from fewer or smaller modules")]
    TooLarge(String),
    /// Compiling it took longer than this.
    #[error(
        "the component is too slow to compile: it was stopped after {0:?}; make it smaller or give the host more CPU"
    )]
    TooSlow(Duration),
    /// The compiling child could not start or did not finish. Another try may succeed.
    #[error("the compiler failed: {0}")]
    Compiler(String),
}
