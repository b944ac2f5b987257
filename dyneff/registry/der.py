"""The little DER that time stamps need beyond their library."""

BOOLEAN, INTEGER, OCTETS, SEQUENCE, _TAGGED = 0x01, 0x02, 0x04, 0x30, 0xA0


def encode(tag: int, *parts: bytes) -> bytes:
    """One short element."""
    content = b"".join(parts)
    assert len(content) < 0x80
    return bytes([tag, len(content)]) + content


def _elements(data: bytes, start: int, end: int) -> list[tuple[int, int, int]]:
    """Where each element between two offsets starts, where its content starts, and where it ends."""
    found = []
    while start < end:
        size, content = int.from_bytes(data[start + 1 : start + 2]), start + 2
        if size >= 0x80:
            content += size - 0x80
            size = int.from_bytes(data[start + 2 : content])
        if content + size > end:
            raise ValueError("an element overruns its parent")
        found.append((start, content, content + size))
        start = content + size
    return found


def sort_certificates(reply: bytes) -> bytes:
    """A reply with its certificates in DER's order.

    Authorities often send them as a chain, which OpenSSL takes and the library does not.
    No signature covers their order.
    """
    level = _elements(reply, 0, len(reply))
    for place in (0, 1, 1, 0, 3):  # reply, token, content, signed data, certificates
        if place >= len(level):
            return reply
        start, content, end = level[place]
        level = _elements(reply, content, end)
    if reply[start] != _TAGGED:
        return reply
    return reply[:content] + b"".join(sorted(reply[a:b] for a, _, b in level)) + reply[end:]
