//! Leader election, with one Lease for each plugin or one for all.

mod elections;
mod lease;
#[cfg(test)]
mod tests;

pub use self::elections::{Candidacy, ElectionSettings, Elections, Leadership, Role};
