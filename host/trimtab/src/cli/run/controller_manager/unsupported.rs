//! Finds what a cluster uses and the built-in plugins lack.

use anyhow::{Result, anyhow};
use serde_json::Value;
use trimtab_client::{ApiRequest, Client};
use trimtab_core::api::Key;

use super::support::{SUPPORT, Server, Unsupported};

const PAGE_SIZE: &str = "100";

/// One line for each finding.
pub async fn find(client: &Client) -> Result<Vec<String>> {
    let version = get(client, &ApiRequest::get("/version")).await?.unwrap_or_default();
    let mut findings = Vec::from_iter(judge_version(version["gitVersion"].as_str().unwrap_or_default()));
    for usage in &SUPPORT.unsupported {
        let plural = usage.path.rsplit('/').next().unwrap_or_default();
        for_each(client, ApiRequest::get(&usage.path), |object| {
            let [namespace, name] = ["namespace", "name"].map(|member| object["metadata"][member].as_str());
            let key = Key::new(namespace, name.unwrap_or_default());
            findings.extend(matches(usage, object).then(|| format!("{plural} {key}: {}", usage.because)));
        })
        .await?;
    }
    Ok(findings)
}

/// Visits the objects of a collection, which has none if it is not served.
pub async fn for_each(client: &Client, list: ApiRequest, mut visit: impl FnMut(&Value)) -> Result<()> {
    let first = list.with("limit", PAGE_SIZE);
    let mut next = Some(first.clone());
    while let Some(request) = next {
        let page = get(client, &request).await?.unwrap_or_default();
        page["items"].as_array().into_iter().flatten().for_each(&mut visit);
        let token = page["metadata"]["continue"].as_str().filter(|token| !token.is_empty());
        next = token.map(|token| first.clone().with("continue", token));
    }
    Ok(())
}

async fn get(client: &Client, request: &ApiRequest) -> Result<Option<Value>> {
    match client.send(request).await.into_result() {
        Ok(body) => Ok(Some(serde_json::from_str(&body)?)),
        Err(refusal) if refusal.code == 404 => Ok(None),
        Err(refusal) => Err(anyhow!("{}; run the check as a user who may read every kind", refusal.message())),
    }
}

fn judge_version(version: &str) -> Option<String> {
    let Server { minor, first_patch } = &SUPPORT.server;
    let patch =
        version.strip_prefix(&format!("v{minor}.")).and_then(|rest| rest.split(['-', '+']).next()?.parse().ok());
    (patch < Some(*first_patch))
        .then(|| format!("the API server is {version}, and only {minor} is supported, from {minor}.{first_patch} on"))
}

fn matches(usage: &Unsupported, object: &Value) -> bool {
    usage.r#where.iter().all(|(path, wanted)| {
        let step = |values: Vec<_>, step| Vec::from_iter(values.into_iter().flat_map(|value| children(value, step)));
        let has = |value: &Value, wanted: &String| value == wanted || value.get(wanted).is_some();
        path.split('.').fold(vec![object], step).into_iter().any(|value| wanted.iter().any(|it| has(value, it)))
    })
}

fn children<'a>(value: &'a Value, step: &str) -> &'a [Value] {
    match (step, value) {
        ("*", Value::Array(items)) => items,
        _ => value.get(step).map(std::slice::from_ref).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_supported_minor_version_passes() {
        assert!(["v1.34.2", "v1.34.10+k0s", "v1.34.3-1"].into_iter().all(|it| judge_version(it).is_none()));
        assert!(["v1.34.1", "v1.35.3", "v1.3.4", ""].into_iter().all(|it| judge_version(it).is_some()));
    }

    #[test]
    fn an_object_must_match_every_path() {
        let is_found = |path: &str, spec| {
            let object = json!({"spec": spec});
            SUPPORT.unsupported.iter().any(|usage| usage.path.ends_with(path) && matches(usage, &object))
        };
        assert!(is_found("/pods", json!({"volumes": [{"emptyDir": {}}, {"cinder": {}}]})));
        assert!(!is_found("/pods", json!({"volumes": [{"name": "cinder", "csi": {}}]})));
        assert!(is_found("volumes", json!({"hostPath": {}, "persistentVolumeReclaimPolicy": "Delete"})));
        assert!(!is_found("volumes", json!({"hostPath": {}, "persistentVolumeReclaimPolicy": "Retain"})));
    }
}
