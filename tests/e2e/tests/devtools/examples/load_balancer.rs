//! `load-balancer`, against Caddy.

use std::process::Command;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{NODE, SERVICE};
use trimtab_harness::lossy::LossyProxy;
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::server::{Answer, Server, free_port, get};
use trimtab_harness::{Options, TestCluster, eventually};
use trimtab_local::Port;
use trimtab_toolchain::Language;
use trimtab_toolchain::tools::CADDY;

use super::support::{Example, serve};

fn service(name: &str, class: &str, port: &Port, node_port: u16) -> Value {
    let ports = json!([{"port": port.address().port(), "nodePort": node_port}]);
    json!({"metadata": {"name": name}, "spec": {"type": "LoadBalancer", "loadBalancerClass": class, "ports": ports}})
}

#[tokio::test]
async fn traffic_passes_while_its_service_exists_whatever_is_lost() {
    let example = Example::build(Language::Go, "load-balancer");
    let (admin, files) = (free_port(), PluginDir::default());
    let proxy = LossyProxy::start(admin.address()).await;
    let settings = json!({"listen": admin.address(), "origins": [admin.address(), proxy.address]});
    files.put("caddy.json", json!({"admin": settings}).to_string());
    let mut caddy = Command::new(CADDY.ensure().unwrap().join("caddy"));
    let _caddy = serve(caddy.args(["run", "--config", "caddy.json"]), &files, &admin).await;
    let (mut spec, url) = (example.spec(), format!("http://{}", proxy.address));
    spec["grant"]["http"][0]["url"] = format!("{url}/config/apps/http/servers/").into();
    spec["config"]["adminUrl"] = url.into();

    let api_server_flags = vec!["--service-node-port-range=20000-30000".into()];
    let cluster = TestCluster::start_with(Options { api_server_flags, ..Options::default() }).await;
    let addresses = json!([{"type": "InternalIP", "address": "127.0.0.1"}]);
    cluster.create(NODE, json!({"metadata": {"name": "a"}, "status": {"addresses": addresses}})).await;
    let (backend, ports) = (Server::start(|_: &_| Answer::ok("served")).await, [(); 3].map(|()| free_port()));
    let web = cluster.create(SERVICE, service("web", "example.com/caddy", &ports[0], backend.address.port())).await;
    let brief = cluster.create(SERVICE, service("brief", "example.com/caddy", &ports[1], 0)).await;
    cluster.create(SERVICE, service("foreign", "example.com/other", &ports[2], 0)).await;
    let wait_for_servers = async |services: &[&Value]| {
        eventually("Caddy has just the wanted servers", async || {
            let config: Value = serde_json::from_str(&get(&format!("http://{}/config/", admin.address())).await?)?;
            let servers = config["apps"]["http"]["servers"].as_object().cloned().unwrap_or_default();
            let has = |service: &&Value| servers.contains_key(service["metadata"]["uid"].as_str().unwrap());
            ensure!(servers.len() == services.len() && services.iter().all(has), "{servers:?}");
            Ok(())
        })
        .await;
    };

    let host = example.run(&cluster, &spec).await;
    proxy.wait_for_write_after(0).await;
    drop(host);
    let host = example.run(&cluster, &spec).await;
    wait_for_servers(&[&web, &brief]).await;
    cluster.wait_for(SERVICE, "web", "/status/loadBalancer/ingress/0/ip", "127.0.0.1").await;
    let front = format!("http://{}/", ports[0].address());
    assert_eq!(eventually("the balancer answers", async || get(&front).await).await, "served");

    // The finalizer keeps a Service that is deleted while no host runs.
    drop(host);
    cluster.delete(SERVICE, "brief").await;
    let _host = example.run(&cluster, &spec).await;
    wait_for_servers(&[&web]).await;
    cluster.delete(SERVICE, "web").await;
    let left = cluster.wait_for_count(SERVICE, "!component", 1).await;
    assert!(left[0]["metadata"]["finalizers"].is_null() && left[0]["metadata"]["name"] == "foreign", "{left:?}");
    wait_for_servers(&[]).await;
    assert!(get(&front).await.is_err());
}
