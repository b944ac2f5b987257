"""Repeat the examples named, or all of them, and fail if one's outcome is not the committed one.

Each runs in a scratch copy, since a repeat is added to its study's ledger.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import dyneff

EXAMPLES = Path(__file__).parent


def repeats(name: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(EXAMPLES / name, scratch, ignore=shutil.ignore_patterns("runs"), dirs_exist_ok=True)
        verdict = dyneff.verify(name, workspace=scratch)
    repeat = verdict.repeats[-1]
    print(f"{name}: committed as {verdict.outcome}, and repeated as {repeat.outcome}")
    for claim, committed in verdict.claims.items():
        if repeat.claims[claim].outcome != committed.outcome:
            print(f"  {claim} was {committed.outcome}, and is now {repeat.claims[claim].outcome}")
    return repeat.outcome == verdict.outcome


if __name__ == "__main__":
    names = sys.argv[1:] or sorted(registry.parent.name for registry in EXAMPLES.glob("*/registry"))
    if different := [name for name in names if not repeats(name)]:
        sys.exit(f"These did not repeat: {', '.join(different)}")
