"""What the API server serves, as the host shows it. Reading these kinds needs no grant."""

from ._objects import Kind, Object

API_RESOURCE = Kind("trimtab.dev/v1alpha1", "APIResource")
"""One version of one kind: `group`, `version`, `resourceKind`, `resource`, `namespaced`, `verbs` and `preferred`."""

API_GROUP_VERSION = Kind("trimtab.dev/v1alpha1", "APIGroupVersion")
"""One version of one API group: `group`, `version`, and `stale`, which is true while its server does not answer."""


def served_kind(resource: Object) -> Kind:
    """Name the kind that an object of `API_RESOURCE` describes."""
    group, version = resource["group"], resource["version"]
    return Kind(f"{group}/{version}" if group else version, resource["resourceKind"])


def qualified_name(kind: Kind) -> str:
    group, _, version = kind.api_version.rpartition("/")
    return f"{kind.kind}.{version}.{group}" if group else f"{kind.kind}.{version}"
