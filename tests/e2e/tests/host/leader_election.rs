//! Two replicas under load, and the flags of a host that runs in a cluster.

use std::net::SocketAddr;

use anyhow::ensure;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use trimtab_harness::kinds::{NAMESPACE, REPLICA_SET};
use trimtab_harness::plugins::{complaint, stdout, trimtab};
use trimtab_harness::replicas::{LEASE, Load, USERS};
use trimtab_harness::{RESTRICTED_USER, TestCluster, eventually, workloads};

const BRIEF: [&str; 3] =
    ["--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=500ms"];

/// Forwards connections while the switch is on. Turning it off cuts them, and leaves new ones unanswered.
async fn tcp_proxy(to: SocketAddr) -> (SocketAddr, watch::Sender<bool>) {
    let (listener, (switch, state)) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::channel(true));
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut state = state.clone();
            tokio::spawn(async move {
                drop(state.wait_for(|on| *on).await);
                let mut server = TcpStream::connect(to).await?;
                tokio::select! {
                    copied = tokio::io::copy_bidirectional(&mut client, &mut server) => copied.map(drop),
                    _ = state.wait_for(|on| !*on) => Ok(()),
                }
            });
        }
    });
    (address, switch)
}

#[tokio::test]
async fn a_leader_that_is_cut_off_frozen_stopped_or_killed_never_writes_beside_its_successor() {
    let load = Load::start(200).await;
    let (address, switch) = tcp_proxy(load.cluster.url().trim_start_matches("https://").parse().unwrap()).await;
    let master = format!("--master=https://{address}");
    let mut first = load.replica(USERS[0], &[&BRIEF[..], &[&master]].concat()).await;
    load.wait_until_leading(&first, USERS[0], 0).await;
    let mut second = load.replica(USERS[1], &BRIEF).await;
    let metrics = second.get("/metrics").await.unwrap().1;
    assert!(metrics.contains("leader_election_master_status{name=\"trimtab-job\"} 0"), "{metrics}");
    assert_eq!(load.writes_by(USERS[1]), 0);
    // The successor's next writes are the clock: the old leader has had its chance by then.
    let assert_silent = async |old: &str, before: usize, new: &str| {
        let goal = load.writes_by(new) + 20;
        eventually("the successor goes on", async || {
            Some(()).filter(|()| load.writes_by(new) >= goal).ok_or(anyhow::anyhow!("it does not"))
        })
        .await;
        assert_eq!(load.writes_by(old), before);
    };

    switch.send_replace(false);
    load.wait_until_leading(&second, USERS[1], 0).await;
    let before = load.writes_by(USERS[0]);
    switch.send_replace(true);
    assert_silent(USERS[0], before, USERS[1]).await;

    second.process.signal(Signal::STOP).unwrap();
    load.wait_until_leading(&first, USERS[0], 1).await;
    let before = load.writes_by(USERS[1]);
    second.process.signal(Signal::CONT).unwrap();
    second.wait_for_line(&["no longer leading"]).await;
    assert_silent(USERS[1], before, USERS[0]).await;

    first.process.signal(Signal::TERM).unwrap();
    assert!(first.process.wait().await.unwrap().success());
    assert_eq!(first.lines_with(&["released the Lease"]).len(), 2);
    load.wait_until_leading(&second, USERS[1], 1).await;
    assert_eq!(load.cluster.get(LEASE, "trimtab-replicaset").await.unwrap()["spec"]["leaseTransitions"], 3);

    drop(second);
    load.finish(&BRIEF).await;
}

#[tokio::test]
async fn a_namespaced_host_needs_only_roles_and_logs_json() {
    let cluster = TestCluster::start().await;
    cluster.create(NAMESPACE, json!({"metadata": {"name": "other"}})).await;
    let rbac =
        ["inspect", "replicaset", "--rbac", "-n", "default", "--service-account=default/trimtab-plugin-replicaset"];
    cluster.apply(&stdout(&mut trimtab(&rbac)));
    for arguments in [
        "create role host --verb=list,watch --resource=pods,replicasets",
        "create role leases --verb=get,create,update --resource=leases",
        "create role accounts --verb=impersonate --resource=serviceaccounts",
    ] {
        let arguments: Vec<_> = arguments.split(' ').collect();
        stdout(&mut cluster.kubectl(&arguments));
        stdout(&mut cluster.kubectl(&[
            "create",
            "rolebinding",
            arguments[2],
            "--role",
            arguments[2],
            "--user",
            RESTRICTED_USER,
        ]));
    }
    let flags = "--controllers=replicaset-controller --namespace=default --leader-elect-resource-namespace=default \
        --use-service-account-credentials --service-account-namespace=default --concurrent-replicaset-syncs=2 -v=4 --logging-format=json";
    let host = cluster.spawn_host(RESTRICTED_USER, &flags.split_whitespace().collect::<Vec<_>>());
    cluster
        .create(
            REPLICA_SET,
            workloads::with(workloads::replica_set("ignored", 1), json!({"metadata": {"namespace": "other"}})),
        )
        .await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 2)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 2).await;

    let requests = cluster.requests();
    assert!(requests.iter().all(|request| request.code != 403 && !request.uri.contains("/other/")), "{requests:#?}");
    eventually("a request is logged with its plugin and key", async || {
        let lines: Vec<Value> = host.process.log().lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let line =
            lines.iter().find(|line| line["message"].as_str().is_some_and(|text| text.starts_with("create Pod")));
        ensure!(
            line.is_some_and(|line| line["span"]["plugin"] == "replicaset" && line["span"]["key"] == "default/web"),
            "{line:?}"
        );
        Ok(())
    })
    .await;
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);
}

#[test]
fn an_unsupported_flag_is_refused_by_name() {
    for flag in ["--cloud-provider", "--leader-elect-resource-lock", "--leader-elect-renew-deadline"] {
        assert!(complaint(&mut trimtab(&["run", &format!("{flag}=1h")])).contains(flag));
    }
    assert!(stdout(&mut trimtab(&["completions", "bash"])).contains("--leader-elect"));
    assert!(stdout(&mut trimtab(&["--version"])).contains(env!("CARGO_PKG_VERSION")));
}
