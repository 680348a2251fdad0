"""Keeps randomness out of the component's image, where every call and every holder of the file would share it."""

import os
import random

_ADVICE = "a random value drawn by top-level code would be baked into the component; draw it inside reconcile"
_system_urandom = os.urandom
_untouched = random.getstate()
_building = True


def _urandom(size: int, /) -> bytes:
    if _building:
        raise RuntimeError(_ADVICE)
    return _system_urandom(size)


# `uuid` draws through the first, and `secrets` through the second.
vars(os)["urandom"] = vars(random)["_urandom"] = _urandom


def check_unused() -> None:
    if random.getstate() != _untouched:
        raise RuntimeError(_ADVICE)


def begin_call() -> None:
    global _building
    _building = False
    random.seed(_system_urandom(32))
