//! Puts one request to a plugin's webhook.

use anyhow::{Result, anyhow};
use trimtab_core::api::Limits;
use trimtab_core::reconcile::ClockAndSeed;
use trimtab_core::text::clip;
use trimtab_core::webhook::{Decision, WebhookCall};
use trimtab_sandbox::{Component, LogLine, WebhookRun};

/// The decision, or why there is none, and what the guest has logged.
pub async fn call_webhook(
    component: &Component,
    call: WebhookCall<'_>,
    now: ClockAndSeed,
) -> (Result<Decision>, Vec<LogLine>) {
    match call.is_intercepted() {
        Ok(true) => {}
        Ok(false) => return (Ok(Decision::ALLOWED), Vec::new()),
        Err(error) => return (Err(error.into()), Vec::new()),
    }
    let WebhookCall { plugin, webhook, request } = call;
    // The API server is to hear of the time limit, rather than give up first.
    let limits = Limits { time: plugin.limits.time.min(webhook.timeout().mul_f32(0.9)), ..plugin.limits };
    let arguments = [webhook.name.clone(), plugin.config.clone(), request.to_string()];
    let WebhookRun { result, logs } = component.webhook(arguments, now, &limits).await;
    let decision = match result {
        Ok(Ok(answer)) => call.decide(&answer).map_err(Into::into),
        Ok(Err(cause)) => Err(anyhow!("the plugin failed: {}", clip(&cause, 2048))),
        Err(fault) => Err(anyhow!("the plugin failed: {fault}")),
    };
    (decision, logs)
}
