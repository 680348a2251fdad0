//! A CertificateSigningRequest, and the X.509 request in it.

use base64::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;
use x509_cert::der::oid::db::rfc4519::{CN, O};
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{Decode, DecodeOwned};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::{DirectoryString, GeneralName};
use x509_cert::request::{CertReq, ExtensionReq};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CertificateSigningRequest {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

object!(CertificateSigningRequest, "certificates.k8s.io/v1", ["status"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    /// PEM, in base64.
    pub request: String,
    pub signer_name: String,
    pub usages: Vec<String>,
    pub expiration_seconds: Option<u64>,
    pub username: String,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    pub extra: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    /// PEM, in base64.
    pub certificate: String,
    pub conditions: Conditions,
}

/// What the X.509 request asks for. The API server has verified its signature.
pub struct Subject {
    pub common_names: Vec<String>,
    pub organizations: Vec<String>,
    pub alternative_names: Vec<GeneralName>,
}

impl CertificateSigningRequest {
    /// Whether it may still get a certificate.
    pub fn is_open(&self) -> bool {
        let Status { certificate, conditions } = &self.status;
        certificate.is_empty() && !conditions.is_true("Denied") && !conditions.is_true("Failed")
    }

    /// Its conditions and one more, as a patch.
    pub fn with_condition(&self, r#type: &str, reason: &str, message: &str, now: Time) -> Value {
        let mut conditions = self.status.conditions.clone();
        conditions.set(Condition::new(r#type, true, reason, message).with("lastUpdateTime", now.to_string()), now);
        json!({"status": {"conditions": conditions}})
    }

    pub fn subject(&self) -> Result<Subject, String> {
        let unreadable = || "the request cannot be read as PKCS #10".to_owned();
        let request = first_in::<CertReq>(&self.spec.request, "CERTIFICATE REQUEST").ok_or_else(unreadable)?.info;
        let attributes = |oid: ObjectIdentifier| {
            let named = request.subject.iter().filter(|attribute| attribute.oid == oid);
            let text = |value| DirectoryString::try_from(value).ok().map(|text| text.value().into_owned());
            named.map(|attribute| text(&attribute.value)).collect::<Option<_>>().ok_or_else(unreadable)
        };
        let mut alternative_names = Vec::new();
        let requested = request.attributes.iter().filter(|attribute| attribute.oid == ExtensionReq::OID);
        for extensions in requested.flat_map(|attribute| attribute.values.iter()) {
            for extension in extensions.decode_as::<Vec<Extension>>().map_err(|_| unreadable())? {
                if extension.extn_id == SubjectAltName::OID {
                    let names = SubjectAltName::from_der(extension.extn_value.as_bytes()).map_err(|_| unreadable())?;
                    alternative_names.extend(names.0);
                }
            }
        }
        Ok(Subject { common_names: attributes(CN)?, organizations: attributes(O)?, alternative_names })
    }
}

/// The first PEM block of a field in base64, if that block has this label. Text may stand around it.
pub fn first_block(field: &str, label: &str) -> Option<pem::Pem> {
    pem::parse(BASE64_STANDARD.decode(field).ok()?).ok().filter(|block| block.tag() == label)
}

/// That block, decoded.
pub fn first_in<T: DecodeOwned>(field: &str, label: &str) -> Option<T> {
    T::from_der(first_block(field, label)?.contents()).ok()
}
