"""Small pieces of wording, and users' text made safe for a terminal or for SQL."""

from collections.abc import Sequence


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Indented lines with the cells lined up."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def moment(time: str) -> str:
    """A ledger's time, to the second."""
    return time[:19].replace("T", " ") + " UTC"


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def visible(text: str, keep: str = "") -> str:
    """With control characters spelt out, apart from those in `keep`."""
    return "".join(each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text)


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def groups_of(fields: Sequence[str]) -> list[list[str]]:
    """The fields by the name before their last dot."""
    groups: dict[str, list[str]] = {}
    for field in fields:
        groups.setdefault(field.rpartition(".")[0], []).append(field)
    return list(groups.values())
