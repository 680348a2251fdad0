//! The part of EC2's API that is about routes. The host signs the requests.

use std::collections::BTreeMap;

use ipnet::Ipv4Net;
use roxmltree::{Document, Node};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{HttpRequest, url_encode};

/// One route table.
pub struct Table<'a> {
    pub endpoint: &'a str,
    pub id: &'a str,
}

/// Where a route leads.
pub struct Route {
    pub instance: Option<String>,
    pub is_black_hole: bool,
    /// Whether somebody made it, and not the VPC or a gateway.
    pub is_static: bool,
}

impl Table<'_> {
    /// Its IPv4 routes, by destination.
    pub fn routes(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result<BTreeMap<Ipv4Net, Route>> {
        let request = self.request("DescribeRouteTables", &[("RouteTableId.1", self.id)]);
        let answer = plan.call(snapshot, "describe", request)?.success()?;
        let document = Document::parse(&answer.body)?;
        let set = document.descendants().find(|node| node.has_tag_name("routeSet"));
        let set = set.ok_or_else(|| Error::retry(format!("EC2's answer has no routes of {}", self.id)))?;
        let route = |item: Node| {
            let text =
                |name: &str| item.children().find(|child| child.has_tag_name(name)).and_then(|child| child.text());
            let route = Route {
                instance: text("instanceId").map(str::to_owned),
                is_black_hole: text("state") == Some("blackhole"),
                is_static: text("origin") == Some("CreateRoute"),
            };
            Some((text("destinationCidrBlock")?.parse().ok()?, route))
        };
        Ok(set.children().filter_map(route).collect())
    }

    /// `CreateRoute` or `ReplaceRoute` with an instance, or `DeleteRoute` without.
    pub fn change(&self, action: &str, destination: Ipv4Net, instance: Option<&str>) -> HttpRequest {
        let destination = destination.to_string();
        let mut parameters = vec![("RouteTableId", self.id), ("DestinationCidrBlock", &destination)];
        parameters.extend(instance.map(|instance| ("InstanceId", instance)));
        self.request(action, &parameters)
    }

    fn request(&self, action: &str, parameters: &[(&str, &str)]) -> HttpRequest {
        let start = format!("Action={action}&Version=2016-11-15");
        let form = parameters.iter().fold(start, |form, (name, value)| format!("{form}&{name}={}", url_encode(value)));
        HttpRequest::new("POST", format!("{}/", self.endpoint)).body("application/x-www-form-urlencoded", form)
    }
}
