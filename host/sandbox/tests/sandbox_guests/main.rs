//! The sandbox, driven by small guests written in WAT.

mod assembly;
mod cache;
mod compiling;
mod determinism;
mod interface;
mod isolation;
mod limits;
mod loading;
mod logs;
mod support;
