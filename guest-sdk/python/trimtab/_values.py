"""Hashes and quantities."""

import hashlib
import json
import re
from dataclasses import dataclass

from ._models import as_json

_QUANTITY = re.compile(r"([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:([KMGTPE])i|[eE]([+-]?\d{1,2})|([numkMGTPE]?))", re.ASCII)
_DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]


def content_hash(value: object) -> str:
    """Return the SHA-256 of a value's JSON with sorted members, in hexadecimal. A label takes only 63 characters."""
    text = json.dumps(as_json(value), sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True, order=True)
class Quantity:
    """An amount such as `100m` or `1.5Gi`. Write one back as `f"{quantity.millis}m"`."""

    nanos: int

    @staticmethod
    def parse(text: str | int) -> "Quantity":
        """Read one, or raise `ValueError`. As in Kubernetes, what is finer than `1n` is rounded away from zero."""
        if found := _QUANTITY.fullmatch(str(text)):
            sign, whole, fraction, binary, exponent, decimal = found.groups()
            digits = int(sign + whole + fraction) * (1024 ** ("KMGTPE".index(binary) + 1) if binary else 1)
            power = 9 - len(fraction) + (int(exponent) if exponent else 3 * _DECIMAL.index(decimal or "") - 9)
            nanos = digits * 10**power if power >= 0 else _in_steps(digits, 10**-power)
            if abs(nanos) < 2**127:
                return Quantity(nanos)
        raise ValueError(f"{text!r} is not a quantity such as 100m or 1.5Gi")

    @property
    def units(self) -> int:
        """In whole units, such as bytes, rounded away from zero."""
        return _in_steps(self.nanos, 10**9)

    @property
    def millis(self) -> int:
        """In thousandths, such as millicores, rounded away from zero."""
        return _in_steps(self.nanos, 10**6)

    def __add__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.nanos + other.nanos)


def _in_steps(amount: int, step: int) -> int:
    return -(-amount // step) if amount > 0 else amount // step
