//! The commands that plugin authors use, in every language.

mod cases_and_explain;
mod dev_and_demo;
mod examples;
mod history;
mod languages;
mod observe;
mod steps;
