//! Gives every Namespace the ConfigMap from which its Pods learn whom to trust for the API server.

use serde::Deserialize;
use trimtab_sdk::merge_diff;
use trimtab_sdk::prelude::*;

use crate::objects::{ConfigMap, Namespace, create_in, named};

const NAME: &str = "kube-root-ca.crt";
const DESCRIPTION: &str = "kubernetes.io/description";

/// The plugin and its configuration.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct RootCaPublisher {
    /// In PEM.
    root_ca: String,
}

impl Plugin for RootCaPublisher {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("root-ca-certificate-publisher", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Namespace>("root-ca-certificate-publisher"))
            .reads_fields::<ConfigMap>(&[r#"metadata.annotations["kubernetes.io/description"]"#])
            .selecting(ConfigMap::KIND, named(NAME))
            .may::<ConfigMap>(&[Permission::Create, Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(namespace) = snapshot.target::<Namespace>()?.filter(|it| !it.is_deleting()) else { return Ok(()) };
        // Anything else would cut every Pod off from the API server.
        if !self.root_ca.contains("-----BEGIN CERTIFICATE-----") {
            return Err(Error::terminal("it has no certificate to publish; pass --root-ca-file"));
        }
        let data = json!({"ca.crt": self.root_ca});
        let description = "The certificate authorities that verify the API server at its addresses inside the cluster.";
        let metadata = json!({"annotations": {DESCRIPTION: description}});
        let Some(published) = snapshot.get::<ConfigMap>(Some(namespace.name()), NAME)? else {
            create_in::<ConfigMap>(&namespace, NAME, json!({"metadata": metadata, "data": data}), plan);
            return Ok(());
        };
        let mut patch = serde_json::Map::new();
        patch.extend(merge_diff(&json!(published.data), &data).map(|change| ("data".to_owned(), change)));
        if published.annotation(DESCRIPTION).is_none_or(str::is_empty) {
            patch.insert("metadata".to_owned(), metadata);
        }
        if !patch.is_empty() {
            plan.merge_patch(&published, patch).tolerate(404);
        }
        Ok(())
    }
}
