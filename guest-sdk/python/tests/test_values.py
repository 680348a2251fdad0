"""The values that every SDK must agree on, and kinds that come from classes."""

import json
import unittest
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from trimtab import (
    Kind,
    Manifest,
    Object,
    Quantity,
    TypedKind,
    as_json,
    content_hash,
    label,
    parse_selector,
    selector_text,
)

VECTORS = json.loads((Path(__file__).parents[2] / "vectors.json").read_text(encoding="utf-8"))


@dataclass
class Port:
    target_port: int | str
    protocol: Literal["TCP", "UDP"] = "TCP"


@dataclass
class Spec:
    replicas: Annotated[int, "How many.", {"minimum": 1}]
    since: datetime | None
    ports: list[Port] = field(default_factory=list)


@dataclass
class Site:
    spec: Spec


class Values(unittest.TestCase):
    def test_hashes(self) -> None:
        for value, expected in VECTORS["hashes"]:
            self.assertEqual(content_hash(value), expected)

    def test_selectors(self) -> None:
        for text, expected in VECTORS["selectors"]:
            self.assertEqual(selector_text(parse_selector(text)), expected)
        for text in VECTORS["badSelectors"]:
            self.assertRaises(ValueError, parse_selector, text)
        self.assertRaises(ValueError, selector_text, [label("a").one_of("b,c=d")])

    def test_quantities(self) -> None:
        for text, units, millis in VECTORS["quantities"]:
            self.assertEqual((Quantity.parse(text).units, Quantity.parse(text).millis), (units, millis), text)
        for text in VECTORS["badQuantities"]:
            self.assertRaises(ValueError, Quantity.parse, text)

    def test_a_class_gives_the_fields_the_values_and_the_schema(self) -> None:
        kind = TypedKind("example.com/v1", Site)
        self.assertEqual(Kind("example.com/v1", "Site"), kind)
        self.assertEqual(kind.fields, ["spec.replicas", "spec.since", "spec.ports.targetPort", "spec.ports.protocol"])

        spec = {"replicas": 2, "since": "2026-01-01T00:00:00Z", "ports": [{"targetPort": "web", "protocol": "UDP"}]}
        site = kind.parse(Object(spec=spec))
        self.assertEqual(site, Site(Spec(2, datetime(2026, 1, 1, tzinfo=UTC), [Port("web", "UDP")])))
        self.assertEqual(as_json(site), {"spec": spec})
        self.assertEqual(kind.parse(Object(spec={"replicas": 1})), Site(Spec(1, None)))

        schema = Manifest("sites", "1").defines(kind)._json()["defines"][0]["schema"]["properties"]["spec"]
        self.assertEqual(schema["required"], ["replicas"])
        self.assertEqual(
            schema["properties"]["replicas"], {"type": "integer", "description": "How many.", "minimum": 1}
        )
        self.assertEqual(
            schema["properties"]["ports"]["items"]["properties"],
            {
                "targetPort": {"x-kubernetes-int-or-string": True},
                "protocol": {"type": "string", "enum": ["TCP", "UDP"], "default": "TCP"},
            },
        )
