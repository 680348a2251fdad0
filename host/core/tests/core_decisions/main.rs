//! The core's promises, as data in and data out on a paused clock.

mod budgets;
mod checks;
mod creates;
mod events;
mod execution;
mod feeds;
mod guards;
mod ignorance;
mod properties;
mod queue;
mod rig;
mod turns;
mod waits;
