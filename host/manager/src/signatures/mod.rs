//! Who must have signed a component before it is compiled.

mod crypto;
mod policy;
mod proof;

pub use self::policy::SignaturePolicy;
pub use self::proof::Proof;
pub(crate) use self::proof::SimpleSignature;
