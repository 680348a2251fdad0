//! Elections against a real API server.

use std::sync::Arc;
use std::time::Duration;

use trimtab_local::{ADMIN, Cluster, ClusterBinaries, Options};

use super::elections::{ElectionSettings, Elections, Role};
use crate::client::Client;
use crate::config::Login;

#[tokio::test]
async fn a_lease_is_renewed_while_the_hosts_own_thread_is_held_up() {
    let cluster = Cluster::start(&ClusterBinaries::ensure().unwrap(), &Options::default()).await.unwrap();
    let login = Login::load(Some(cluster.kubeconfig(ADMIN).unwrap()), None).await.unwrap();
    let settings = ElectionSettings {
        is_single: false,
        namespace: "default".to_owned(),
        prefix: "trimtab".to_owned(),
        lease_duration: Duration::from_secs(8),
        renew_deadline: Duration::from_secs(6),
        retry_period: Duration::from_millis(200),
    };
    let shared = Arc::new(Client::new(login).unwrap());
    let elections = Elections::start(Some(settings.clone()), &shared).unwrap();
    let mut candidacy = elections.stand("plugin", true);
    let role = candidacy.wait_for(|role| matches!(role, Role::Leading(_))).await.unwrap().clone();

    std::thread::sleep(settings.renew_deadline);
    assert!(matches!(role, Role::Leading(leadership) if leadership.fence.is_open()));
}
