//! Why a text cannot be read.

/// Why a text cannot be read. The caller adds where it came from.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Unreadable {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is larger than the limit of {0} MiB; make it smaller")]
    TooLarge(usize),
    #[error("it is not Unicode text; save it as UTF-8")]
    NotUnicode,
    /// With the place and the remedy.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot start the parser: {0}")]
    Thread(std::io::Error),
}
