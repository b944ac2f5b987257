"""Prints dyneff's timings as Markdown tables. Run it on an idle machine.

python benchmarks/run.py                  # the targets, and every command on a tiny study and on `paper`
python benchmarks/run.py pendulum tenfold # only these parts
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import time_commands
from measure import cli, median_of_five
from studies import ROOT, edit, paper, table_study, untrained

UPDATES, CHECKPOINTS = 1680, 6
WARM = 10
"""By this update, the recording for each of the five anchors has been made and proven."""
PARTS = ("train", "verify", "quick", "tiny", "paper", "pendulum", "tenfold")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def yardstick(path: Path, key: str, device: str) -> float:
    """NaN without the script, so that the ratios say that they were not measured."""
    if not path.exists():
        return float("nan")
    return float(json.loads(subprocess.check_output([sys.executable, path, "--device", device]))[key])


def train(scratch: Path, options: argparse.Namespace) -> None:
    def seconds(updates: int) -> float:
        folder = untrained(paper(scratch / f"train-{updates}"), updates).parent
        return cli(folder, "train", "paper.yaml", "--device", options.device).seconds

    before = yardstick(options.yardstick, "seconds_per_update", options.device)
    total, how = seconds(options.updates), "measured"
    if options.updates != UPDATES:
        short = seconds(WARM)
        total = short + (total - short) * (UPDATES - WARM) / (options.updates - WARM)
        how = f"extrapolated from {WARM} and {options.updates} updates"
    each = (before + yardstick(options.yardstick, "seconds_per_update", options.device)) / 2
    baseline = each * UPDATES * CHECKPOINTS
    row("`train`, six checkpoints", f"{total:.0f} s, {how}", f"{baseline:.0f} s", f"{baseline / total:.2f}x")


def verify(scratch: Path, options: argparse.Namespace) -> None:
    folder = paper(scratch / "verify").parent
    cli(folder, "register", "paper.yaml")
    before = yardstick(options.yardstick, "rollouts_per_second", options.device)
    run = cli(folder, "verify", "paper", "--device", options.device)
    baseline = (before + yardstick(options.yardstick, "rollouts_per_second", options.device)) / 2
    rate = run.output["rollouts"] / run.seconds
    ours = f"{run.output['rollouts']:,} rollouts in {run.seconds:.1f} s, {rate:,.0f} a second"
    row("`verify paper`, cold", ours, f"{baseline:,.0f} a second", f"{rate / baseline:.2f}x")
    row("peak memory of any process in it", f"{run.megabytes:,.0f} MB", "", "")


def quick(scratch: Path, options: argparse.Namespace) -> None:
    small, large = table_study(scratch / "small", 10), table_study(scratch / "large", 111_112)
    times = {
        "`--help`": median_of_five(small, "--help"),
        "`register` of a table study": median_of_five(
            small, "register", "t.yaml", before=lambda: shutil.rmtree(small / "registry")
        ),
        "`status`": median_of_five(small, "status"),
    }
    edit(small / "t.yaml", "coverage: 0.8", "coverage: 0.7")
    times["a refusal"] = median_of_five(small, "verify", "t", "--scores", "scores.csv", code=3)
    shared = options.yardstick.parent
    if (published := shared / "reference/joint_composition_results.csv").exists():
        shutil.copy(shared / "examples/joint-table.yaml", small)
        cli(small, "register", "joint-table.yaml")
        times["`verify --scores`, the published 13,824 rows"] = cli(
            small, "verify", "joint-table", "--scores", str(published)
        ).seconds
    times["`verify --scores`, a million rows"] = cli(large, "verify", "t", "--scores", "scores.csv").seconds
    for name, seconds in times.items():
        row(name, f"{seconds:.2f} s", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument(
        "--yardstick", type=Path, default=ROOT.parent / "shared/yardstick.py", help="the baseline script"
    )
    parser.add_argument("--updates", type=int, default=90, help=f"{UPDATES} trains in full")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    parts = options.parts or PARTS[:5]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        if targets := [each for each in (train, verify, quick) if each.__name__ in parts]:
            header("Work", "dyneff", "Yardstick", "Ratio")
        for target in targets:
            target(Path(scratch), options)
        if columns := time_commands(Path(scratch), [part for part in PARTS[3:] if part in parts]):
            header("Seconds, CLI / API", *columns)
            for name in max(columns.values(), key=len):
                row(name, *(column.get(name, "") for column in columns.values()))


if __name__ == "__main__":
    main()
