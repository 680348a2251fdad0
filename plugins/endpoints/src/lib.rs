//! The endpoints controller as a Trimtab plugin.
