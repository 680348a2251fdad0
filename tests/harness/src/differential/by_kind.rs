//! The rules of the [`View`](super::View) for the kinds of the cluster's own controllers.

use base64::prelude::*;
use serde_json::{Value, json};
use x509_cert::Certificate;
use x509_cert::der::DecodePem;

use super::normalise::{sort, take};
use crate::pki::decoded;

pub(super) fn normalise(kind: &str, object: &mut Value) {
    match kind {
        "Node" => node(object),
        "PersistentVolume" => {
            object.pointer_mut("/spec/claimRef").into_iter().for_each(|claim| take(claim, "resourceVersion"));
            object.pointer_mut("/status/message").into_iter().for_each(|message| *message = "a message".into());
        }
        // The kubelet works this name out too, so it must be the same.
        "VolumeAttachment" => object["realName"] = format!("is {}", object["metadata"]["name"]).into(),
        "ConfigMap" => {
            let description = object.pointer_mut("/metadata/annotations/kubernetes.io~1description");
            description.into_iter().for_each(|text| *text = "a description".into());
        }
        "Secret" => object.pointer_mut("/data/token").into_iter().for_each(token),
        "CertificateSigningRequest" => signing_request(object),
        "Pod" => sort(object.pointer_mut("/status/resourceClaimStatuses")),
        _ => {}
    }
}

/// Which block a Node gets depends on the order in which the scenarios ran.
fn node(node: &mut Value) {
    let outline = |block: &mut Value| {
        let text = block.as_str().unwrap_or_default();
        *block = format!("{}…/{}", &text[..7], text.rsplit('/').next().unwrap_or_default()).into();
    };
    node.pointer_mut("/spec/podCIDR").into_iter().for_each(outline);
    node.pointer_mut("/spec/podCIDRs").and_then(Value::as_array_mut).into_iter().flatten().for_each(outline);
    sort(node.pointer_mut("/spec/taints"));
    sort(node.pointer_mut("/status/volumesAttached"));
}

/// Its signature covers a uid.
fn token(token: &mut Value) {
    let part = |part: &str| serde_json::from_slice::<Value>(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok();
    if let [Some(header), Some(claims), _] = &decoded(token).split('.').map(part).collect::<Vec<_>>()[..] {
        *token = json!({ "header": header, "claims": claims });
    }
}

/// All of a certificate but its serial number, its start and its signature.
fn signing_request(request: &mut Value) {
    for condition in request.pointer_mut("/status/conditions").and_then(Value::as_array_mut).into_iter().flatten() {
        if condition["type"] == "Failed" {
            take(condition, "message");
        }
    }
    let Some(field) = request.pointer_mut("/status/certificate") else { return };
    let Ok(certificate) = Certificate::from_pem(decoded(field)) else { return };
    let (issued, life) = (certificate.tbs_certificate(), certificate.tbs_certificate().validity());
    let extensions = issued.extensions().into_iter().flatten().map(|extension| {
        json!([
            extension.extn_id.to_string(),
            extension.critical,
            BASE64_STANDARD.encode(extension.extn_value.as_bytes())
        ])
    });
    *field = json!({
        "subject": issued.subject().to_string(),
        "issuer": issued.issuer().to_string(),
        "key": BASE64_STANDARD.encode(issued.subject_public_key_info().subject_public_key.raw_bytes()),
        "algorithm": format!("{:?}", issued.signature()),
        "extensions": Vec::from_iter(extensions),
        "seconds": (life.not_after.to_unix_duration() - life.not_before.to_unix_duration()).as_secs(),
    });
}
