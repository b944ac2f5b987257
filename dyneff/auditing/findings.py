"""What an audit collects. One failed check does not stop the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dyneff.core.errors import InputError, RefusedError, RunError


@dataclass
class Findings:
    checked: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Nothing was tampered with, and yet a reviewer must know."""
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def checking(self, what: str) -> Iterator[None]:
        try:
            yield
        except (RefusedError, InputError) as error:
            self.problems += error.problems
        except (OSError, RunError):
            raise
        except Exception as error:
            # Forged records can each be valid and still contradict each other in any way. That is never a pass.
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
            self.problems.append(f"{what} could not be checked, as the records do not fit together ({cause})")
