//! Finds a field that a plugin reads without declaring it. Live, such a field is simply absent.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;
use trimtab_core::api::Read;
use trimtab_core::json::FieldPath;

use super::run::{Trial, diff};

impl Trial<'_> {
    /// Runs the case on whole objects too. If that changes the plan, says which field does it.
    pub async fn undeclared_field(&self) -> Result<Option<String>> {
        // A wildcard read cannot be whole.
        let named = self.manifest.reads.iter().filter(|read| read.kind != "*");
        let whole: Vec<_> = named.map(|read| Read { fields: None, ..read.clone() }).collect();
        let (pruned, whole_plan) = (self.also_reading(&[]).await?, self.also_reading(&whole).await?);
        if pruned == whole_plan {
            return Ok(None);
        }
        let mut culprit = "a field".to_owned();
        for read in whole {
            if self.also_reading(std::slice::from_ref(&read)).await? != pruned {
                culprit = format!("{} of {}", self.narrow(&read, &pruned).await?, read.kind);
                break;
            }
        }
        let diff = diff(&pruned, &whole_plan, ["with the declared fields", "with whole objects"])?;
        Ok(Some(format!(
            "the plugin reads {culprit}, which its manifest does not declare; add it to the fields\n{diff}"
        )))
    }

    /// Goes down the kind's members for as long as one of them alone changes the plan.
    async fn narrow(&self, read: &Read, pruned: &Value) -> Result<String> {
        let objects = self.recording.objects.iter().filter_map(|json| serde_json::from_str::<Value>(json).ok());
        let mut values: Vec<_> = objects.filter(|object| object["kind"] == *read.kind).collect();
        let mut path: Vec<String> = Vec::new();
        'down: loop {
            let maps: Vec<_> = values
                .iter()
                .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |list| list))
                .collect();
            let names: BTreeSet<String> =
                maps.iter().filter_map(|map| map.as_object()).flat_map(|map| map.keys().cloned()).collect();
            for name in names.into_iter().filter(|name| name != "managedFields") {
                let field = FieldPath::of_members(path.iter().chain([&name]).map(String::as_str)).to_string();
                if self
                    .also_reading(&[Read { fields: Some(vec![field]), ..read.clone() }])
                    .await
                    .is_ok_and(|plan| plan != *pruned)
                {
                    path.push(name.clone());
                    values = maps.iter().map(|map| map[&name].clone()).collect();
                    continue 'down;
                }
            }
            return Ok(if path.is_empty() {
                "a field".to_owned()
            } else {
                FieldPath::of_members(path.iter().map(String::as_str)).to_string()
            });
        }
    }

    /// Unchecked, since seeing more also lets a plugin overwrite more.
    async fn also_reading(&self, reads: &[Read]) -> Result<Value> {
        let mut manifest = self.manifest.clone();
        manifest.reads.extend_from_slice(reads);
        Ok(self.run_with(manifest, false).await?.0)
    }
}
