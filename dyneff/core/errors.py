"""Errors carry their exit code and their remedy. A negative finding is a value, never one of these."""

from collections.abc import Iterable
from difflib import get_close_matches


class DyneffError(Exception):
    """One or more problems, each a sentence that names its cause."""

    exit_code = 1
    kind = "broken"
    report: str | None = None
    """The page written about this error, relative to the workspace."""

    @property
    def problems(self) -> list[str]:
        return [str(problem) for problem in self.args]

    def __str__(self) -> str:
        return "\n".join(self.problems)


class RunError(DyneffError):
    """The run broke. What finished is kept."""


class InputError(DyneffError):
    """Bad input or usage."""

    exit_code = 2
    kind = "bad_input"


class RefusedError(DyneffError):
    """Not registered, deviates from the registration, or tampered with."""

    exit_code = 3
    kind = "refused"


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that refers to nothing, in brackets."""
    choices = sorted(known)
    if close := get_close_matches(name, choices, n=1):
        return f'(did you mean "{close[0]}"?)'
    return f"(choose from: {', '.join(choices[:20])})" if choices else "(none is defined)"
