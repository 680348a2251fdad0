//! Elections against a real API server.

use trimtab_local::{ADMIN, Cluster, ClusterBinaries, Options};

use super::*;
use crate::api::connect;

#[tokio::test]
async fn a_lease_is_renewed_while_the_hosts_own_thread_is_held_up() {
    let cluster = Cluster::start(&ClusterBinaries::ensure().unwrap(), &Options::default()).await.unwrap();
    let login = connect::configure(Some(cluster.kubeconfig(ADMIN).unwrap())).await.unwrap();
    let settings = Settings {
        namespace: "default".to_owned(),
        prefix: "trimtab".to_owned(),
        lease_duration: Duration::from_secs(8),
        renew_deadline: Duration::from_secs(6),
        retry_period: Duration::from_millis(200),
    };
    let shared = Arc::new(Api::new(login.clone()).unwrap());
    let elections = Elections::start(Some(settings.clone()), &shared, async { Api::new(login) }).await.unwrap();
    let mut candidacy = elections.stand("plugin", true);
    let standing = candidacy.wait_for(|standing| matches!(standing, Standing::Leading(_))).await.unwrap().clone();

    std::thread::sleep(settings.renew_deadline);
    assert!(matches!(standing, Standing::Leading(term) if term.fence.is_open()));
}
