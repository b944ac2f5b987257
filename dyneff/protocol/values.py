"""The kinds of value in a protocol, and the limits on its size."""

from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from dyneff.core.record import Record

MAX_BYTES = 200_000
MAX_VALUES = 10_000
MAX_DEPTH = 32
MAX_CLAIMS = 200
MAX_CONTROLS = 100
MAX_UNITS = 2_000_000
MAX_CONDITIONS = 1_000
MAX_FRAMES = 10_000
MAX_JOBS = 200_000
MAX_ROLLOUTS = 100_000_000
MAX_TRIALS = 20_000
MAX_NUMBER = 2**53 - 1
"""Above this, JSON cannot hold a whole number exactly."""


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"is {str(value).lower()}, but must be a number")
    return value


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _distinct(items: tuple[Any, ...]) -> tuple[Any, ...]:
    seen = set()
    for item in items:
        if item in seen:
            raise ValueError(f"lists {item} twice: remove one")
        seen.add(item)
    return items


def _one_line(value: str) -> str:
    if not value.isprintable():
        raise ValueError("holds a line break or a control character: remove it")
    return value


NotFlag = BeforeValidator(_number)
Distinct = AfterValidator(_distinct)
Listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Filled = Field(min_length=1)

Number = Annotated[float, Field(ge=-MAX_NUMBER, le=MAX_NUMBER), NotFlag]
Positive = Annotated[float, Field(gt=0, le=MAX_NUMBER), NotFlag]
NotNegative = Annotated[float, Field(ge=0, le=MAX_NUMBER), NotFlag]
Share = Annotated[float, Field(gt=0, le=1), NotFlag]
Count = Annotated[int, Field(ge=1, le=MAX_UNITS), NotFlag]
FrameIndex = Annotated[int, Field(ge=0, le=MAX_FRAMES), NotFlag]
Steps = Annotated[int, Field(ge=1, le=MAX_FRAMES), NotFlag]
Seed = Annotated[int, Field(ge=0, le=MAX_NUMBER), NotFlag]
Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_text), AfterValidator(_one_line)]
FilePath = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_one_line)]
Names = Annotated[tuple[Name, ...], Listed, Distinct]
SomeNames = Annotated[tuple[Name, ...], Filled, Listed, Distinct]
STUDY_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


class Range(Record):
    """Inclusive bounds."""

    min: Number | None = Field(None, description="The least value.")
    max: Number | None = Field(None, description="The greatest value.")


def is_absolute(path: str) -> bool:
    return PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()
