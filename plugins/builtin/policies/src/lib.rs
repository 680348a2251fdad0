//! The controllers of ClusterRoles and admission policies, as two plugins in one component.

mod aggregation;
mod policy_status;

trimtab_plugin_common::shared_component!(Policies {
    "clusterrole-aggregation" => aggregation::Aggregation,
    "validatingadmissionpolicy-status" => policy_status::PolicyStatus,
});
