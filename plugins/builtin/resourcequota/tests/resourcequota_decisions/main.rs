//! What the ResourceQuota controller decides, as data in and data out.

mod fixtures;
mod objects;
mod pods;
mod proof;
mod status;
