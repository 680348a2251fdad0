//! Issuing an X.509 certificate.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustls::SignatureScheme;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateSigningRequestDer, alg_id};
use trimtab_core::api::{CertificateTemplate, KeyUsage};
use x509_cert::builder::profile::BuilderProfile;
use x509_cert::builder::{self, Builder, CertificateBuilder};
use x509_cert::certificate::TbsCertificate;
use x509_cert::der::asn1::{AnyRef, BitString, ObjectIdentifier, OctetString};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::pem::LineEnding;
use x509_cert::der::{DateTime, Decode, Document, Encode, EncodePem, Tag};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{self, KeyUsages, SubjectAltName, SubjectKeyIdentifier};
use x509_cert::name::Name;
use x509_cert::request::{CertReq, CertReqInfo, ExtensionReq};
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::{self, AlgorithmIdentifierOwned, SubjectPublicKeyInfoRef};
use x509_cert::time::{Time, Validity};

use super::key::SigningKey;

/// The certificate in PEM, and a line about it for the log.
pub(super) fn issue(key: &SigningKey, template: &CertificateTemplate) -> Result<(String, String)> {
    let authority = key.authority.as_ref().context("that key has no certificate, so it signs only tokens")?;
    let authority = authority.tbs_certificate();
    let request = CertificateSigningRequestDer::from_pem_slice(template.request.as_bytes()).ok();
    let request = request.context("`request` holds no certificate request in PEM")?;
    let request = CertReq::from_der(&request).context("the certificate request is not valid")?.info;

    let end = authority.validity().not_after;
    ensure!(end.to_system_time() > std::time::SystemTime::now(), "the key's own certificate ended at {end}; renew it");
    let not_after = template.not_after.min(end.to_unix_duration().as_secs());
    ensure!(template.not_before < not_after, "`notBefore` must come before `notAfter`, and before {end}");
    let time = |seconds| DateTime::from_unix_duration(Duration::from_secs(seconds)).map(Time::from);
    let validity = Validity::new(time(template.not_before)?, time(not_after)?);
    let serial = SerialNumber::new(&rand::random::<[u8; 16]>())?;
    let summary = format!("subject {}, serial {serial}, until {}", request.subject, validity.not_after);

    let extensions = extensions(template, &request, authority)?;
    let leaf = Leaf { issuer: authority.subject().clone(), subject: request.subject, extensions };
    let mut builder = CertificateBuilder::new(leaf, serial, validity, request.public_key)?;
    let issuer = Issuer { public: &key.public, scheme: key.signer.scheme() };
    let signature = key.signer.sign(&builder.finalize(&issuer)?)?;
    Ok((builder.assemble(BitString::from_bytes(&signature)?, &issuer)?.to_pem(LineEnding::LF)?, summary))
}

fn extensions(
    template: &CertificateTemplate,
    request: &CertReqInfo,
    authority: &TbsCertificate,
) -> Result<Vec<Extension>> {
    let mut all = Vec::new();
    if let Some(flags) = template.key_usages.iter().map(|usage| flag(*usage).into()).reduce(std::ops::BitOr::bitor) {
        all.push(extension(&pkix::KeyUsage(flags), true)?);
    }
    if !template.extended_key_usages.is_empty() {
        let purposes = template.extended_key_usages.iter().map(|oid| ObjectIdentifier::new(oid).ok());
        let purposes = purposes.collect::<Option<_>>().context("`extendedKeyUsages` takes object identifiers")?;
        all.push(extension(&pkix::ExtendedKeyUsage(purposes), false)?);
    }
    all.push(extension(&pkix::BasicConstraints { ca: false, path_len_constraint: None }, true)?);
    if let Some((_, SubjectKeyIdentifier(id))) = authority.get_extension()? {
        all.push(extension(&pkix::AuthorityKeyIdentifier { key_identifier: Some(id), ..Default::default() }, false)?);
    }
    let names = alternative_names(request)?;
    if !names.0.is_empty() {
        all.push(extension(&names, request.subject.is_empty())?);
    }
    Ok(all)
}

