//! The host's memory does not depend on the kernel's policy for huge pages.

use trimtab_harness::TestCluster;

#[tokio::test]
async fn the_host_takes_no_transparent_huge_pages() {
    let cluster = TestCluster::start().await;
    let host = cluster.host(&["--controllers=replicaset"]).await;
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.process.pid())).unwrap();
    assert!(status.contains("THP_enabled:\t0"), "{status}");
}
