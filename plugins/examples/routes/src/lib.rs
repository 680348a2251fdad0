//! An example that calls a cloud. It keeps a route in an EC2 route table for each Node's IPv4 range of Pods, removes
//! the stale ones, and says in each Node's NetworkUnavailable condition whether it has its route.

mod ec2;

use ipnet::Ipv4Net;
use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::ec2::Table;

const CONDITION: &str = "NetworkUnavailable";

/// The operator's configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Routes {
    /// For example `https://ec2.eu-west-1.amazonaws.com`.
    endpoint: String,
    route_table_id: String,
    /// Routes outside this range are somebody else's.
    cluster_cidr: Ipv4Net,
}

#[derive(Deserialize)]
struct Node {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(rename = "podCIDRs")]
    pod_cidrs: Vec<String>,
    #[serde(rename = "providerID")]
    provider_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Conditions,
}

impl Object for Node {
    const KIND: Kind = Kind::new("v1", "Node");
    const FIELDS: Fields =
        Fields::Only(&["spec.podCIDRs", "spec.providerID", "status.conditions[type=NetworkUnavailable]"]);
    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

impl Node {
    fn range(&self) -> Option<Ipv4Net> {
        self.spec.pod_cidrs.iter().find_map(|range| range.parse().ok())
    }

    fn instance(&self) -> Option<&str> {
        self.spec.provider_id.strip_prefix("aws://")?.rsplit('/').next()
    }
}

impl Plugin for Routes {
    fn describe(&self) -> Result<Manifest> {
        // One key, since the whole table comes in one answer. Nothing tells of a change in it.
        let controller = Controller::singleton("routes").every(Duration::from_secs(10));
        Ok(Manifest::new("routes", "1.0.0")
            .controller(controller.retry(Duration::from_millis(250), Duration::from_secs(60)))
            .reads::<Node>()
            .may_on(Node::KIND, Some("status"), &[Permission::Patch])
            .calls(&self.endpoint, &["POST"])
            .counter("changes_total", "Routes that were changed.", &["action"]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let table = Table { endpoint: self.endpoint.trim_end_matches('/'), id: &self.route_table_id };
        let mut routes = table.routes(snapshot, plan)?;
        routes.retain(|destination, route| route.is_static && self.cluster_cidr.contains(destination));
        for node in snapshot.select::<Node>(Query::everywhere())? {
            let Some(range) = node.range().filter(|range| self.cluster_cidr.contains(range)) else { continue };
            let (route, instance) = (routes.remove(&range), node.instance());
            let Some(instance) = instance else { continue };
            let action = match &route {
                None => Some("CreateRoute"),
                Some(route) if route.instance.as_deref() != Some(instance) => Some("ReplaceRoute"),
                Some(_) => None,
            };
            if let Some(action) = action {
                let changed = plan.http(table.change(action, range, Some(instance))).wake().handle();
                plan.metric("changes_total", 1.0, &[("action", action)]).after(changed);
            }
            report(&node, action.is_none() && route.is_some_and(|route| !route.is_black_hole), snapshot, plan);
        }
        for stale in routes.into_keys() {
            let deleted = plan.http(table.change("DeleteRoute", stale, None)).handle();
            plan.metric("changes_total", 1.0, &[("action", "DeleteRoute")]).after(deleted);
        }
        Ok(())
    }
}

fn report(node: &Node, has_route: bool, snapshot: &Snapshot, plan: &mut Plan) {
    let wanted = match has_route {
        true => Condition::new(CONDITION, false, "RouteCreated", "The Node's Pods have a route"),
        false => Condition::new(CONDITION, true, "NoRouteCreated", "The Node's Pods have no route"),
    };
    let mut conditions = node.status.conditions.clone();
    if conditions.set(wanted, snapshot.now()) {
        // A strategic patch leaves the kubelet's conditions alone.
        plan.strategic_patch(node, json!({"status": {"conditions": conditions}})).subresource("status");
    }
}

trimtab_sdk::export!(Routes);
