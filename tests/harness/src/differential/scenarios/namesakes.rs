//! An object that is deleted and created again under the same name.

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    let owner = (ENDPOINT_SLICE, "web-#0", "/metadata/ownerReferences/0/uid");
    let placeholder = Scenario::new("endpointslice-placeholder-of-a-namesake", "EndpointSlice: placeholders")
        .create(SERVICE, service("web"))
        .delete(SERVICE, "web")
        .create(SERVICE, service("web"))
        .differs("placeholder-follows-its-service", owner, "uid of former Service web", "uid of Service web");
    vec![placeholder]
}
