"""The files that this process runs and opens, as an audit hook sees them. What compiled code opens is not seen."""

import os
import sys
from functools import cache
from typing import Any

executed: set[str] = set()
"""Files that were run by any means, where `sys.modules` would miss some."""
read: set[str] = set()
made: set[str] = set()
"""Files that were written from scratch. Reading one back brings in nothing new."""

_EVENTS = frozenset({"exec", "import", "open", "sqlite3.connect"})


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    if event == "exec":
        executed.add(getattr(arguments[0], "co_filename", ""))
    elif event == "import":
        executed.add(str(arguments[1] or ""))
    elif isinstance(arguments[0], str | bytes | os.PathLike):
        _opened(os.fsdecode(arguments[0]), arguments[2] if event == "open" else os.O_RDONLY)


def _opened(name: str, flags: int) -> None:
    if name.endswith(".pyc"):
        return  # a module, which is checked as one
    path = name if os.path.isabs(name) else os.path.join(os.getcwd(), name)  # noqa: PTH109, PTH117, PTH118
    if flags & (os.O_TRUNC | os.O_EXCL):
        made.add(path)
    elif not flags & (os.O_WRONLY | os.O_CREAT) and path not in made:
        read.add(path)


@cache
def listen() -> None:
    sys.addaudithook(_audit)
