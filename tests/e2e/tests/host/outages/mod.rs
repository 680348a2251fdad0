//! The host when rights are revoked, kinds and servers go away, and plugins want different things.

mod access;
mod any_kind;
mod loading;
mod requests;
mod support;
mod watches;
