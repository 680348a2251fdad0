//! Writes a small component that takes gigabytes to compile, for `cargo xtask node`.

use anyhow::{Context, Result};

/// Every loop carries every local, so the compiler's memory is the product of their numbers.
const SIZE: usize = 6_000;

fn main() -> Result<()> {
    let file = std::env::args_os().nth(1).context("name the file to write")?;
    let steps: String = (0..SIZE).map(|at| format!("(local.set {at} (call $step (local.get {at})))")).collect();
    let (locals, open, close) = ("i32 ".repeat(SIZE), "loop ".repeat(SIZE), "local.get 0 br_if 0 end ".repeat(SIZE));
    let step = "(func $step (param i32) (result i32) (local.get 0))";
    let component = format!("(component (core module {step} (func (local {locals}) {open} {steps} {close})))");
    Ok(std::fs::write(file, wat::parse_str(component)?)?)
}
