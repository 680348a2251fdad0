//! Makes a case of a reconcile of the running host.

use std::sync::Arc;

use anyhow::Result;
use http::StatusCode;
use trimtab_core::api::Key;
use trimtab_core::controller::Explanation;
use trimtab_core::reconcile::{Recording, ResolvedPlugin};
use trimtab_runtime::{FailedReconcile, Runtime, clock_and_seed};
use trimtab_sandbox::Component;

use super::error::{HttpError, not_found};
use crate::case::{Case, Trial};

/// A reconcile that is to become a case.
pub(super) struct Recorded {
    /// What it is, as the start of a sentence.
    what: String,
    digest: String,
    /// Absent if that version no longer runs.
    component: Option<Component>,
    plugin: Arc<ResolvedPlugin>,
    recording: Recording,
}

impl Recorded {
    /// A plan of the history.
    pub fn of_plan(runtime: &Runtime, id: &str) -> Result<Self, HttpError> {
        let plan = runtime.history.plans().into_iter().find(|plan| plan.id.to_string() == id);
        let plan =
            plan.ok_or_else(|| not_found(format!("the history has no plan {id}; `trimtab history` lists it")))?;
        let too_large = || not_found(format!("the inputs of plan {id} were too large to keep; raise --history-size"));
        let member = runtime.member_runtimes().into_iter().find(|member| member.cluster == plan.cluster);
        let running =
            member.as_deref().unwrap_or(runtime).state.lock().payload(&plan.plugin.name).map(|it| it.component.clone());
        Ok(Self {
            what: format!("Plan {id}"),
            digest: plan.digest.to_string(),
            component: running.filter(|component| component.digest() == &*plan.digest),
            plugin: plan.plugin.clone(),
            recording: plan.inputs.as_ref().ok_or_else(too_large)?.to_recording(),
        })
    }

    /// The key's last reconcile if that failed, or else one of this moment, of which nothing is carried out.
    pub async fn of_key(runtime: &Runtime, found: &Explanation, only_failed: bool) -> Result<Self, HttpError> {
        let key = Key::parse(&found.key);
        let is_last_run = |failure: &FailedReconcile| {
            let began = failure.recording.clock_and_seed.now_ms;
            found.last_run.as_ref().is_some_and(|run| run.problem.is_some() && run.at_ms <= began)
        };
        let failure = runtime.failures.lock().latest(&found.plugin, &found.controller, &key);
        let (FailedReconcile { component, plugin, recording }, what) =
            match failure.filter(|failure| only_failed || is_last_run(failure)) {
                Some(failure) => (failure, "A failed reconcile"),
                None if only_failed => {
                    return Err(not_found(format!("no failure of {} is kept; leave out --failed", found.key)));
                }
                None => {
                    let peeked = runtime.state.lock().peek(&found.plugin, &found.controller, key, clock_and_seed());
                    let (reconciler, snapshot) =
                        peeked.ok_or_else(|| not_found(format!("{} has not synced", found.plugin)))?;
                    let limits = snapshot.plugin.limits;
                    // Only a run shows what the guest reads.
                    let run = reconciler.component.reconcile(snapshot, &limits).await;
                    (FailedReconcile::new(reconciler.component.clone(), &run.inputs), "A reconcile")
                }
            };
        Ok(Self {
            what: what.to_owned(),
            digest: component.digest().to_owned(),
            component: Some(component),
            plugin,
            recording,
        })
    }

    pub async fn into_case(self, with_secrets: bool) -> Result<Case, HttpError> {
        let case = self.case(with_secrets).await;
        case.map_err(|error| HttpError(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")))
    }

    async fn case(self, with_secrets: bool) -> Result<Case> {
        let Self { what, digest, component, plugin, recording } = self;
        let live = Case::from_recording(&recording, &plugin);
        let mut case = live.clone();
        let mut description = format!("{what} of {} by the plugin {}, {digest}.", recording.key, plugin.name);
        if !with_secrets {
            case.redact(&plugin.manifest, plugin.handles_secrets());
            description += " Secret values and the random seed are left out.";
        }
        let Some(component) = &component else {
            case.description =
                description + " That version no longer runs, so nothing is expected; replay it with that one.";
            return Ok(case);
        };
        // From the redacted input, so that the plan gives nothing away either.
        let trial = Trial::new(component, &case).await?;
        if let Some(difference) = trial.difference_from(&Trial::new(component, &live).await?).await? {
            description += &format!(" So its plan differs from the live one: {difference}.");
        }
        (case.expect, case.description) = (Some(trial.run().await?.0), description);
        Ok(case)
    }
}
