//! Deletes the requests that have served their purpose, or never will.

use serde::Deserialize;
use trimtab_sdk::prelude::*;
use x509_cert::Certificate;

use crate::request::{CertificateSigningRequest, first_in};

/// For its sender to fetch the answer.
const ANSWERED: Duration = Duration::from_secs(3600);
/// For an approver or a signer to act.
const UNANSWERED: Duration = Duration::from_secs(24 * 3600);

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cleaner {}

impl Plugin for Cleaner {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("certificatesigningrequest-cleaner", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<CertificateSigningRequest>("certificatesigningrequest-cleaner"))
            .reads_fields::<CertificateSigningRequest>(&["metadata.creationTimestamp"])
            .may::<CertificateSigningRequest>(&[Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let request = snapshot.target::<CertificateSigningRequest>()?.filter(|request| !request.is_deleting());
        let Some((end, request)) = request.and_then(|request| Some((end_of(&request)?, request))) else {
            return Ok(());
        };
        match end.since(snapshot.now()) {
            Duration::ZERO => _ = plan.delete(&request).if_unchanged(),
            left => plan.requeue_after(left),
        }
        Ok(())
    }
}

fn end_of(request: &CertificateSigningRequest) -> Option<Time> {
    let (conditions, certificate) = (&request.status.conditions, &request.status.certificate);
    let updated = |r#type| Time::parse(conditions.get(r#type)?.get("lastUpdateTime")?.as_str()?);
    let expiry = first_in::<Certificate>(certificate, "CERTIFICATE").filter(|_| conditions.get("Approved").is_some());
    let ends = [
        request.metadata.creation_timestamp.filter(|_| conditions.is_empty()).map(|created| created + UNANSWERED),
        updated("Denied").map(|denied| denied + ANSWERED),
        updated("Failed").map(|failed| failed + ANSWERED),
        updated("Approved").map(|approved| approved + if certificate.is_empty() { UNANSWERED } else { ANSWERED }),
        expiry.map(|issued| Time::default() + issued.tbs_certificate().validity().not_after.to_unix_duration()),
    ];
    ends.into_iter().flatten().min()
}
