"""Label selectors as kubectl takes them."""

import re
from collections.abc import Iterable

from ._query import Requirement, label

_WORD = r"[\w./-]"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_WORD}+)|(?P<key>{_WORD}+)"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_WORD}*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w./,\s-]*)\))?)\s*",
    re.ASCII,
)


def parse_selector(text: str) -> list[Requirement]:
    """Read one such as `app=web,tier in (a,b),!old`, or raise `ValueError`."""
    requirements = []
    for term in re.split(r",(?![^()]*\))", text) if text.strip() else ():
        found = _TERM.fullmatch(term)
        if not found:
            raise ValueError(f"{text!r} is not a label selector")
        subject = label(found["absent"] or found["key"])
        if operator := found["sign"] or found["word"]:
            values = [value.strip() for value in (found["value"] or found["values"] or "").split(",")]
            requirements.append((subject.none_of if operator in ("!=", "notin") else subject.one_of)(*values))
        else:
            requirements.append(subject.absent() if found["absent"] else subject.exists())
    return requirements


def selector_text(where: Iterable[Requirement]) -> str:
    """Write tests of labels so, as for `Plan.list`. A key or value that no label could have raises `ValueError`."""
    return ",".join(map(_term, where))


def _term(test: Requirement) -> str:
    is_valid = all(re.fullmatch(f"{_WORD}*", word, re.ASCII) for word in (test.key, *test.values))
    match test.operator, test.values:
        case _ if test.part != "labels" or not test.key or not is_valid:
            pass
        case "exists" | "absent", _:
            return ("!" if test.operator == "absent" else "") + test.key
        case _, [value]:
            return f"{test.key}{'=' if test.operator == 'one-of' else '!='}{value}"
        case _, [_, *_]:
            return f"{test.key} {'in' if test.operator == 'one-of' else 'notin'} ({','.join(test.values)})"
    raise ValueError(f"the test of {test.key!r} fits no label selector")
