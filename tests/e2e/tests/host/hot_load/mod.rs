//! Adding, upgrading and removing plugins while the host runs.

mod folder;
mod grants;
mod install;
mod logins;
mod objects;
mod registry;
mod signatures;
mod status;
mod support;

#[tokio::test]
async fn swaps_under_load_keep_every_count_exact() {
    trimtab_harness::swaps::swap_under_load(5, |_, _| {}).await;
}
