//! What the EndpointSlice plugin decides, as data in and data out.

mod denials;
mod hints;
mod members;
mod packing;
mod world;
