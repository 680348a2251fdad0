//! The compiling child on its own, for programs and tests that cannot serve as theirs.

fn main() -> anyhow::Result<()> {
    trimtab_sandbox::compiler_main()
}
