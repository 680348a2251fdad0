//! Hands an earlier operator's fields to the manager that is about to apply an object.

use trimtab_client::{ApiRequest, ScopedClient};
use trimtab_core::api::{Kind, Verb};
use trimtab_core::execute::{ApiError, takeover_patch};

/// The cache holds no `managedFields`, so this reads them live. An object that does not exist has none.
pub(super) async fn take_over(
    client: &ScopedClient,
    (kind, path): (&Kind, &str),
    own: &str,
    earlier: &[String],
) -> Result<(), ApiError> {
    let live = match client.send(ApiRequest::get(path).metadata_only()).await.into_result() {
        Err(refusal) if refusal.code == 404 => return Ok(()),
        live => live?,
    };
    let Some(patch) = takeover_patch(&live, &kind.api_version, own, earlier) else { return Ok(()) };
    client.send(ApiRequest::new(Verb::MergePatch, path, patch).metadata_only()).await.into_result().map(drop)
}
