"""The part of each kind that the operator reads. The host keeps no other field, and none wakes it."""

from trimtab import Kind

WEBSITE = Kind("example.com/v1", "Website", ["spec"])
# An edit is repaired only if it is seen, so the applied `spec`s are declared though nothing reads them.
DEPLOYMENT = Kind(
    "apps/v1",
    "Deployment",
    [
        "metadata.generation",
        'metadata.annotations["example.com/revision"]',
        "spec",
        "status.observedGeneration",
        "status.replicas",
        "status.updatedReplicas",
        "status.availableReplicas",
    ],
)
SERVICE = Kind("v1", "Service", ["spec"])
CONFIG_MAP = Kind("v1", "ConfigMap", ["data", "binaryData"])
# That it exists is all that matters, so no Secret's value reaches the plugin.
SECRET = Kind("v1", "Secret", [])
