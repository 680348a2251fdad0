//! The replicaset controller as a Trimtab plugin.
