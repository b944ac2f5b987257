"""Every command on one study, through the command line and through the Python API."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measure import Timed, api, cli
from studies import TEMPLATES, copy, edit, study, untrained

import dyneff

SHORT_TRAINING = 24
COSTLY = ("wide", "gpt2")
"""These leave out `check` and `amend`, which do the work of `register`, and the bundle."""
SQL = "SELECT route, median(M3) FROM scores GROUP BY route"


class Command(NamedTuple):
    folder: Path
    name: str
    arguments: tuple[str, ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    """Flags of the command line. The API takes their values as keywords."""


def commands(original: Path, scratch: Path) -> Iterator[Command]:
    """In the order of a study's life. What comes before registration runs in copies, and leaves no trace in it."""
    file, name, folder = original.name, original.stem, copy(original.parent, scratch / "study")
    if name in (*TEMPLATES, "paper"):
        yield Command(scratch, "init", ("new",), (("from", name),))
    if name == "paper":  # the others bring their own training scripts, and have no calibration split
        untrained(copy(original.parent, scratch / "train") / file, SHORT_TRAINING)
        yield Command(scratch / "train", "train", (file,))
        yield Command(copy(original.parent, scratch / "calibrate"), "calibrate", (file,))
    yield Command(copy(original.parent, scratch / "pilot"), "pilot", (file,))
    if name not in COSTLY:
        yield Command(folder, "check", (file,))
    yield Command(folder, "register", (file,))
    yield from (Command(folder, each, (name,)) for each in ("verify", "status", "report"))
    yield Command(folder, "query", (name, SQL))
    if name in COSTLY:
        return
    yield Command(folder, "export", (name,), (("output", "bundle.zip"),))
    yield Command(folder, "audit", ("bundle.zip",))
    edit(folder / file, r"(?m)^title: .*", "title: Another title")
    yield Command(folder, "amend", (file,), (("reason", "A clearer title"),))


def through_cli(original: Path, scratch: Path) -> dict[str, Timed]:
    return {
        each.name: cli(each.folder, each.name, *each.arguments, *(f"--{key}={value}" for key, value in each.options))
        for each in commands(original, scratch)
    }


def through_api(original: Path, scratch: Path) -> Iterator[tuple[str, float]]:
    for each in commands(original, scratch):
        function = getattr(dyneff, "render" if each.name == "report" else each.name)
        options = {"template" if key == "from" else key: value for key, value in each.options}
        yield each.name, api(function, *each.arguments, **options, workspace=each.folder)


def column(cold: dict[str, Timed], warm: Iterator[tuple[str, float]]) -> dict[str, str]:
    """Each command's seconds as "CLI / API", and the size of `verify`."""
    verify, times = cold["verify"], {f"`{name}`": f"{cold[name].seconds:.1f} / {seconds:.1f}" for name, seconds in warm}
    return times | {"rollouts": f"{verify.output['rollouts']:,}", "peak MB in `verify`": f"{verify.megabytes:,.0f}"}


def time_commands(scratch: Path, parts: list[str]) -> dict[str, dict[str, str]]:
    """A column of the table for each study."""
    originals = {part: study(scratch / part / "original", part) for part in parts}
    # A child's peak memory starts from its parent's, so the API, which grows this process, comes last.
    cold = {part: through_cli(originals[part], scratch / part / "cli") for part in parts}
    return {part: column(runs, through_api(originals[part], scratch / part / "api")) for part, runs in cold.items()}
