//! Approves a kubelet's request for a client certificate, if RBAC says that its sender may have one. It never denies.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::live;
use trimtab_sdk::prelude::*;

use crate::request::{CertificateSigningRequest, Spec};
use crate::signers::Signer;

const GROUP: &str = "certificates.k8s.io";
const REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SubjectAccessReview");
/// Between two reviews of a request that is not allowed. It doubles, since the right is often granted a moment later.
const PAUSES_MS: (u64, u64) = (200, 1_000_000);

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approver {}

impl Plugin for Approver {
    fn describe(&self) -> Result<Manifest> {
        let signer = Signer::KubeletClient.name();
        let pending = Filter::new()
            .field("spec.signerName", Is::equal(signer))
            .field("status.conditions.type", Is::none_of(["Approved", "Denied", "Failed"]));
        Ok(Manifest::new("certificatesigningrequest-approving", env!("CARGO_PKG_VERSION"))
            .controller(
                Controller::of::<CertificateSigningRequest>("certificatesigningrequest-approving").filter(pending),
            )
            .reads_fields::<CertificateSigningRequest>(&["spec"])
            .may_on(CertificateSigningRequest::KIND, Some("approval"), &[Permission::Patch])
            .may_on(REVIEW, None, &[Permission::Create])
            .extra_rule("approve", GROUP, "signers", &[signer]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(request) = snapshot.target::<CertificateSigningRequest>()? else { return Ok(()) };
        let Spec { signer_name, usages, username, .. } = &request.spec;
        let signer = Signer::KubeletClient;
        if signer_name != signer.name() || !request.is_open() || request.status.conditions.is_true("Approved") {
            return Ok(());
        }
        let Some(subject) = request.subject().ok().filter(|it| signer.check(it, usages).is_ok()) else { return Ok(()) };
        let renewal = (subject.common_names[0] == *username).then_some(("selfnodeclient", "self kubelet"));
        let (rights, mut is_refused) = (renewal.into_iter().chain([("nodeclient", "kubelet")]), true);
        for (right, whose) in rights.clone() {
            match live::answer::<Value>(snapshot, right)? {
                Some(review) if review["status"]["allowed"] == true => {
                    let message = format!("Auto approving {whose} client certificate after SubjectAccessReview.");
                    let patch = request.with_condition("Approved", "AutoApproved", &message, snapshot.now());
                    plan.merge_patch(&request, patch).subresource("approval").tolerate(404);
                    return Ok(());
                }
                Some(_) => {}
                None => is_refused = false,
            }
        }
        if is_refused {
            let pause = snapshot.memo().map_or(PAUSES_MS.0, |last: u64| last.saturating_mul(2).min(PAUSES_MS.1));
            plan.remember(pause);
            plan.requeue_after(Duration::from_millis(pause));
        } else {
            // Answers last for one run, so all are asked for together.
            for (right, _) in rights {
                plan.review(REVIEW, None, review(&request.spec, right)).id(right).wake();
            }
        }
        Ok(())
    }
}

fn review(Spec { username, uid, groups, extra, .. }: &Spec, right: &str) -> Value {
    let asked =
        json!({"group": GROUP, "resource": "certificatesigningrequests", "subresource": right, "verb": "create"});
    json!({"spec": {"user": username, "uid": uid, "groups": groups, "extra": extra, "resourceAttributes": asked}})
}
