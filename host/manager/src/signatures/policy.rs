//! The file that maps repositories to their signers.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use oci_client::Reference;
use serde::Deserialize;
use sigstore_verify::Verifier;
use sigstore_verify::crypto::VerificationKey;
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::DerPublicKey;
use trimtab_yaml as yaml;

use super::proof::{Proof, Signer};
use crate::spec::{API_VERSION, Artifact, Source};

/// Which components may be compiled.
pub struct SignaturePolicy {
    /// Each repository, or start of one, with its signers.
    rules: Vec<(String, Vec<Signer>)>,
    unsigned: Vec<Unsigned>,
    verifier: Verifier,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Document {
    api_version: String,
    kind: String,
    #[serde(default)]
    rules: Vec<Rule>,
    #[serde(default)]
    allow_unsigned: Vec<Unsigned>,
    trusted_root: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    repository: String,
    #[serde(default)]
    keys: Vec<String>,
    #[serde(default)]
    identities: Vec<Identity>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Identity {
    issuer: String,
    subject: String,
}

/// A source that cannot carry a signature.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Unsigned {
    File,
    ConfigMap,
}

impl SignaturePolicy {
    /// Reads and checks a policy's file.
    pub fn read(file: &Path) -> Result<Self> {
        super::crypto::install();
        let mut documents = yaml::read(file, yaml::Limit::DOCUMENT)?;
        let mut read = || {
            let document = documents.pop().filter(|_| documents.is_empty()).context("it must hold one document")?;
            let Document { api_version, kind, rules, allow_unsigned, trusted_root } = document.into_typed()?;
            ensure!(
                api_version == API_VERSION && kind == "SignaturePolicy",
                "it must have apiVersion {API_VERSION} and kind SignaturePolicy"
            );
            let root = match trusted_root.map(|root| file.with_file_name("").join(root)) {
                Some(root) => fs::read_to_string(&root).with_context(|| format!("cannot read {}", root.display()))?,
                None => SIGSTORE_PRODUCTION_TRUSTED_ROOT.to_owned(),
            };
            let verifier = Verifier::new(&TrustedRoot::from_json(&root).context("its trustedRoot is not valid")?)?;
            let rules: Vec<_> = rules.into_iter().map(Rule::checked).collect::<Result<_>>()?;
            for (place, (repository, _)) in rules.iter().enumerate() {
                ensure!(
                    rules[..place].iter().all(|it| it.0 != *repository),
                    "two rules are for {repository}; join them"
                );
            }
            Ok(Self { rules, unsigned: allow_unsigned, verifier })
        };
        read().with_context(|| format!("cannot use {}", file.display()))
    }

    /// The artifact and the component's digest, unless this source needs no signature. Fails if it can have none.
    pub(crate) fn artifact_to_verify<'s>(&self, pinned: &'s Source) -> Result<Option<(&'s Artifact, &'s str)>> {
        let (source, name) = match pinned {
            Source { builtin: Some(_), .. } => return Ok(None),
            Source { oci: Some(artifact), digest, .. } => {
                return Ok(Some((artifact, digest.as_deref().context("the component has no digest")?)));
            }
            Source { config_map: Some(_), .. } => (Unsigned::ConfigMap, "configMap"),
            _ => (Unsigned::File, "file"),
        };
        ensure!(
            self.unsigned.contains(&source),
            "the signature policy refuses a {name} source, which is not signed; push and sign the component, or list \
             {name} under allowUnsigned"
        );
        Ok(None)
    }

