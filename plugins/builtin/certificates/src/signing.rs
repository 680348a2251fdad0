//! Has the host issue the certificate of an approved request.

use base64::prelude::*;
use serde::Deserialize;
use trimtab_plugin_common::live;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{CertificateTemplate, Signed};

use crate::request::{CertificateSigningRequest, first_block};
use crate::signers::Signer;

/// The key of every signer that has none of its own.
const COMMON_KEY: &str = "cluster-signing";
const SIGNED: &str = "signed";
/// For clocks that are behind.
const BACKDATE: Duration = Duration::from_secs(300);
const SHORTEST: Duration = Duration::from_secs(600);
/// A shorter life is counted from now, and not from the backdated start.
const SHORT: Duration = Duration::from_secs(8 * 3600);
/// Kubernetes' names, and those of RFC 5280.
const KEY_USAGES: [(&str, &str); 10] = [
    ("signing", "digitalSignature"),
    ("digital signature", "digitalSignature"),
    ("content commitment", "contentCommitment"),
    ("key encipherment", "keyEncipherment"),
    ("key agreement", "keyAgreement"),
    ("data encipherment", "dataEncipherment"),
    ("cert sign", "keyCertSign"),
    ("crl sign", "crlSign"),
    ("encipher only", "encipherOnly"),
    ("decipher only", "decipherOnly"),
];
/// Kubernetes' names, and their object identifiers.
const EXTENDED_KEY_USAGES: [(&str, &str); 13] = [
    ("any", "2.5.29.37.0"),
    ("server auth", "1.3.6.1.5.5.7.3.1"),
    ("client auth", "1.3.6.1.5.5.7.3.2"),
    ("code signing", "1.3.6.1.5.5.7.3.3"),
    ("email protection", "1.3.6.1.5.5.7.3.4"),
    ("s/mime", "1.3.6.1.5.5.7.3.4"),
    ("ipsec end system", "1.3.6.1.5.5.7.3.5"),
    ("ipsec tunnel", "1.3.6.1.5.5.7.3.6"),
    ("ipsec user", "1.3.6.1.5.5.7.3.7"),
    ("timestamping", "1.3.6.1.5.5.7.3.8"),
    ("ocsp signing", "1.3.6.1.5.5.7.3.9"),
    ("microsoft sgc", "1.3.6.1.4.1.311.10.3.3"),
    ("netscape sgc", "2.16.840.1.113730.4.1"),
];

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Signing {
    /// Those that the host has, of the common key and the signers' own.
    signing_keys: Vec<String>,
    duration_ms: u64,
}

impl Default for Signing {
    fn default() -> Self {
        Self { signing_keys: vec![COMMON_KEY.to_owned()], duration_ms: 365 * 24 * 3_600_000 }
    }
}

impl Plugin for Signing {
    fn describe(&self) -> Result<Manifest> {
        let names: Vec<_> = self.signers().map(|(signer, _)| signer.name()).collect();
        if names.is_empty() || self.duration_ms == 0 {
            return Err(Error::terminal(format!(
                "it needs a duration, and the key {COMMON_KEY} or one of a signer's own"
            )));
        }
        let approved = Filter::new()
            .field("spec.signerName", Is::one_of(names.clone()))
            .field("status.conditions.type", Is::equal("Approved"))
            .field("status.certificate", Is::Absent);
        let controller = Controller::of::<CertificateSigningRequest>("certificatesigningrequest-signing");
        let manifest = Manifest::new("certificatesigningrequest-signing", env!("CARGO_PKG_VERSION"))
            .controller(controller.filter(approved).retry(Duration::from_millis(200), Duration::from_secs(60)))
            .reads_fields::<CertificateSigningRequest>(&["spec"])
            .writes_status::<CertificateSigningRequest>()
            .extra_rule("sign", "certificates.k8s.io", "signers", &names);
        Ok(self.signers().fold(manifest, |manifest, (_, key)| manifest.signs_with(key)))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let request = snapshot.target::<CertificateSigningRequest>()?;
        let Some(request) = request.filter(|it| it.is_open() && it.status.conditions.is_true("Approved")) else {
            return Ok(());
        };
        let Some((signer, key)) = self.signers().find(|(signer, _)| signer.name() == request.spec.signer_name) else {
            return Ok(());
        };
        let patch = if let Err(rule) = request.subject().and_then(|it| signer.check(&it, &request.spec.usages)) {
            request.with_condition("Failed", "SignerValidationFailure", &rule, snapshot.now())
        } else if let Some(Signed { certificate, .. }) = live::answer(snapshot, SIGNED)? {
            json!({"status": {"certificate": BASE64_STANDARD.encode(certificate)}})
        } else {
            // Only the block that was checked, so that the host cannot take another.
            let checked = first_block(&request.spec.request, "CERTIFICATE REQUEST").map(|block| pem::encode(&block));
            let template = self.template(&request, checked.as_deref().unwrap_or_default(), snapshot.now());
            plan.sign_certificate(key, template).id(SIGNED).wake();
            return Ok(());
        };
        plan.merge_patch(&request, patch).subresource("status").tolerate(404);
        Ok(())
    }
}

impl Signing {
    /// Each signer that has a key, with that key.
    fn signers(&self) -> impl Iterator<Item = (Signer, &'static str)> {
        let has = |key: &&str| self.signing_keys.iter().any(|known| known == key);
        Signer::ALL
            .into_iter()
            .filter_map(move |signer| Some((signer, [signer.own_key(), COMMON_KEY].into_iter().find(has)?)))
    }

    fn template<'a>(&self, request: &CertificateSigningRequest, pem: &'a str, now: Time) -> CertificateTemplate<'a> {
        let longest = Duration::from_millis(self.duration_ms);
        let asked = request.spec.expiration_seconds.map(Duration::from_secs).filter(|asked| *asked <= longest);
        let life = asked.map_or(longest, |asked| asked.max(SHORTEST));
        let translate = |names: &[(&str, &'static str)]| {
            let is_asked = |(name, _): &&(&str, _)| request.spec.usages.iter().any(|usage| usage == name);
            let mut found: Vec<_> = names.iter().filter(is_asked).map(|(_, standard)| *standard).collect();
            found.dedup();
            found
        };
        CertificateTemplate {
            request: pem,
            key_usages: translate(&KEY_USAGES),
            extended_key_usages: translate(&EXTENDED_KEY_USAGES),
            not_before: now - BACKDATE,
            not_after: if life < SHORT { now + life } else { now - BACKDATE + life },
        }
    }
}
