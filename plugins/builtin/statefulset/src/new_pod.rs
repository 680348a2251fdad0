//! Making a Pod from a template.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::revision::REVISION_LABEL;
use trimtab_plugin_common::scaling::{TemplateMeta, name_prefix};
use trimtab_sdk::prelude::*;

use crate::claims;
use crate::objects::StatefulSet;

pub const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

/// The labels that tell a Pod from its siblings.
pub fn identity(set: &StatefulSet, ordinal: u64) -> Labels {
    Labels::from([(NAME_LABEL.into(), set.pod_name(ordinal)), (INDEX_LABEL.into(), ordinal.to_string())])
}

pub fn body(set: &StatefulSet, ordinal: u64, revision: &str, template: &Value) -> Result<Value> {
    let name = set.pod_name(ordinal);
    let mut metadata = TemplateMeta::deserialize(&template["metadata"])?;
    metadata.labels.extend(identity(set, ordinal));
    metadata.labels.insert(REVISION_LABEL.into(), revision.into());
    let mut metadata = json!(metadata);
    metadata["generateName"] = name_prefix(set.name()).into();

    let claimed = set.spec.volume_claim_templates.iter().map(|template| claims::names(template, &name));
    let mut volumes: Vec<Value> =
        claimed.map(|(volume, claim)| json!({"name": volume, "persistentVolumeClaim": {"claimName": claim}})).collect();
    let own = template["spec"]["volumes"].as_array().into_iter().flatten();
    let own: Vec<_> = own.filter(|own| volumes.iter().all(|claimed| claimed["name"] != own["name"])).collect();
    volumes.extend(own.into_iter().cloned());

    let mut spec = serde_json::Map::deserialize(&template["spec"])?;
    spec.insert("hostname".into(), name.into());
    spec.insert("subdomain".into(), set.spec.service_name.as_str().into());
    spec.insert("volumes".into(), volumes.into());
    Ok(json!({"metadata": metadata, "spec": spec}))
}
