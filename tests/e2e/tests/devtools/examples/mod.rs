//! The example operators, each against the real program on its other side.

mod database;
mod federation;
mod image_import;
mod load_balancer;
mod routes;
mod scheduler;
mod support;
