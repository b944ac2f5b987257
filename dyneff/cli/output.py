"""Printing results and errors. This is the one place where an error becomes an exit code."""

import json
import math
import sys
from typing import Any

from dyneff.core.errors import DyneffError
from dyneff.core.text import visible


def _tame(text: str) -> str:
    """Users' text stays text: an escape sequence in a title must not drive the terminal."""
    return visible(text, keep="\n\t")


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show(result: Any, as_json: bool) -> int:
    """Print a command's result, and give its exit code."""
    print(json.dumps(_finite(result.plain()), default=str) if as_json else _tame(str(result)))
    return int(getattr(result, "exit_code", 0))


def fail(error: DyneffError, as_json: bool) -> int:
    print(_tame(str(error)) + (f"\nReport: {error.report}" if error.report else ""), file=sys.stderr)
    if as_json:
        found = {"error": error.kind, "exit": error.exit_code, "problems": error.problems, "report": error.report}
        print(json.dumps(found))
    return error.exit_code
