//! One side's namespace, normalised.

use serde_json::Value;
use trimtab_local::{Kind, kinds::POD};

use super::pick::Pick;

/// What is compared: the namespace's Pods, the objects of the controllers' kinds, and their Events.
///
/// | In the cluster | In the view |
/// |---|---|
/// | a generated name | `web-#0`, `web-#1`, numbered in the order of the objects' content; `web-#` in a message |
/// | a template hash | `h1`, `h2`, numbered for each owner as they first appear: `web-h2`, and its Pod `web-h2-#0` |
/// | a Deployment's conditions | sorted; the three reasons of a rollout in progress read `under way` |
/// | an autoscaler's conditions | without the messages that name a metric or a failure |
/// | a uid | `uid of Job pi`, or `uid of former Job pi` once that is gone |
/// | an address that [`start`](super::start) gave | `IPv4 of web-#0`, `IPv6 of web-#0` |
/// | the Node of a Pod labelled `nodes=alike`, for rollouts that upstream takes in any order | `any Node` |
/// | a time since the scenario began | `recently`; earlier ones stay as they are |
/// | subsets, endpoints, addresses and ports | sorted; the slices of one port set keep their sizes and pool their endpoints |
/// | a VolumeAttachment | named `VOLUME on NODE` |
/// | a Node's blocks | their first characters and their size |
/// | a token, a certificate | what it says, without its signature, serial number and start |
/// | a volume's message, a failed request's, the root CA's description | any text |
/// | Events | one `Event` named `Job pi` for each subject, as `{"Completed": "Normal from job-controller"}` |
/// | `resourceVersion`, `managedFields`, the `generation` of a slice or of a Deployment's ReplicaSet, the trigger time, Events about a lost race or from the API server | left out |
#[derive(Clone, Debug, PartialEq)]
pub struct View(pub(super) Value);

impl View {
    /// The object of this name, or null.
    pub fn get(&self, kind: Kind, name: &str) -> &Value {
        &self.0[kind.name][name]
    }

    /// The value at a JSON pointer into an object, or null.
    pub fn at(&self, kind: Kind, name: &str, pointer: &str) -> &Value {
        self.get(kind, name).pointer(pointer).unwrap_or(&Value::Null)
    }

    /// The objects of a kind, in order.
    pub fn all(&self, kind: Kind) -> Vec<&Value> {
        self.0[kind.name].as_object().into_iter().flat_map(|objects| objects.values()).collect()
    }

    /// The picked Pods.
    pub fn pods(&self, pick: &Pick) -> Vec<&Value> {
        pick.among(self.all(POD))
    }

    /// An object's condition of this type, or null.
    pub fn condition(&self, kind: Kind, name: &str, condition: &str) -> &Value {
        let mut conditions = self.at(kind, name, "/status/conditions").as_array().into_iter().flatten();
        conditions.find(|found| found["type"] == condition).unwrap_or(&Value::Null)
    }
}
