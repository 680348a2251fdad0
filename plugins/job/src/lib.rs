//! The job controller as a Trimtab plugin.
