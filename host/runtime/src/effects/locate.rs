//! Finds where the API server keeps an object.

use std::sync::Arc;

use trimtab_client::{Resource, ScopedClient};
use trimtab_core::api::ObjectRef;
use trimtab_core::validate::Denial;

pub(super) async fn locate(client: &ScopedClient, object: &ObjectRef) -> Result<Arc<Resource>, Denial> {
    let resource = client.resolve(&object.kind).await?;
    object.check_scope(resource.namespaced)?;
    Ok(resource)
}
