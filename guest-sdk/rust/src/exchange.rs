//! Code that needs the result of an action before it can go on.

use serde_json::json;

use crate::plan::Effect;
use crate::{Error, Handle, HttpRequest, HttpResponse, Outcome, Plan, Refusal, Result, Snapshot, State, Verb};

impl Plan {
    /// The answer to a request, whatever its status. It is sent once the plan's earlier requests have succeeded.
    ///
    /// Until the answer is there, this returns an error and the plan ends here, whatever the caller does next. The key
    /// then runs again from its start, and the calls so far return their answers. So give each call a name of its own,
    /// and keep the time and random values out of requests. If no answer came, the error says why.
    pub fn call(&mut self, snapshot: &Snapshot, name: &str, request: HttpRequest) -> Result<HttpResponse> {
        let waiting = || Error::retry(format!("the call {name} has no answer yet"));
        if self.ends_at.is_some() {
            return Err(waiting());
        }
        let mut argument = json!(request);
        let id = format!("{name}#{:08x}", fnv(&argument.to_string()));
        let is_named =
            |it: &Outcome| it.id.as_ref().is_some_and(|id| id.rsplit_once('#').map_or(&**id, |it| it.0) == name);
        match snapshot.outcomes()?.into_iter().find(|outcome| is_named(outcome) && outcome.state != State::Skipped) {
            // A case may leave the hash out.
            Some(outcome) if outcome.id.as_ref().is_some_and(|known| *known == id || known == name) => {
                self.answered.extend(outcome.id.clone());
                return outcome.object()?.ok_or_else(|| Error::retry(outcome.refusal.unwrap_or_default().message));
            }
            // What is wanted has changed since the exchange began, so it begins again.
            Some(_) => _ = self.extension("continue", json!({"keep": []})),
            None => {
                let (earlier, keep) = (self.requests(), json!({"keep": self.answered}));
                argument["anyStatus"] = true.into();
                self.extension("http", argument).after(earlier.clone()).id(id);
                self.extension("continue", keep).after(earlier);
            }
        }
        self.ends_at = Some(self.actions.len());
        Err(waiting())
    }

    /// Call this between a reconcile's writes and its status. It returns why a write failed in the key's previous plan,
    /// for the status to report. If none did, later requests are sent only once the earlier ones have succeeded, so that
    /// the status never claims what was refused.
    pub fn check_writes(&mut self, snapshot: &Snapshot) -> Result<Option<Refusal>> {
        let is_failure = |outcome: &Outcome| {
            let is_stale =
                outcome.verb != Some(Verb::Apply) && outcome.refusal.iter().any(|it| it.reason == "Conflict");
            let is_write = outcome.verb != Some(Verb::Get) && outcome.subresource.as_deref() != Some("status");
            outcome.state == State::Failed && is_write && !is_stale
        };
        let failure = snapshot.outcomes()?.into_iter().find(is_failure).and_then(|outcome| outcome.refusal);
        match failure {
            // Should they succeed this time, the report is to be taken back.
            Some(_) => self.requeue_after_requests(),
            None => self.checked = self.requests().iter().map(|handle| handle.0).collect(),
        }
        Ok(failure)
    }

    fn requeue_after_requests(&mut self) {
        for Handle(index) in self.requests() {
            self.actions[index as usize].options.wake = true;
        }
    }

    fn requests(&self) -> Vec<Handle> {
        let actions = (0..).map(Handle).zip(&self.actions);
        actions
            .filter(|(_, action)| matches!(action.effect, Effect::Request { .. }))
            .map(|(handle, _)| handle)
            .collect()
    }
}

fn fnv(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
