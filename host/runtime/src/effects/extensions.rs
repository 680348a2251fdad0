//! Sends the requests that an extension stands for.

use std::sync::{Arc, Mutex, PoisonError};

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use trimtab_client::{ApiRequest, Resource, ScopedClient, group_path};
use trimtab_core::api::{ObjectRef, Verb};
use trimtab_core::execute::{ApiError, CacheSync, Expectation, Page, Reply, SyncList, confirm_terminating};
use trimtab_core::json::FieldSet;
use trimtab_core::reconcile::Snapshot;
use trimtab_core::validate::{DeletionBudget, ExtensionCall};

use super::locate::locate;
use crate::informers::discover;
use crate::outbound::Outbound;
use crate::shared::SharedState;
use crate::signing::SigningKeys;

/// A page must fit the limit on answers, also with large annotations.
const PAGE_SIZE: &str = "250";
const LISTS_AT_ONCE: usize = 8;

/// One extension of one plan.
pub(super) struct ExtensionRun<'a, P> {
    pub client: &'a ScopedClient,
    pub deletions: &'a Mutex<DeletionBudget>,
    pub keys: &'a SigningKeys,
    pub outbound: &'a Outbound,
    pub state: &'a SharedState<P>,
    pub snapshot: &'a Snapshot,
    pub object: &'a ObjectRef,
}

/// A reply, and what the cache must come to show.
pub(super) type Answer = (Reply, Vec<Expectation>);

fn not_sent(cause: impl ToString) -> ApiError {
    ApiError::new(0, "NotSent", &cause.to_string())
}

fn with_all(request: ApiRequest, parameters: &[(impl AsRef<str>, String)]) -> ApiRequest {
    parameters.iter().fold(request, |request, (name, value)| request.with(name.as_ref(), value))
}

impl<P: Clone> ExtensionRun<'_, P> {
    pub async fn run(&self, extension: &ExtensionCall, body: Vec<u8>, idempotency_key: Option<String>) -> Answer {
        self.try_run(extension, body, idempotency_key).await.unwrap_or_else(|error| (error.into(), Vec::new()))
    }

    async fn try_run(
        &self,
        extension: &ExtensionCall,
        body: Vec<u8>,
        idempotency_key: Option<String>,
    ) -> Result<Answer, ApiError> {
        let ObjectRef { kind, key } = self.object;
        let namespace = key.namespace.as_deref();
        let request = match extension {
            ExtensionCall::List { parameters, fields, may_span_namespaces } => {
                let resource = self.client.resolve(kind).await.map_err(not_sent)?;
                if namespace.is_some() || !may_span_namespaces {
                    self.object.check_scope(resource.namespaced).map_err(not_sent)?;
                }
                with_all(ApiRequest::get(resource.collection(namespace)).listing(fields), parameters)
            }
            ExtensionCall::Query { path, parameters } => {
                with_all(ApiRequest::get(group_path(kind, namespace, path)), parameters)
            }
            ExtensionCall::Review => {
                let resource = self.locate(self.object).await?;
                if resource.verbs != ["create"] {
                    return Err(not_sent(format!("{kind} is stored, so it is no review; create it with a name")));
                }
                ApiRequest::new(Verb::Create, resource.collection(namespace), body)
            }
            ExtensionCall::DeleteCollection { namespace: (holder, uid) } => {
                return Ok((self.delete_collection(holder, uid).await?, Vec::new()));
            }
            ExtensionCall::Sync { views } => {
                let expectations = self.sync(CacheSync { snapshot: self.snapshot, views, namespace }).await?;
                return Ok((Reply::Answer(200, String::new()), expectations));
            }
            ExtensionCall::SignCertificate(template) => {
                return self.sign(|| self.keys.certificate(&key.name, template)).await;
            }
            ExtensionCall::Http(call) => {
                let park = || self.state.update(|coordinator| coordinator.park(self.snapshot));
                let rule = &self.snapshot.plugin.grant.http[call.rule];
                return Ok((self.outbound.send(rule, call, idempotency_key, park).await, Vec::new()));
            }
            ExtensionCall::SignToken(claims) => return self.sign(|| self.keys.token(&key.name, claims)).await,
        };
        Ok((self.client.send(request).await, Vec::new()))
    }

    /// A signature counts as a request, and needs the Lease as a write does.
    async fn sign(&self, sign: impl FnOnce() -> anyhow::Result<Value>) -> Result<Answer, ApiError> {
        self.client.admit().await;
        if !self.client.is_open() {
            return Err(not_sent("this host no longer leads the plugin, or its grant has changed"));
        }
        let signed = tokio::task::block_in_place(sign);
        let signed = signed.map_err(|error| ApiError::new(422, "NotSigned", &format!("{error:#}")))?;
        Ok((Reply::Answer(200, signed.to_string()), Vec::new()))
    }

    async fn locate(&self, object: &ObjectRef) -> Result<Arc<Resource>, ApiError> {
        locate(self.client, object).await.map_err(not_sent)
    }

    async fn delete_collection(&self, holder: &ObjectRef, uid: &str) -> Result<Reply, ApiError> {
        let (client, key) = (self.client, &self.object.key);
        let resource = self.locate(self.object).await?;
        // The request itself has no precondition for its Namespace.
        let live = ApiRequest::get(self.locate(holder).await?.path(&holder.key, None)).metadata_only();
        confirm_terminating(holder, uid, &client.send(live).await.into_result()?)?;

        let options = r#"{"apiVersion":"v1","kind":"DeleteOptions","propagationPolicy":"Background"}"#;
        if !key.name.is_empty() {
            return Ok(client
                .send(ApiRequest::new(Verb::Delete, resource.path(key, None), options).metadata_only())
                .await);
        }
        let request = ApiRequest::new(Verb::Delete, resource.collection(key.namespace.as_deref()), options);
        let reply = client.send(request.listing(&FieldSet::of([]))).await;
        if let Reply::Answer(200..=299, body) = &reply {
            // One was taken from the budget when the plan was validated.
            let further = Page::parse(body).map_or(0, |page| page.count().saturating_sub(1));
            self.deletions.lock().unwrap_or_else(PoisonError::into_inner).spend(further);
        }
        Ok(reply)
    }

    async fn sync(&self, sync: CacheSync<'_>) -> Result<Vec<Expectation>, ApiError> {
        let client = self.client;
        let mut discovery = None;
        if sync.needs_discovery() {
            client.admit().await;
            discovery = Some(discover(self.state, &client.unscoped).await?);
        }
        let lists = sync.lists(discovery.as_deref())?;
        let proofs: Vec<_> = lists.iter().map(|list| self.prove(&sync, list)).collect();
        stream::iter(proofs).buffer_unordered(LISTS_AT_ONCE).try_concat().await
    }

    async fn prove(&self, sync: &CacheSync<'_>, list: &SyncList<'_>) -> Result<Vec<Expectation>, ApiError> {
        let (client, identity) = (self.client, FieldSet::of([]));
        let resource = client.resolve(&list.collection.kind).await.map_err(not_sent)?;
        let first = ApiRequest::get(resource.collection(list.namespace.as_deref())).listing(&identity);
        let first = with_all(first, &list.collection.parameters()).with("limit", PAGE_SIZE);
        let (mut request, mut listed) = (Some(first.clone()), Vec::new());
        while let Some(next) = request {
            let body = client.send(next).await.into_result()?;
            let page = Page::parse(&body)?;
            listed.extend(page.objects(&identity)?);
            request = page.token().map(|token| first.clone().with("continue", token));
        }
        Ok(sync.expectations(list, &listed))
    }
}
