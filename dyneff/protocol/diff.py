"""The field-by-field difference between two protocols."""

from collections.abc import Iterator
from typing import Any

from dyneff.core.verdict import Difference, show
from dyneff.protocol.document import Location, dotted


def differences(registered: Any, found: Any, at: Location = ()) -> Iterator[Difference]:
    """Over plain values. Numbers compare as the digest sees them: 1 is 1.0, and is not true."""
    if isinstance(registered, dict) and isinstance(found, dict):
        for key in registered | found:
            if (key in registered) != (key in found) and registered.get(key) is found.get(key) is None:
                yield Difference(path=dotted((*at, key)), registered=None, found=None, note="null or absent")
            yield from differences(registered.get(key), found.get(key), (*at, key))
    elif isinstance(registered, list) and isinstance(found, list) and len(registered) == len(found):
        for index, (before, after) in enumerate(zip(registered, found, strict=True)):
            yield from differences(before, after, (*at, index))
    elif registered != found or isinstance(registered, bool) != isinstance(found, bool):
        # Such as 1 and "1", which are shown alike.
        note = f"{_kind(registered)} → {_kind(found)}" if show(registered) == show(found) else ""
        yield Difference(path=dotted(at), registered=registered, found=found, note=note)


def _kind(value: Any) -> str:
    kinds = {str: "text", bool: "a flag", int: "a number", float: "a number", list: "a list", dict: "a mapping"}
    return kinds.get(type(value), "nothing")
