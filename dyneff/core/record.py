"""The base of every stored or validated value, and the one way in which values are hashed."""

import hashlib
from typing import Annotated, Any, Self

import rfc8785
from pydantic import BaseModel, ConfigDict, Field

Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]


class Record(BaseModel):
    # Building validators on first use keeps the quick commands quick.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def changed(self, **changes: Any) -> Self:
        """A validated copy with some fields replaced."""
        return self.model_validate({**self.plain(), **changes})


def added(default: Any, description: str) -> Any:
    """A field that is newer than its format. It is not written while at its default, so no digest moves."""
    return Field(default, description=description, exclude_if=lambda value: value == default)


def digest_bytes(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def digest(value: Any) -> str:
    """SHA-256 of a JSON value in its RFC 8785 form."""
    return digest_bytes(rfc8785.dumps(value))


def bare(value: str) -> str:
    """A digest's hex digits, for a file name."""
    return value.removeprefix("sha256:")


def derive_seed(*parts: Any) -> int:
    """A seed from JSON values. 48 bits, so that it is itself an exact JSON number."""
    return int(bare(digest(list(parts)))[:12], 16)
