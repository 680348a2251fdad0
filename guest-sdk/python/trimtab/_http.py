"""HTTP requests, which the host sends. `docs/http.md` specifies them."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Self

from ._objects import present, to_json
from ._snapshot import Retry

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]


@dataclass(frozen=True)
class HttpRequest:
    """A request to a URL that `Manifest.calls` has asked for. Its body is either `body` or `json`."""

    method: Method
    url: str
    _: KW_ONLY
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None
    json: object = None


@dataclass(frozen=True)
class HttpResponse:
    """A server's answer. Headers are named in lower case, and a body that is not UTF-8 is in `body_base64`."""

    status: int
    headers: Mapping[str, str]
    body: str
    body_base64: str | None

    def success(self) -> Self:
        """Return it if its status is 2xx, and raise `Retry` otherwise."""
        if self.status not in range(200, 300):
            raise Retry(f"the server answered {self.status}")
        return self

    def json(self) -> Any:
        """Read its body."""
        return json.loads(self.body)


def http_argument(request: HttpRequest) -> dict[str, Any]:
    headers, body = {name.lower(): value for name, value in request.headers.items()}, request.body
    if request.json is not None:
        headers, body = {"content-type": "application/json", **headers}, to_json(request.json)
    return present({"method": request.method, "url": request.url, "headers": headers or None, "body": body})


def response_of(outcome: Mapping[str, Any]) -> HttpResponse:
    if not (answer := outcome.get("object")):
        raise Retry(outcome.get("status", {}).get("message", ""))
    return HttpResponse(answer["status"], answer.get("headers", {}), answer.get("body", ""), answer.get("bodyBase64"))


def is_failed_write(outcome: Mapping[str, Any]) -> bool:
    is_stale = outcome.get("verb") != "apply" and outcome.get("status", {}).get("reason") == "Conflict"
    is_write = outcome.get("verb") != "get" and outcome.get("subresource") != "status"
    return outcome["state"] == "failed" and is_write and not is_stale
