//! Protobuf gives the cache the same bytes as JSON does.

mod descriptors;
mod go_types;
mod random;

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use anyhow::ensure;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::watch;
use trimtab_client::{ApiRequest, Client, Login, Reflector, WatchSpec};
use trimtab_core::api::{Discovery, Kind};
use trimtab_core::cache::{Object, WatchEvent};
use trimtab_core::json::{FieldPath, FieldSet};
use trimtab_core::protobuf::{PageEntry, PageSplitter, Transcoder};
use trimtab_harness::kinds::CONTROLLER_REVISION;
use trimtab_harness::store::Store;
use trimtab_harness::{HOST_USER, TestCluster, checkout, eventually};

use self::random::Generator;

async fn connect(cluster: &TestCluster) -> Client {
    Client::new(Login::load(Some(cluster.kubeconfig(HOST_USER).unwrap()), None).await.unwrap()).unwrap()
}

/// Where the API server keeps a resource, below `/registry`.
fn prefix(plural: &str) -> &str {
    match plural {
        "services" => "services/specs",
        "endpoints" => "services/endpoints",
        "nodes" => "minions",
        "replicationcontrollers" => "controllers",
        "ingresses" => "ingress",
        plural => plural,
    }
}

#[tokio::test]
async fn random_objects_of_every_built_in_kind_read_as_their_json_does() {
    let cluster = TestCluster::start_unshared().await;
    let (client, store) = (connect(&cluster).await, Store::connect(&cluster.etcd_url()).unwrap());
    let text = std::fs::read_to_string(checkout(descriptors::FILE)).unwrap();
    let (mut generator, mut without_descriptor) = (Generator::new(&text, StdRng::seed_from_u64(1)), Vec::new());
    let discovery = client.discover(&Discovery::default()).await.unwrap();
    let (mut differences, mut opaque) = (Vec::new(), BTreeSet::new());
    for (kind, resource) in discovery.resources.iter().filter(|(_, resource)| resource.is_watchable()) {
        let package = kind.group().split('.').next().filter(|it| !it.is_empty()).unwrap_or("core");
        let message = format!("{package}/{}.{}", kind.version(), kind.kind);
        if generator.message(&message, 0.0).is_none() {
            without_descriptor.push(kind.kind.as_str());
            continue;
        }
        let namespace = resource.namespaced.then_some(package);
        let objects = (0..12).map(|number| {
            let (name, mut object) =
                (format!("random-{number}"), generator.message(&message, [0.2, 0.6, 1.0][number % 3]).unwrap());
            object.extend(
                [("apiVersion", &kind.api_version), ("kind", &kind.kind)].map(|(key, text)| (key.into(), json!(text))),
            );
            let metadata = object.entry("metadata").or_insert(json!({}));
            (metadata["name"], metadata["namespace"]) = (json!(name), json!(namespace));
            let folder = namespace.map(|name| format!("{name}/")).unwrap_or_default();
            (format!("/registry/{}/{folder}{name}", prefix(&resource.plural)), object.into())
        });
        // The API server acts on these itself, and has made some.
        if package != "flowcontrol" {
            store.put(objects).await.unwrap();
        }

        let path = client.resolve(kind).await.unwrap().collection(namespace);
        let list = async |request: ApiRequest| {
            client
                .stream(&request)
                .await
                .unwrap_or_else(|error| panic!("{kind}: {error}"))
                .into_body()
                .collect_bytes()
                .await
                .unwrap()
        };
        let (json, bytes) = (list(ApiRequest::get(&path)).await, list(ApiRequest::get(&path).in_protobuf()).await);
        let members: HashMap<&str, &RawValue> = serde_json::from_slice(&json).unwrap();
        let items: Vec<&RawValue> = serde_json::from_str(members["items"].get()).unwrap();
        assert!(items.len() >= 8, "{kind} has {} objects", items.len());
        let some = ["metadata.annotations.b", "metadata.ownerReferences[name=a].uid", "metadata.generation"];
        for fields in [FieldSet::whole(), FieldSet::of(some.map(|path| FieldPath::parse(path).unwrap()))] {
            let mut transcoder = Transcoder::new(&kind.api_version, &kind.kind, &fields).unwrap();
            let (mut splitter, mut rest, mut expected) = (PageSplitter::default(), &bytes[..], items.iter());
            while let Some(entry) = splitter.next(&mut rest).unwrap() {
                let PageEntry::Item(message) = entry else { continue };
                let (ours, theirs) = (transcoder.json(message), expected.next().unwrap().get());
                let Ok(ours) = ours else {
                    opaque.insert(kind.kind.as_str());
                    continue;
                };
                let [ours, theirs] =
                    [ours, theirs].map(|json| Object::parse(json, &fields).unwrap().view(kind, &fields));
                if let Some(at) = ours.bytes().zip(theirs.bytes()).position(|(ours, theirs)| ours != theirs) {
                    let around = |text: &str| {
                        String::from_utf8_lossy(&text.as_bytes()[at.saturating_sub(60)..text.len().min(at + 40)])
                            .into_owned()
                    };
                    differences.push(format!("{kind}\n  protobuf {}\n  JSON     {}", around(&ours), around(&theirs)));
                }
            }
            assert!(expected.next().is_none(), "{kind}");
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    // These hold embedded JSON.
    assert_eq!(opaque, ["ControllerRevision", "DeviceClass", "ResourceClaim", "ResourceClaimTemplate"].into());
    assert_eq!(without_descriptor, ["CustomResourceDefinition", "APIService"]);
}

#[tokio::test]
async fn a_watch_and_a_list_turn_to_json_for_what_protobuf_cannot_tell() {
    let cluster = TestCluster::start().await;
    let (client, kind) =
        (connect(&cluster).await, Kind::new(CONTROLLER_REVISION.api_version, CONTROLLER_REVISION.name));
    let resource = client.resolve(&kind).await.unwrap();
    let specs = watch::Sender::new(WatchSpec { fields: FieldSet::whole().into(), not_before: None });
    for is_listed in [false, true] {
        let seen = Mutex::new(Vec::new());
        let sink = |events: Vec<WatchEvent>| {
            let view = |object: &Object| object.view(&kind, &FieldSet::whole());
            seen.lock().unwrap().extend(events.iter().filter_map(|event| match event {
                WatchEvent::Listed(objects, _) => Some(objects.iter().map(view).collect()),
                WatchEvent::Applied(object) => Some(view(object)),
                WatchEvent::Failed(cause) => panic!("{cause}"),
                _ => None,
            }));
        };
        let wait_for = async |count: usize| {
            eventually("the reflector reports", async || {
                let seen = seen.lock().unwrap().clone();
                ensure!(seen.len() == count, "{seen:?}");
                Ok(seen.concat())
            })
            .await
        };
        let check = async {
            let mut shown = wait_for(1).await;
            if !is_listed {
                let revision = json!({"metadata": {"name": "r"}, "revision": 1, "data": {"a": "<"}});
                cluster.create(CONTROLLER_REVISION, revision).await;
                shown = wait_for(2).await;
            }
            assert!(shown.contains(r#""data":{"a":"\u003c"}"#), "{shown}");
        };
        let reflector = Reflector::new(&client, &resource, ApiRequest::get(resource.collection(None)), sink);
        tokio::select! {
            () = reflector.run(specs.subscribe()) => panic!("the kind is not served"),
            () = check => {}
        }
    }
}
