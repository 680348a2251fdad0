//! What is released: its installation in a cluster, and its frozen interface.

mod in_cluster;
mod released_interface;