    /// Fails unless one of the repository's signers has signed the `pinned` reference, and that holds this component.
    /// If the reference was `named` with a tag, a signature that names another tag does not count.
    pub fn verify(&self, named: &str, pinned: &str, component: &str, proof: &Proof) -> Result<()> {
        let parse = |text: &str| text.trim_start_matches("oci://").parse::<Reference>();
        let check = || {
            let (named, pinned) = (parse(named)?, parse(pinned)?);
            let repository = format!("{}/{}", pinned.registry(), pinned.repository());
            let signers = self.signers(&repository).with_context(|| format!("no rule is for {repository}; add one"))?;
            let digest = pinned.digest().context("it has no digest")?;
            proof.check_manifest(digest, component)?;
            let (mut other_tag, mut causes) = (None, Vec::new());
            for verified in signers.iter().flat_map(|signer| proof.verify(&self.verifier, signer, digest)) {
                match verified.as_ref().map(|annotations| annotations["tag"].as_str().zip(named.tag())) {
                    Ok(Some((signed, asked))) if signed != asked => other_tag = Some(signed.to_owned()),
                    Ok(_) => return Ok(()),
                    Err(cause) => causes.push(format!("{cause:.200}")),
                }
            }
            match (other_tag, causes.first()) {
                (Some(tag), _) => bail!("{digest} is signed for the tag {tag:?} only; restore the tag, or sign for it"),
                (_, Some(cause)) => bail!("no signer of that repository has signed {digest} ({cause}); check the key"),
                _ => bail!("{digest} is not signed; sign it with cosign"),
            }
        };
        check().map_err(|cause: anyhow::Error| anyhow!("the signature policy refuses {named}: {cause:#}"))
    }

    /// Those of the rule for this very repository, or else of the longest one that covers it.
    fn signers(&self, repository: &str) -> Option<&[Signer]> {
        let fit = |rule: &str| match rule.strip_suffix('*') {
            Some(start) => repository.starts_with(start).then_some(start.len()),
            None => (rule == repository).then_some(usize::MAX),
        };
        let fitting = self.rules.iter().filter_map(|(rule, signers)| Some((fit(rule)?, &signers[..])));
        fitting.max_by_key(|(length, _)| *length).map(|(_, signers)| signers)
    }
}

impl Rule {
    fn checked(self) -> Result<(String, Vec<Signer>)> {
        let Self { repository, keys, identities } = self;
        let path = repository.strip_suffix("/*").unwrap_or(&repository);
        ensure!(
            repository == "*"
                || (!path.contains(['*', '@']) && repository.split_once('/').is_some_and(|it| !it.1.contains(':'))),
            "write the repository {repository:?} as REGISTRY/PATH or REGISTRY/PATH/*, without a tag"
        );
        let mut signers = Vec::new();
        for pem in keys {
            let key = DerPublicKey::from_pem(&pem).ok().filter(|key| VerificationKey::from_spki(key).is_ok());
            let key =
                key.with_context(|| format!("a key for {repository} is no public key in PEM, as in cosign.pub"))?;
            signers.push(Signer::Key(key));
        }
        signers.extend(identities.into_iter().map(|Identity { issuer, subject }| Signer::Identity { issuer, subject }));
        ensure!(!signers.is_empty(), "the rule for {repository} has neither keys nor identities; add one");
        Ok((repository, signers))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(rules: Value) -> Result<SignaturePolicy> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let document = json!({"apiVersion": API_VERSION, "kind": "SignaturePolicy", "rules": rules});
        fs::write(&file, document.to_string()).unwrap();
        SignaturePolicy::read(file.path())
    }

    fn rule(repository: &str) -> Value {
        json!({"repository": repository, "identities": [{"issuer": "https://example.com", "subject": repository}]})
    }

    #[test]
    fn the_most_specific_rule_decides() {
        let policy = read(json!(["r.io/a/*", "r.io/a/b", "r.io/*"].map(rule))).unwrap();
        for (repository, expected) in
            [("r.io/a/b", "r.io/a/b"), ("r.io/a/bc", "r.io/a/*"), ("r.io/ab", "r.io/*"), ("r.io.example.com/a", "")]
        {
            let found = match policy.signers(repository) {
                Some([Signer::Identity { subject, .. }]) => subject.as_str(),
                _ => "",
            };
            assert_eq!(found, expected, "{repository}");
        }
    }

    #[test]
    fn a_rule_that_could_not_work_is_refused() {
        for (rules, words) in [
            (json!([rule("r.io/a:1")]), "without a tag"),
            (json!([rule("r.io/a*")]), "REGISTRY/PATH/*"),
            (json!([rule("*"), rule("*")]), "two rules"),
            (json!([{"repository": "r.io/a"}]), "neither keys nor identities"),
            (json!([{"repository": "r.io/a", "keys": ["cosign.pub"]}]), "no public key in PEM"),
        ] {
            let refusal = format!("{:#}", read(rules).err().unwrap());
            assert!(refusal.contains(words), "{refusal}");
        }
    }
}
