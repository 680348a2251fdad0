//! The Namespace controller as a Trimtab plugin: it empties a Namespace that is being deleted, and then lets it go.
//!
//! Content is never cached. One reconcile plans a *pass*, which lists each kind live, and the next reads the answers.

mod conditions;
mod content;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ApiGroupVersion, ApiResource};

use self::content::Content;

/// The finalizer, in the Namespace's spec, that stands for its content.
const KUBERNETES: &str = "kubernetes";
/// So that every API server has begun to refuse creates in it.
const GRACE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Namespaces {
    /// How often each terminating Namespace is looked at in any case; 0 for never.
    period_ms: u64,
}

impl Default for Namespaces {
    fn default() -> Self {
        Self { period_ms: 300_000 }
    }
}

#[derive(Deserialize)]
struct Namespace {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    finalizers: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Status {
    phase: String,
    conditions: Conditions,
}

// Whole, since `finalize` takes only a PUT.
object!(Namespace, "v1");

/// Losing it only begins the grace period anew.
#[derive(Serialize, Deserialize)]
struct Memo {
    due_ms: i64,
    pauses: u32,
    /// While that is so, nothing else is listed.
    has_pods: bool,
}

impl Plugin for Namespaces {
    fn describe(&self) -> Result<Manifest> {
        let mut controller = Controller::of::<Namespace>("namespace")
            .filter(Filter::new().field("metadata.deletionTimestamp", Is::Present))
            .retry(Duration::from_millis(5), Duration::from_secs(60));
        if self.period_ms > 0 {
            controller = controller.every(Duration::from_millis(self.period_ms));
        }
        Ok(Manifest::new("namespace", env!("CARGO_PKG_VERSION"))
            .controller(controller)
            .writes_status::<Namespace>()
            .may::<Namespace>(&[Permission::Get])
            .may_on(Namespace::KIND, Some("finalize"), &[Permission::Update])
            .reads::<ApiResource>()
            .reads::<ApiGroupVersion>()
            .may_on(Kind::ANY, None, &[Permission::List, Permission::DeleteCollection]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let namespace = snapshot.target::<Namespace>()?;
        let Some(namespace) = namespace.filter(|it| it.is_deleting() && !it.spec.finalizers.is_empty()) else {
            return Ok(());
        };
        let now = snapshot.now();
        let Some(memo) = snapshot.memo::<Memo>() else {
            plan.remember(Memo { due_ms: (now + GRACE).unix_ms(), pauses: 0, has_pods: false });
            plan.requeue_after(GRACE);
            return Ok(());
        };
        // A clock that steps back must not make the pause longer.
        let pause = Time::from_unix_ms(memo.due_ms).since(now);
        if !pause.is_zero() && pause <= LONGEST_PAUSE {
            plan.requeue_after(pause);
            return Ok(());
        }

        let content = Content::read(namespace.name(), snapshot)?;
        if content.plan_pass(memo.has_pods, plan) {
            return Ok(());
        }
        let mut status = Status { phase: "Terminating".to_owned(), ..namespace.status.clone() };
        conditions::of(&content).into_iter().for_each(|condition| _ = status.conditions.set(condition, now));
        plan.set_status(&namespace, &namespace.status, &status).map(|step| step.tolerate(404));
        if content.is_empty() {
            return finalize(&namespace, snapshot, plan);
        }
        let pause = Duration::from_secs(1 << memo.pauses.min(4)).min(LONGEST_PAUSE);
        let pauses = memo.pauses.saturating_add(1);
        plan.remember(Memo { due_ms: (now + pause).unix_ms(), pauses, has_pods: content.awaits_pods() });
        plan.requeue_after(pause);
        Ok(())
    }
}

/// Takes the controller's own finalizer off, and leaves those of others.
fn finalize(namespace: &Namespace, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let others: Vec<_> = namespace.spec.finalizers.iter().filter(|held| *held != KUBERNETES).collect();
    if let Some(mut whole) = snapshot.target::<Value>()?.filter(|_| others.len() < namespace.spec.finalizers.len()) {
        whole["spec"]["finalizers"] = json!(others);
        plan.replace(namespace, whole).subresource("finalize").tolerate(404);
    }
    Ok(())
}

trimtab_sdk::export!(Namespaces);
