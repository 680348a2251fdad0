//! What the last pass found in a Namespace, and the next pass.

use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;
use trimtab_sdk::{AnyObject, ApiGroupVersion, ApiResource, ListOptions, Outcome, Page, Request, State, Step};

const DISCOVERY: &str = "discovery";
/// Enough to tell people what is left. A deletion of the collection is not limited to these.
const MOST_LISTED: u32 = 500;
/// One kind's trouble is reported in a condition, and must not hold up the others with a back-off.
const TOLERATED: [u16; 15] = trimtab_plugin_common::failures::ANY_REFUSAL;

/// One Namespace's content.
pub struct Content {
    namespace: String,
    /// Every kind that it can hold, but for those of stale groups.
    pub kinds: Vec<KindContent>,
    /// The API versions whose servers do not answer.
    pub stale: Vec<String>,
    /// How the last pass's request for discovery went, if there was one.
    pub discovery: Option<Result<(), String>>,
}

/// What the last pass did about one kind.
pub struct KindContent {
    pub resource: ApiResource,
    pub listed: Option<Result<Page<AnyObject>, String>>,
    pub deleted: Option<Result<(), String>>,
}

impl Content {
    pub fn read(namespace: &str, snapshot: &Snapshot) -> Result<Self> {
        let stale: Vec<ApiGroupVersion> = snapshot.select(Query::everywhere().field("stale", Is::equal("true")))?;
        let stale: Vec<_> = stale.iter().map(ApiGroupVersion::api_version).collect();
        let outcomes = snapshot.outcomes()?;
        let mut by_id: BTreeMap<&str, &Outcome> = BTreeMap::new();
        for (id, outcome) in outcomes.iter().filter_map(|outcome| Some((outcome.id.as_deref()?, outcome))) {
            // Of several single deletions, one that failed counts.
            if by_id.get(id).is_none_or(|earlier| earlier.state == State::Succeeded) {
                by_id.insert(id, outcome);
            }
        }
        let mut kinds = Vec::new();
        for resource in snapshot.select::<ApiResource>(Query::everywhere().field("namespaced", Is::equal("true")))? {
            let is_stale = stale.iter().any(|stale| *stale == resource.served_kind().api_version);
            if resource.preferred && !is_stale && resource.has_verb("delete") && resource.has_verb("list") {
                let outcome = |verb: &str| by_id.get(id(verb, &resource).as_str());
                let page =
                    |outcome: &Outcome| outcome.object().ok().flatten().ok_or("its list cannot be read".to_owned());
                let listed = outcome("list").map(|outcome| result(outcome).and_then(|()| page(outcome)));
                kinds.push(KindContent { listed, deleted: outcome("delete").map(|it| result(it)), resource });
            }
        }
        Ok(Self { namespace: namespace.to_owned(), kinds, stale, discovery: by_id.get(DISCOVERY).map(|it| result(it)) })
    }

    /// The kinds whose turn it is. Pods go first, so that the policies and Secrets that they rely on outlast them.
    pub fn due(&self) -> impl Iterator<Item = &KindContent> {
        let awaits_pods = self.awaits_pods();
        self.kinds.iter().filter(move |kind| !awaits_pods || kind.is_pods())
    }

    /// Whether Pods are left, or may be.
    pub fn awaits_pods(&self) -> bool {
        self.kinds.iter().any(|kind| kind.is_pods() && !kind.is_empty())
    }

    /// Whether one whole pass has shown that nothing is left of any kind.
    pub fn is_empty(&self) -> bool {
        self.discovery == Some(Ok(())) && self.stale.is_empty() && self.kinds.iter().all(KindContent::is_empty)
    }

    /// Plans a pass unless the last one has done all that can be done for now, and returns whether it did.
    pub fn plan_pass(&self, had_pods: bool, plan: &mut Plan) -> bool {
        let is_first = self.discovery.is_none();
        if !is_first
            && self.due().all(|kind| kind.listed.is_some() && (kind.deleted.is_some() || !kind.needs_deleting()))
        {
            return false;
        }
        tolerant(plan.sync(&[ApiResource::KIND], None)).wake().id(DISCOVERY);
        let only_pods = if is_first { had_pods } else { self.awaits_pods() };
        for kind in self.kinds.iter().filter(|kind| !only_pods || kind.is_pods()) {
            let deleted = if kind.needs_deleting() { kind.delete(&self.namespace, plan) } else { Vec::new() };
            let options =
                ListOptions::in_namespace(&self.namespace).limit(MOST_LISTED).fields(&["metadata.finalizers"]);
            tolerant(plan.list(kind.resource.served_kind(), options)).after(deleted).id(id("list", &kind.resource));
        }
        true
    }
}

impl KindContent {
    fn is_pods(&self) -> bool {
        self.resource.group.is_empty() && self.resource.resource == "pods"
    }

    pub fn page(&self) -> Option<&Page<AnyObject>> {
        self.listed.as_ref()?.as_ref().ok()
    }

    fn is_empty(&self) -> bool {
        self.page().is_some_and(|page| page.items.is_empty() && page.token.is_none())
    }

    fn staying(&self) -> impl Iterator<Item = &AnyObject> {
        self.page().into_iter().flat_map(|page| &page.items).filter(|it| it.metadata.deletion_timestamp.is_none())
    }

    fn needs_deleting(&self) -> bool {
        self.staying().next().is_some() || self.page().is_some_and(|page| page.token.is_some())
    }

    fn delete(&self, namespace: &str, plan: &mut Plan) -> Vec<Handle> {
        let id = id("delete", &self.resource);
        if self.resource.has_verb("deletecollection") || self.staying().next().is_none() {
            return vec![tolerant(plan.delete_collection(self.resource.served_kind(), namespace)).id(id).handle()];
        }
        self.staying().map(|object| tolerant(plan.delete_from_collection(object)).id(&id).handle()).collect()
    }
}

fn id(verb: &str, resource: &ApiResource) -> String {
    format!("{verb} {}", resource.name())
}

fn tolerant(step: Step<'_, Request>) -> Step<'_, Request> {
    TOLERATED.into_iter().fold(step, Step::tolerate)
}

fn result(outcome: &Outcome) -> Result<(), String> {
    match (outcome.state, &outcome.refusal) {
        (State::Succeeded, _) => Ok(()),
        (_, Some(refusal)) => Err(refusal.message.chars().take(300).collect()),
        (_, None) => Err("it was not tried".to_owned()),
    }
}
