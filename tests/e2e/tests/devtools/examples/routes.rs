//! `routes`, against moto's EC2 with signatures checked.

use std::process::Command;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{NODE, SECRET};
use trimtab_harness::lossy::LossyProxy;
use trimtab_harness::plugins::{PluginDir, stdout};
use trimtab_harness::server::free_port;
use trimtab_harness::{TestCluster, checkout, eventually};
use trimtab_toolchain::Language;
use trimtab_toolchain::tools::MOTO;

use super::support::{Example, serve};

#[tokio::test]
async fn the_table_ends_with_one_route_for_each_node_whatever_is_lost() {
    let example = Example::build(Language::Rust, "routes");
    let (bin, port, files) = (MOTO.ensure().unwrap(), free_port(), PluginDir::default());
    let mut moto = Command::new(bin.join("moto_server"));
    moto.args(["-H", "127.0.0.1", "-p", &port.address().port().to_string()]);
    moto.envs([("INITIAL_NO_AUTH_ACTION_COUNT", "3"), ("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")]);
    let _moto = serve(&mut moto, &files, &port).await;
    let ec2 = |made: Option<&Value>| {
        let mut script = Command::new(bin.join("python"));
        script.arg(checkout("tests/e2e/tests/devtools/examples/ec2.py")).arg(format!("http://{}", port.address()));
        serde_json::from_str::<Value>(&stdout(script.args(made.map(Value::to_string)))).unwrap()
    };
    let (made, proxy) = (ec2(None), LossyProxy::start(port.address()).await);
    let instance = |at: usize| made["instances"][at].as_str().unwrap();
    let (mut spec, url) = (example.spec(), json!(format!("http://{}", proxy.address)));
    (spec["config"]["endpoint"], spec["grant"]["http"][0]["url"]) = (url.clone(), url);
    spec["config"]["routeTableId"] = made["table"].clone();

    let cluster = TestCluster::start().await;
    for at in 0..3 {
        let spec = json!({"podCIDR": format!("10.244.{at}.0/24"), "providerID": format!("aws:///z/{}", instance(at))});
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        cluster.create(NODE, json!({"metadata": {"name": format!("n{at}")}, "spec": spec, "status": status})).await;
    }
    let key = json!({"id": made["AccessKeyId"], "key": "wrong"});
    cluster.create(SECRET, json!({"metadata": {"name": "aws"}, "stringData": key})).await;
    let mut host = example.run(&cluster, &spec).await;
    host.wait_for_line(&["the server answered 40"]).await;
    cluster.patch(SECRET, "aws", json!({"stringData": {"key": made["SecretAccessKey"]}})).await;
    proxy.wait_for_write_after(0).await;
    drop(host);

    let wait_for_routes = async |nodes: &[usize]| {
        let routes = nodes.iter().map(|at| (format!("10.244.{at}.0/24"), instance(*at)));
        let wanted = Value::from_iter(routes.chain([("192.168.0.0/24".to_owned(), instance(0))]));
        eventually(&format!("the routes are {wanted}"), async || {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            let found = ec2(Some(&made));
            ensure!(found == wanted, "they are {found}");
            Ok(())
        })
        .await;
    };
    let host = example.run(&cluster, &spec).await;
    for name in ["n0", "n1", "n2"] {
        eventually("the Node has its network, and is still ready", async || {
            let conditions = cluster.get(NODE, name).await.unwrap()["status"]["conditions"].take();
            let has = |name, status| {
                conditions.as_array().unwrap().iter().any(|it| it["type"] == name && it["status"] == status)
            };
            ensure!(has("NetworkUnavailable", "False") && has("Ready", "True"), "{conditions}");
            Ok(())
        })
        .await;
    }
    wait_for_routes(&[0, 1, 2]).await;
    drop(host);
    cluster.delete(NODE, "n1").await;
    let _host = example.run(&cluster, &spec).await;
    wait_for_routes(&[0, 2]).await;
}