/// Only DNS names, addresses, emails and URIs, which are all that an approver is shown.
fn alternative_names(request: &CertReqInfo) -> Result<SubjectAltName> {
    use pkix::name::GeneralName::{DnsName, IpAddress, Rfc822Name, UniformResourceIdentifier};
    let mut names = Vec::new();
    for attribute in request.attributes.iter().filter(|attribute| attribute.oid == ExtensionReq::OID) {
        let requested = attribute.values.iter().next().map(|value| value.decode_as::<Vec<Extension>>()).transpose()?;
        for requested in requested.iter().flatten().filter(|requested| requested.extn_id == SubjectAltName::OID) {
            names.extend(SubjectAltName::from_der(requested.extn_value.as_bytes())?.0);
        }
    }
    names.retain(|name| matches!(name, DnsName(_) | IpAddress(_) | Rfc822Name(_) | UniformResourceIdentifier(_)));
    Ok(SubjectAltName(names))
}

fn extension<T: AssociatedOid + Encode>(value: &T, critical: bool) -> Result<Extension> {
    Ok(Extension { extn_id: T::OID, critical, extn_value: OctetString::new(value.to_der()?)? })
}

fn flag(usage: KeyUsage) -> KeyUsages {
    match usage {
        KeyUsage::DigitalSignature => KeyUsages::DigitalSignature,
        KeyUsage::ContentCommitment => KeyUsages::NonRepudiation,
        KeyUsage::KeyEncipherment => KeyUsages::KeyEncipherment,
        KeyUsage::DataEncipherment => KeyUsages::DataEncipherment,
        KeyUsage::KeyAgreement => KeyUsages::KeyAgreement,
        KeyUsage::KeyCertSign => KeyUsages::KeyCertSign,
        KeyUsage::CrlSign => KeyUsages::CRLSign,
        KeyUsage::EncipherOnly => KeyUsages::EncipherOnly,
        KeyUsage::DecipherOnly => KeyUsages::DecipherOnly,
    }
}

/// The builder's own profiles add extensions, and restrict subjects.
struct Leaf {
    issuer: Name,
    subject: Name,
    extensions: Vec<Extension>,
}

impl BuilderProfile for Leaf {
    fn get_issuer(&self, _: &Name) -> Name {
        self.issuer.clone()
    }

    fn get_subject(&self) -> Name {
        self.subject.clone()
    }

    fn build_extensions(
        &self,
        _: SubjectPublicKeyInfoRef,
        _: SubjectPublicKeyInfoRef,
        _: &TbsCertificate,
    ) -> builder::Result<Vec<Extension>> {
        Ok(self.extensions.clone())
    }
}

/// What the builder needs to know of the key.
#[derive(Clone)]
struct Issuer<'a> {
    public: &'a [u8],
    scheme: SignatureScheme,
}

impl signature::KeypairRef for Issuer<'_> {
    type VerifyingKey = Self;
}

impl AsRef<Self> for Issuer<'_> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl spki::EncodePublicKey for Issuer<'_> {
    fn to_public_key_der(&self) -> spki::Result<Document> {
        Ok(Document::try_from(self.public)?)
    }
}

impl spki::DynSignatureAlgorithmIdentifier for Issuer<'_> {
    fn signature_algorithm_identifier(&self) -> spki::Result<AlgorithmIdentifierOwned> {
        let content = match self.scheme {
            SignatureScheme::RSA_PKCS1_SHA256 => alg_id::RSA_PKCS1_SHA256,
            SignatureScheme::ECDSA_NISTP256_SHA256 => alg_id::ECDSA_SHA256,
            SignatureScheme::ECDSA_NISTP384_SHA384 => alg_id::ECDSA_SHA384,
            _ => alg_id::ED25519,
        };
        Ok(AnyRef::new(Tag::Sequence, &content)?.decode_as()?)
    }
}
