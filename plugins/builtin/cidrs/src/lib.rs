//! The controllers of Pod and Service address ranges, as two plugins in one component.

mod blocks;
mod node_ipam;
mod service_cidr;

trimtab_plugin_common::shared_component!(Cidrs {
    "node-ipam" => node_ipam::NodeIpam,
    "service-cidr" => service_cidr::ServiceCidr,
});
