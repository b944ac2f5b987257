"""Prints dyneff's timings as Markdown tables. Run it on an idle machine.

python benchmarks/run.py                        # everything
python benchmarks/run.py scans commands:paper   # only these rows and columns
"""

import argparse
import tempfile
from pathlib import Path

from commands import time_commands
from studies import ROOT, STUDIES
from targets import TARGETS, UPDATES

COLUMNS = {f"commands:{name}": name for name in STUDIES}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def main() -> None:
    known = [*TARGETS, *COLUMNS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=known, help=f"any of {', '.join(known)}")
    parser.add_argument(
        "--yardsticks",
        type=lambda text: Path(text).resolve(),
        default=ROOT.parent / "shared",
        help="the folder of yardstick.py and scan_yardstick.py",
    )
    parser.add_argument("--repeats", type=int, default=5, help="of each comparison with a script, but for training")
    parser.add_argument("--updates", type=int, default=100, help=f"{UPDATES} trains in full")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(known):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    if targets := [TARGETS[name] for name in options.parts if name in TARGETS]:
        header("Work", "dyneff", "Baseline", "Ratio")
    for target in targets:
        with tempfile.TemporaryDirectory() as scratch:
            for each in target(Path(scratch), options):
                row(*each)
    with tempfile.TemporaryDirectory() as scratch:
        if columns := time_commands(Path(scratch), [COLUMNS[name] for name in options.parts if name in COLUMNS]):
            header("Seconds, CLI / API", *columns)
            for name in max(columns.values(), key=len):
                row(name, *(column.get(name, "") for column in columns.values()))


if __name__ == "__main__":
    main()
