//! The controllers of service accounts and bootstrap tokens, as six plugins in one component.

mod bootstrap;
mod default_account;
mod legacy_tokens;
mod objects;
mod root_ca;
mod tokens;

trimtab_plugin_common::shared_component!(Accounts {
    "serviceaccount" => default_account::DefaultAccount,
    "serviceaccount-token" => tokens::Tokens,
    "legacy-serviceaccount-token-cleaner" => legacy_tokens::LegacyTokenCleaner,
    "root-ca-certificate-publisher" => root_ca::RootCaPublisher,
    "bootstrap-signer" => bootstrap::BootstrapSigner,
    "token-cleaner" => bootstrap::TokenCleaner,
});
