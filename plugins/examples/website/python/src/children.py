"""What a Website's children should look like."""

from typing import Any

from trimtab import Object

# On the Deployment: which spec and which content it was made from.
REVISION = "example.com/revision"


def revision(site: Object, digest: str) -> str:
    return f"{site.generation}-{digest}"


def deployment(site: Object, digest: str) -> dict[str, Any]:
    spec = site["spec"]
    container = {
        "name": "web",
        "image": spec["image"],
        "ports": [{"containerPort": 80}],
        "envFrom": [{"secretRef": {"name": secret_name(site)}}],
        "volumeMounts": [{"name": "content", "mountPath": "/usr/share/nginx/html"}],
    }
    return {
        "metadata": {"annotations": {REVISION: revision(site, digest)}},
        "spec": {
            "replicas": spec["replicas"],
            "selector": {"matchLabels": labels(site)},
            "template": {
                # New content changes the template, which replaces the Pods.
                "metadata": {"labels": labels(site), "annotations": {"example.com/content": digest}},
                "spec": {
                    "containers": [container],
                    "volumes": [{"name": "content", "configMap": {"name": spec["content"]}}],
                },
            },
        },
    }


def service(site: Object) -> dict[str, Any]:
    return {"spec": {"selector": labels(site), "ports": [{"port": 80, "targetPort": 80}]}}


def secret_name(site: Object) -> str:
    return f"{site.name}-token"


def secret(random: bytes) -> dict[str, Any]:
    return {"stringData": {"TOKEN": random.hex()}}


def labels(site: Object) -> dict[str, str]:
    return {"example.com/website": site.name}


def checksum(content: Object) -> str:
    """32-bit FNV-1a of each key and value, in the order of the keys, with a zero byte after each."""
    files = [*sorted(content.get("data", {}).items()), *sorted(content.get("binaryData", {}).items())]
    state = 0x811C9DC5
    for byte in "".join(f"{name}\0{text}\0" for name, text in files).encode():
        state = (state ^ byte) * 0x01000193 & 0xFFFFFFFF
    return f"{state:08x}"
