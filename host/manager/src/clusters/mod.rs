//! Lets member clusters join and leave while the host runs.

mod member;
mod sources;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::join_all;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tracing::{Instrument, error_span, info};
use trimtab_client::LogDedup;
use trimtab_core::api::CLUSTER_LABEL;
use trimtab_runtime::{Member, Runtime, now_ms};

use self::sources::{Kubeconfig, Registrations, follow_folder, follow_secrets};

/// Where the kubeconfigs of member clusters are.
#[derive(Default)]
pub struct ClusterSources {
    /// A folder with one file for each.
    pub folder: Option<PathBuf>,
    /// The namespaces with Secrets in Cluster API's form.
    pub namespaces: Vec<String>,
}

/// Makes the members unknown until all sources have been read. The future keeps them current, and never ends.
pub fn follow_clusters(home: Arc<Runtime>, sources: ClusterSources) -> impl Future<Output = ()> {
    let ClusterSources { folder, namespaces } = sources;
    home.members.send_replace(None);
    async move {
        let found = watch::Sender::new(vec![None; 1 + namespaces.len()]);
        let publisher = |place: usize| {
            let found = &found;
            move |now: Registrations| {
                found.send_if_modified(|all| all[place].replace(now) != all[place]);
            }
        };
        let secrets = (1..).zip(&namespaces).map(|(place, name)| follow_secrets(&home.client, name, publisher(place)));
        tokio::join!(
            follow_folder(folder.as_deref(), publisher(0)),
            join_all(secrets),
            keep_members(&home, found.subscribe())
        );
    }
}

async fn keep_members(home: &Arc<Runtime>, mut found: watch::Receiver<Vec<Option<Registrations>>>) {
    let (mut tasks, mut running) = (JoinSet::new(), BTreeMap::<String, (Kubeconfig, AbortHandle)>::new());
    let clashes = LogDedup::default();
    while found.changed().await.is_ok() {
        let Some(sources) = found.borrow_and_update().iter().cloned().collect::<Option<Vec<_>>>() else { continue };
        let mut wanted = BTreeMap::new();
        for registration in sources.into_iter().flatten() {
            if wanted.contains_key(&registration.name) {
                clashes.warn(&format!(
                    "{} is passed over, because another names the same cluster",
                    registration.kubeconfig
                ));
            }
            wanted.entry(registration.name.clone()).or_insert(registration);
        }
        let is_outdated = |name: &String, (kubeconfig, _): &mut (Kubeconfig, AbortHandle)| {
            wanted.get(name).is_none_or(|registration| registration.kubeconfig != *kubeconfig)
        };
        for (name, (_, task)) in running.extract_if(.., is_outdated) {
            task.abort();
            // So that it says nothing more of the member.
            while tasks
                .join_next_with_id()
                .await
                .is_some_and(|ended| ended.map_or_else(|it| it.id(), |it| it.0) != task.id())
            {}
            if !wanted.contains_key(&name) {
                info!(cluster = name, "the cluster has left");
            }
        }
        home.members.send_modify(|members| {
            let members = members.get_or_insert_default();
            members.retain(|name, _| running.contains_key(name));
            for (name, registration) in &wanted {
                let (labels, problem) = (BTreeMap::new(), Some("it has not answered yet".to_owned()));
                let member = members.entry(name.clone()).or_insert(Member {
                    labels,
                    runtime: None,
                    problem,
                    since_ms: now_ms(),
                });
                member.labels = registration.labels.clone();
                member.labels.insert(CLUSTER_LABEL.to_owned(), name.clone());
            }
        });
        for (name, registration) in wanted {
            running.entry(name.clone()).or_insert_with(|| {
                let span = error_span!("member", cluster = name);
                let task = member::run(home.clone(), name, registration.kubeconfig.clone());
                (registration.kubeconfig, tasks.spawn(task.instrument(span)))
            });
        }
    }
}
