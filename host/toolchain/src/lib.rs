//! Finds or installs the programs that Trimtab builds and tests with.
