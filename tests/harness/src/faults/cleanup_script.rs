//! What a seed's user does that concerns the garbage collector, the namespace controller and the quota controller.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use anyhow::Context;
use http::header::CONTENT_TYPE;
use kube::api::{DeleteParams, Patch};
use kube::{Client, Error};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio::time::sleep;
use trimtab_local::kinds::{CONFIG_MAP, CRD, NAMESPACE, RESOURCE_QUOTA, SECRET};
use trimtab_local::{Collection, Kind};

use super::cleanup_judge::count_of;
use super::history::{History, SIDE};
use super::script::SeededRng;
use crate::{TestCluster, eventually};

const GROUP: &str = "faults.example.com";
const WIDGET: Kind = Kind::namespaced("faults.example.com/v1", "Widget", "widgets");
const GADGET: Kind = Kind::namespaced("faults.example.com/v1", "Gadget", "gadgets");
/// Sets these choices apart from those of the seed's workloads.
const SALT: u64 = 0x636c_6561_6e75_7021;
/// Emptying a Namespace takes requests for every kind, so only one seed in so many deletes one.
const SIDE_EVERY: u64 = 5;

/// Has the API server serve the custom kinds.
pub(super) async fn define_kinds(cluster: &TestCluster) {
    for kind in [WIDGET, GADGET] {
        let schema = json!({ "openAPIV3Schema": { "type": "object" } });
        let spec = json!({
            "group": GROUP,
            "scope": "Namespaced",
            "names": { "kind": kind.name, "plural": kind.plural },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": schema }],
        });
        let name = format!("{}.{GROUP}", kind.plural);
        cluster.create(CRD, json!({ "metadata": { "name": name }, "spec": spec })).await;
        eventually("the custom kind is served", async || Ok(cluster.objects(kind).list("").await?)).await;
    }
}

/// Makes a seed's moves. No choice depends on a reply, so a seed always makes the same ones.
pub(super) async fn play(seed: u64, namespace: &str, client: &Client, history: &History) {
    let mut rng = SeededRng::seed_from_u64(seed ^ SALT);
    // The quota has a kind to itself, so that it refuses no part of the graph.
    let mut kinds = [CONFIG_MAP, SECRET, WIDGET, GADGET];
    kinds.shuffle(&mut rng);
    let mut user = |suffix: &str| User {
        client,
        history,
        case: namespace,
        namespace: format!("{namespace}{suffix}"),
        rng: SeededRng::seed_from_u64(rng.random()),
    };
    let (owner, consumer, tenant) = (user(""), user(""), user(SIDE));
    let side = async {
        if seed.is_multiple_of(SIDE_EVERY) {
            tenant.come_and_go(&kinds).await;
        }
    };
    tokio::join!(owner.build_and_delete(&kinds[1..]), consumer.press_quota(kinds[0]), side);
}

/// One thread of moves. Each request outlasts a restart of the API server.
struct User<'a> {
    client: &'a Client,
    history: &'a History,
    /// The namespace whose judge follows it.
    case: &'a str,
    namespace: String,
    rng: SeededRng,
}

/// An object that the user has created.
struct Made {
    kind: Kind,
    name: String,
    uid: String,
}

