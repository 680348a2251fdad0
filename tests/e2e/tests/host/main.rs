//! The host: credentials, loading, grants, limits, elections and outages.

mod clear_messages;
mod clusters;
mod files;
mod hostile;
mod hot_load;
mod huge_pages;
mod leader_election;
mod operators;
mod outages;
mod protobuf;
mod replacement;
