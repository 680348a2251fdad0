"""Member clusters: those other than the host's own."""

from ._objects import Kind

CLUSTER = Kind("trimtab.dev/v1alpha1", "Cluster")
"""A member cluster: whether it is `ready`, `since` when, and the `message` that says why it is not."""


def in_cluster(kind: Kind, cluster: str) -> Kind:
    """Name the same kind in this member cluster. A manifest says `*` for all of them."""
    return Kind(f"{cluster}:{kind.api_version.rpartition(':')[2]}", kind.kind, kind.fields)
