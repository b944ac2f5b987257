"""RFC 3161 time stamps. Asking for one is the only web request that dyneff makes; checking one is offline.

The imprint is the lock's digest itself, so `openssl ts -verify -digest HEX` checks a stamp too.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from dyneff.core.errors import InputError, RunError
from dyneff.core.record import bare, digest_bytes

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from rfc3161_client import TimeStampResponse

TIMEOUT = 20.0
MAX_REPLY_BYTES = 200_000
NEEDS_EXTRA = "time stamps need an extra: pip install 'dyneff[timestamp]'"
_SHA256 = "2.16.840.1.101.3.4.2.1"
_LATER = "The registration stands. Add the stamp later with `dyneff register FILE --timestamp URL`."


@dataclass(frozen=True)
class Stamp:
    """What a reply says. Who said it is known only after `verify`."""

    time: str
    nonce: int | None
    response: "TimeStampResponse"

    def verify(self, roots: Sequence["Certificate"]) -> None:
        """Raises ValueError unless a time-stamping certificate under one of the roots signed it."""
        from rfc3161_client import VerificationError, VerifierBuilder

        imprint = self.response.tst_info.message_imprint.message
        try:
            VerifierBuilder(roots=list(roots)).build().verify(self.response, imprint)
        except VerificationError as error:
            raise ValueError(str(error)) from None


def available() -> bool:
    return all(map(find_spec, ("rfc3161_client", "asn1crypto")))


def read_roots(pem: bytes, label: str) -> list["Certificate"]:
    if not available():
        raise InputError(f"--root: {NEEDS_EXTRA}")
    from cryptography.x509 import InvalidVersion, load_pem_x509_certificates

    try:
        return load_pem_x509_certificates(pem)
    except (ValueError, InvalidVersion):
        raise InputError(f"--root {label}: holds no certificate in PEM form") from None


def read_stamp(reply: bytes, digest: str) -> Stamp:
    """Raises ValueError unless the reply grants a stamp of this digest."""
    from rfc3161_client import decode_timestamp_response

    try:
        response = decode_timestamp_response(_with_sorted_certificates(reply))
        info = response.tst_info if response.status == 0 else None
        stamp = info and Stamp(info.gen_time.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), info.nonce, response)
        imprint = info and (info.message_imprint.hash_algorithm.dotted_string, info.message_imprint.message)
    except (ValueError, TypeError, KeyError):
        raise ValueError("the reply is not a time stamp") from None
    if not stamp:
        raise ValueError(f"the authority declined, with status {response.status}")
    if imprint != (_SHA256, bytes.fromhex(bare(digest))):
        raise ValueError("the reply is a stamp of another digest")
    return stamp


def _with_sorted_certificates(reply: bytes) -> bytes:
    """Authorities often send them as a chain, which rfc3161-client refuses. No signature covers their order."""
    from asn1crypto import core, tsp

    if len(core.load(reply)) < 2:  # a reply that declines has a status and no token
        return reply
    response = tsp.TimeStampResp.load(reply, strict=True)
    signed = response["time_stamp_token"]["content"]
    signed["certificates"] = list(signed["certificates"])
    return bytes(response.dump())


def request_timestamp(url: str, content: bytes) -> tuple[bytes, str]:
    """The authority's raw reply, and the time in it. Only the SHA-256 of `content` is sent."""
    from http.client import HTTPException

    if not available():
        raise InputError(f"--timestamp: {NEEDS_EXTRA}", _LATER)
    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

    query = TimestampRequestBuilder(content, HashAlgorithm.SHA256).build()
    try:
        reply = _post(url, query.as_bytes())
        if (stamp := read_stamp(reply, digest_bytes(content))).nonce != query.nonce:
            raise ValueError("the reply answers another request")
    except (OSError, ValueError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise RunError(f"No time stamp from {url}: {str(cause)[:200]}.", _LATER) from None
    return reply, stamp.time


def _post(url: str, query: bytes) -> bytes:
    from urllib import request

    # With no handler for redirects or other schemes, nothing but the given address is asked.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler, request.UnknownHandler):
        opener.add_handler(handler())
    asked = request.Request(url, query, {"Content-Type": "application/timestamp-query"})
    deadline, reply = time.monotonic() + TIMEOUT, b""
    with opener.open(asked, timeout=TIMEOUT) as answer:
        if answer.status != 200:
            raise ValueError(f"it answered with HTTP status {answer.status}")
        while chunk := answer.read1(1 << 16):
            reply += chunk
            if len(reply) > MAX_REPLY_BYTES:
                raise ValueError(f"the reply is longer than {MAX_REPLY_BYTES:,} bytes")
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
    return reply
