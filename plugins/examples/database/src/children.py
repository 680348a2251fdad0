"""The objects that a Database consists of. Each has the Database's name."""

from typing import Any

PORT = 5984


def secret(password: bytes) -> dict[str, Any]:
    return {"stringData": {"COUCHDB_USER": "admin", "COUCHDB_PASSWORD": password.hex()}}


def service(name: str) -> dict[str, Any]:
    return {"spec": {"selector": labels(name), "ports": [{"port": PORT}]}}


def stateful_set(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    container = {
        "name": "couchdb",
        "image": f"couchdb:{spec['version']}",
        "envFrom": [{"secretRef": {"name": name}}],
        "volumeMounts": [{"name": "data", "mountPath": "/opt/couchdb/data"}],
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": spec["storage"]["size"]}}}
    return {
        "spec": {
            "serviceName": name,
            "selector": {"matchLabels": labels(name)},
            "template": {"metadata": {"labels": labels(name)}, "spec": {"containers": [container]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        }
    }


def labels(name: str) -> dict[str, str]:
    return {"example.com/database": name}
