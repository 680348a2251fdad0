//! Plugins' own metrics, as a scrape shows them.

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::plugins::WIDGET;
use trimtab_harness::server::{Answer, Server};
use trimtab_harness::workloads::with;
use trimtab_harness::{TestCluster, eventually};

use super::support::{Caller, calling, get};

async fn wait_for_series(caller: &Caller, prefix: &str, wanted: &[&str]) {
    eventually(&format!("the series are {wanted:?}"), async || {
        let (_, scrape) = caller.host.get("/metrics").await?;
        let found = Vec::from_iter(scrape.lines().filter_map(|line| line.strip_prefix(prefix)));
        ensure!(found == wanted, "they are {found:?}");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn series_are_scraped_within_their_limit_and_gauges_go_with_their_keys() {
    let server = Server::start(|_: &_| Answer::ok("")).await;
    let spec = with(calling(&[json!({"url": server.url("/")})]), json!({"limits": {"series": 3}}));
    let mut caller = Caller::start(TestCluster::start().await, spec, &[]).await;
    let name = caller.widget(json!({"colour": "a\"} 9\nb", "request": get(server.url("/"))})).await;
    let gauge = "plugin_caller_widgets";
    wait_for_series(&caller, gauge, &[r#"{colour="a\"} 9\nb",plugin="caller"} 1"#]).await;
    wait_for_series(&caller, "plugin_caller_answers_total", &[r#"{plugin="caller"} 1"#]).await;
    wait_for_series(&caller, "plugin_caller_status_sum", &[r#"{plugin="caller"} 200"#]).await;

    let further = caller.widget(json!({"colour": "red"})).await;
    caller.host.wait_for_line(&[&further, "limits.series"]).await;
    caller.cluster.delete(WIDGET, &name).await;
    wait_for_series(&caller, gauge, &[]).await;
    caller.cluster.patch(WIDGET, &further, json!({"spec": {"colour": "blue"}})).await;
    wait_for_series(&caller, gauge, &[r#"{colour="blue",plugin="caller"} 1"#]).await;

    std::fs::remove_file(caller.dir.path().join("caller.yaml")).unwrap();
    std::fs::remove_file(caller.dir.path().join("caller.wasm")).unwrap();
    wait_for_series(&caller, "plugin_caller", &[]).await;
}
