//! The host: credentials, loading, grants, limits, elections and outages.

mod clear_messages;
mod files;
mod hostile;
mod hot_load;
mod leader_election;
mod outages;
mod replacement;
