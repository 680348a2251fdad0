//! Kubernetes' own signers, and what each lets a request ask for.

use x509_cert::ext::pkix::name::GeneralName;

use crate::request::Subject;

const SIGNATURE: &str = "digital signature";
const CLIENT: &str = "client auth";
/// Every signer allows it, and none needs it.
const ENCIPHERMENT: &str = "key encipherment";

#[derive(Clone, Copy, PartialEq)]
pub enum Signer {
    KubeletClient,
    KubeletServing,
    ApiServerClient,
    LegacyUnknown,
}

impl Signer {
    pub const ALL: [Self; 4] = [Self::KubeletClient, Self::KubeletServing, Self::ApiServerClient, Self::LegacyUnknown];

    /// Its `signerName`.
    pub fn name(self) -> &'static str {
        match self {
            Self::KubeletClient => "kubernetes.io/kube-apiserver-client-kubelet",
            Self::KubeletServing => "kubernetes.io/kubelet-serving",
            Self::ApiServerClient => "kubernetes.io/kube-apiserver-client",
            Self::LegacyUnknown => "kubernetes.io/legacy-unknown",
        }
    }

    /// The name of the host's key that is for this signer alone.
    pub fn own_key(self) -> &'static str {
        match self {
            Self::KubeletClient => "cluster-signing-kubelet-client",
            Self::KubeletServing => "cluster-signing-kubelet-serving",
            Self::ApiServerClient => "cluster-signing-kube-apiserver-client",
            Self::LegacyUnknown => "cluster-signing-legacy-unknown",
        }
    }

    /// Says why it does not sign such a request, if it does not.
    pub fn check(self, subject: &Subject, usages: &[String]) -> Result<(), String> {
        let count = |is_it: fn(&GeneralName) -> bool| subject.alternative_names.iter().filter(|it| is_it(it)).count();
        let hosts = count(|name| matches!(name, GeneralName::DnsName(_) | GeneralName::IpAddress(_)));
        let others =
            count(|name| matches!(name, GeneralName::Rfc822Name(_) | GeneralName::UniformResourceIdentifier(_)));
        match self {
            Self::KubeletClient => {
                check_node(subject)?;
                require(hosts + others == 0, "the request may have no alternative names")?;
                check_usages(usages, &[SIGNATURE, CLIENT], &[ENCIPHERMENT])
            }
            Self::KubeletServing => {
                check_node(subject)?;
                require(hosts > 0 && others == 0, "the request needs a DNS name or an address, and no email or URI")?;
                check_usages(usages, &[SIGNATURE, "server auth"], &[ENCIPHERMENT])
            }
            Self::ApiServerClient => check_usages(usages, &[CLIENT], &[SIGNATURE, ENCIPHERMENT]),
            Self::LegacyUnknown => Ok(()),
        }
    }
}

/// With two common names, the approver and the API server might each go by another.
fn check_node(subject: &Subject) -> Result<(), String> {
    require(subject.organizations == ["system:nodes"], "the subject's only organization must be system:nodes")?;
    let is_node = matches!(&subject.common_names[..], [name] if name.starts_with("system:node:"));
    require(is_node, "the subject needs one common name, which starts with system:node:")
}

fn check_usages(usages: &[String], needed: &[&str], allowed: &[&str]) -> Result<(), String> {
    let has_needed = needed.iter().all(|needed| usages.iter().any(|usage| usage == needed));
    let has_no_other = usages.iter().all(|usage| needed.contains(&&**usage) || allowed.contains(&&**usage));
    let rule = format!("the usages must have {}, and may have {} besides", needed.join(" and "), allowed.join(" and "));
    require(has_needed && has_no_other, &rule)
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}
