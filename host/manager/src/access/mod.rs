//! Rights at the API server: those that a plugin needs, and those that its account has.

mod rbac;
mod review;

pub use self::rbac::{guess_resource, named_kinds, rbac_objects};
pub(crate) use self::review::{AccessDenial, review_access};
