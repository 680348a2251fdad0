//! The controllers of certificate signing requests, as three plugins in one component. The host holds the keys.

mod approving;
mod cleaner;
mod request;
mod signers;
mod signing;

trimtab_plugin_common::shared_component!(Certificates {
    "certificatesigningrequest-approving" => approving::Approver,
    "certificatesigningrequest-signing" => signing::Signing,
    "certificatesigningrequest-cleaner" => cleaner::Cleaner,
});
