//! Tests of Trimtab against a real control plane.
