//! Making Pods from the template.

use serde::Deserialize;
use serde_json::value::to_raw_value;
use trimtab_plugin_common::revision::REVISION_LABEL;
use trimtab_plugin_common::scaling::{self, Scaler, Template, TemplateMeta};
use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;

use crate::objects::{DaemonSet, GENERATION_LABEL};
use crate::placement::{self, Placement};

/// Creates a Pod for each of these Nodes, or one burst of them. The scheduler binds them.
pub fn create(scaler: &mut Scaler, turns: &mut Turns, set: &DaemonSet, hash: &str, nodes: &[&str]) -> Result {
    if nodes.is_empty() {
        return Ok(());
    }
    let template = &set.spec.template;
    let mut metadata = TemplateMeta::deserialize(&template["metadata"])?;
    metadata.labels.insert(REVISION_LABEL.into(), hash.into());
    metadata.labels.extend(set.template_generation().map(|number| (GENERATION_LABEL.into(), number.into())));

    let mut spec = template["spec"].clone();
    let tolerations = Placement::of(template)?.tolerations.into_iter().enumerate();
    spec["tolerations"] = tolerations
        .map(|(at, one)| placement::write_toleration(&one, template["spec"]["tolerations"].get(at)))
        .collect();

    let prefix = scaling::name_prefix(set.name());
    for node in nodes.iter().take(scaling::burst(&template.to_string())) {
        placement::pin(&mut spec, node);
        let pinned = to_raw_value(&spec)?;
        scaler.in_turn(turns.take(node));
        scaler.create(set, &prefix, &Template { metadata: metadata.clone(), spec: Some(&pinned) }, 1)?;
    }
    Ok(())
}
