//! Why a Plugin document cannot be used.

use std::path::PathBuf;

use trimtab_core::api::InvalidName;

use super::limits::LimitOutOfRange;

/// A spec is copied and kept parsed, and its `config` goes into the status twice.
pub(crate) const MAX_SPEC_BYTES: usize = 512 << 10;
/// The most values in a spec.
pub(crate) const MAX_SPEC_VALUES: usize = 20_000;
/// The version of the document's format.
pub const API_VERSION: &str = "trimtab.dev/v1alpha1";

/// Why a Plugin document cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SpecError {
    /// In the parser's words, with the place.
    #[error("{0}")]
    Malformed(String),
    #[error("cannot use {}: {cause}", .file.display())]
    InFile { file: PathBuf, cause: Box<SpecError> },
    #[error("both {0} and {1} describe it; remove one")]
    TwoFiles(String, String),
    #[error("it must hold exactly one Plugin document; give each a file")]
    SeveralDocuments,
    #[error("it must hold exactly one Plugin document, with apiVersion {API_VERSION} and kind Plugin")]
    NoDocument,
    #[error("it must have apiVersion {API_VERSION} and kind Plugin")]
    WrongKind,
    #[error("its metadata has the unknown field `{0}`; correct it")]
    UnknownMetadata(String),
    #[error("its metadata.name is {0}, but the file is named for {1:?}; make them agree")]
    WrongName(String, String),
    #[error(
        "its spec passes the limit of {} KiB or {MAX_SPEC_VALUES} values; \
         move the data from `config` into a ConfigMap that the plugin reads",
        MAX_SPEC_BYTES >> 10
    )]
    TooLarge,
    #[error("spec.candidate needs one of builtin, file, configMap and oci")]
    NoCandidate,
    #[error("spec.{0} may have only one of builtin, file, configMap and oci")]
    SeveralSources(&'static str),
    #[error("spec.{0}.digest must be sha256: and 64 lower-case hexadecimal digits")]
    Digest(&'static str),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error("spec.{0}")]
    Limit(#[from] LimitOutOfRange),
}
