//! Endpoints on the addresses of Nodes.

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{ENDPOINT_SLICE, ENDPOINTS, NODE, POD, SERVICE};
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::workloads::{pod, service, with};
use trimtab_harness::{TestCluster, eventually};

#[tokio::test]
async fn a_service_that_asks_lists_host_ips_and_host_ports_once_that_is_configured() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    let configure = |config: Value| {
        for name in ["endpoints", "endpointslice"] {
            dir.describe(name, json!({"source": {"builtin": name}, "config": config}));
        }
    };
    let annotate = async |value: &str| {
        cluster.patch(SERVICE, "web", json!({"metadata": {"annotations": {"trimtab.dev/host-addresses": value}}})).await
    };
    let wait_for = async |ip: &str, port: u16| {
        let subsets = cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/0/ip", ip).await["subsets"].take();
        assert_eq!(subsets[0]["ports"][0]["port"], port);
        eventually("the slices have the one address", async || {
            let slices = cluster.list(ENDPOINT_SLICE, "kubernetes.io/service-name=web").await;
            let addresses = |slice: &Value| {
                Vec::from_iter(
                    slice["endpoints"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|it| json!([it["addresses"], slice["ports"][0]["port"]])),
                )
            };
            let found: Vec<_> = slices.iter().flat_map(addresses).collect();
            ensure!(found == [json!([[ip], port])], "{found:?}");
            Ok(())
        })
        .await;
    };
    cluster.create(NODE, json!({"metadata": {"name": "n"}})).await;
    // The second has neither an address of its own nor a host port.
    for (name, host_port, ip) in [("mapped", json!(30080), json!("10.1.0.5")), ("unmapped", json!(null), json!(null))] {
        let ports = json!([{"name": "http", "containerPort": 8080, "hostPort": host_port}]);
        let spec = json!({"nodeName": "n", "containers": [{"name": "web", "image": "web", "ports": ports}]});
        cluster.create(POD, with(pod(name, "web"), json!({"spec": spec}))).await;
        let ready = json!([{"type": "Ready", "status": "True"}]);
        cluster.patch_status(POD, name, json!({"podIP": ip, "hostIP": "192.0.2.7", "conditions": ready})).await;
    }
    cluster.create(SERVICE, service("web")).await;
    annotate("true").await;
    configure(json!({}));
    let _host = cluster.host(&[&dir.flag(), "--trust-plugin-dir"]).await;
    wait_for("10.1.0.5", 8080).await;
    configure(json!({"hostAddresses": true}));
    wait_for("192.0.2.7", 30080).await;
    annotate("false").await;
    wait_for("10.1.0.5", 8080).await;
}
