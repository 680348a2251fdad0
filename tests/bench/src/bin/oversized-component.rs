//! Writes a small component that takes gigabytes to compile, for `cargo xtask node`.

use anyhow::{Context, Result};

/// The compiler has a table of every local's value in every block, so its memory is the product of their numbers.
const SIZE: usize = 40_000;

fn main() -> Result<()> {
    let file = std::env::args_os().nth(1).context("name the file to write")?;
    let sets: String = (0..SIZE).map(|at| format!("(local.set {at} (i32.const 1))")).collect();
    let (locals, blocks) = ("i32 ".repeat(SIZE), "(block)".repeat(SIZE));
    let component = format!("(component (core module (func (local {locals}) {blocks} {sets})))");
    Ok(std::fs::write(file, wat::parse_str(component)?)?)
}