impl User<'_> {
    /// Two owners with chains and shared dependents below them, and then the deletion of one or both.
    async fn build_and_delete(mut self, kinds: &[Kind]) {
        self.pause(0..8000).await;
        let mut graph: Vec<Made> = Vec::new();
        for place in 0..self.rng.random_range(5..8_usize) {
            let mut owners = match place {
                0 | 1 => vec![],
                2 => vec![0],
                _ if self.rng.random_bool(0.4) => vec![self.rng.random_range(0..place), place - 1],
                _ => vec![self.rng.random_range(0..place)],
            };
            owners.dedup();
            let (kind, owners) = (self.pick(kinds), Vec::from_iter(owners.into_iter().map(|at| &graph[at])));
            let made = self.create(kind, owned(&format!("part-{place}"), &owners)).await;
            graph.push(made);
        }
        for owner in &graph[..self.rng.random_range(1..3_usize)] {
            self.pause(0..3000).await;
            // A lagging watch has yet to show this one when the deletion begins.
            let kind = self.pick(kinds);
            self.create(kind, owned(&format!("last-of-{}", owner.name), &[owner])).await;
            match self.rng.random_range(0..4) {
                0 => self.delete(owner, DeleteParams::foreground()).await,
                1 => self.delete(owner, DeleteParams::orphan()).await,
                2 => self.delete(owner, DeleteParams::background()).await,
                _ => self.replace(owner, kinds).await,
            }
        }
    }

    /// Puts a namesake in an owner's place, and then gives each of the two a new dependent.
    async fn replace(&mut self, owner: &Made, kinds: &[Kind]) {
        self.delete(owner, DeleteParams::background()).await;
        let namesake = self.create(owner.kind, owned(&owner.name, &[])).await;
        for (role, owner) in [("heir", &namesake), ("stray", owner)] {
            let kind = self.pick(kinds);
            self.create(kind, owned(&format!("{role}-of-{}", owner.name), &[owner])).await;
        }
    }

    /// Bursts of deletes and creates against a quota's limit.
    async fn press_quota(mut self, kind: Kind) {
        self.pause(0..2000).await;
        let (resource, limit) = (count_of(kind.api_version, kind.name), self.rng.random_range(2..5_u32).to_string());
        let hard = json!({ resource: limit, "count/serviceaccounts": "0" });
        self.create(RESOURCE_QUOTA, json!({ "metadata": { "name": "counts" }, "spec": { "hard": hard } })).await;
        if !self.quota_comes_into_force().await {
            return;
        }
        let mut stock = VecDeque::new();
        for burst in 0..4 {
            if let Some(oldest) = stock.pop_front() {
                self.delete(&oldest, DeleteParams::background()).await;
            }
            for number in 0..self.rng.random_range(1..4_u32) {
                let object = owned(&format!("counted-{burst}-{number}"), &[]);
                // A refusal is what the quota is for, and a create that fails otherwise is no loss.
                if let Ok(stored) = self.objects(kind).create(object).await {
                    stock.push_back(Made::of(kind, &stored));
                }
            }
            self.pause(200..2500).await;
        }
    }

    /// Waits a while for the API server's own cache to show the status. What it admits before is not the manager's fault.
    async fn quota_comes_into_force(&self) -> bool {
        let path = format!("/api/v1/namespaces/{}/serviceaccounts?dryRun=All", self.namespace);
        for _ in 0..10 {
            sleep(Duration::from_millis(800)).await;
            let probe = http::Request::post(path.as_str()).header(CONTENT_TYPE, "application/json");
            let probe = probe.body(owned("probe", &[]).to_string().into_bytes()).expect("the path is valid");
            let reply = self.client.request::<Value>(probe).await;
            if matches!(reply, Err(Error::Api(status)) if status.code == 403 && status.message.contains("quota: counts"))
            {
                return true;
            }
        }
        false
    }

    /// Fills a Namespace and deletes it. One object has a finalizer until about when the controller first acts.
    async fn come_and_go(mut self, kinds: &[Kind]) {
        self.pause(0..3000).await;
        let namespace = self.create(NAMESPACE, owned(&self.namespace, &[])).await;
        let held = json!({ "metadata": { "name": "held", "finalizers": ["example.com/hold"] } });
        let held = self.create(CONFIG_MAP, held).await;
        self.create(kinds[0], owned("dependent", &[&held])).await;
        for kind in kinds {
            self.create(*kind, owned("content", &[])).await;
        }
        self.delete(&namespace, DeleteParams::default()).await;
        self.pause(3000..9000).await;
        let release = Patch::Merge(json!({ "metadata": { "finalizers": null } }));
        eventually("the API server takes the user's patch", async || {
            settled(self.objects(CONFIG_MAP).patch(&held.name, &release).await)
        })
        .await;
    }

    async fn pause(&mut self, milliseconds: Range<u64>) {
        sleep(Duration::from_millis(self.rng.random_range(milliseconds))).await;
    }

    fn pick(&mut self, kinds: &[Kind]) -> Kind {
        kinds[self.rng.random_range(0..kinds.len())]
    }

    fn objects(&self, kind: Kind) -> Collection {
        Collection::new(self.client, kind, Some(&self.namespace))
    }

    async fn create(&self, kind: Kind, object: Value) -> Made {
        let (objects, name) = (self.objects(kind), crate::name_of(&object));
        let stored = eventually("the API server takes the user's create", async || {
            match objects.create(object.clone()).await {
                // An earlier attempt was stored.
                Err(Error::Api(status)) if status.code == 409 => objects.get(name).await?.context("it has gone again"),
                reply => Ok(reply?),
            }
        });
        Made::of(kind, &stored.await)
    }

    async fn delete(&self, object: &Made, options: DeleteParams) {
        self.history.records().namespaces.entry(self.case.to_owned()).or_default().cleanup.expect_deletion(&object.uid);
        eventually("the API server takes the user's delete", async || {
            settled(self.objects(object.kind).delete(&object.name, &options).await)
        })
        .await;
    }
}

impl Made {
    fn of(kind: Kind, stored: &Value) -> Self {
        let uid = stored["metadata"]["uid"].as_str().expect("a stored object has a uid");
        Self { kind, name: crate::name_of(stored).to_owned(), uid: uid.to_owned() }
    }
}

fn owned(name: &str, owners: &[&Made]) -> Value {
    let reference = |owner: &&Made| {
        let Made { kind, name, uid } = owner;
        json!({ "apiVersion": kind.api_version, "kind": kind.name, "name": name, "uid": uid, "blockOwnerDeletion": true })
    };
    json!({ "metadata": { "name": name, "ownerReferences": Vec::from_iter(owners.iter().map(reference)) } })
}

/// An earlier attempt may have been stored.
fn settled(reply: kube::Result<Value>) -> anyhow::Result<()> {
    match reply {
        Err(Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
        reply => Ok(reply.map(drop)?),
    }
}
