"""The rows of the first table. Each measures dyneff and its baseline in turn, and both start cold."""

import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measure import Timed, cli, cli_with_own_peak, median_of_five, script
from scan_selection import selection
from studies import ROOT, copy, edit, paper, scan, study, table_study, untrained

UPDATES, CHECKPOINTS = 1680, 6
FEW_UPDATES = 4
"""A training this short gives the cost of starting, which is not multiplied with the updates."""


class Row(NamedTuple):
    work: str
    ours: str
    baseline: str = ""
    ratio: str = ""


def _spread(runs: list[Timed]) -> str:
    times = sorted(each.seconds for each in runs)
    return f"{median(times):.1f} s" + (f" ({times[0]:.1f} to {times[-1]:.1f})" if len(times) > 1 else "")


def _beside(work: str, ours: list[Timed], theirs: list[Timed]) -> Row:
    ratio = median(each.seconds for each in theirs) / median(each.seconds for each in ours)
    return Row(f"{work}: {ours[0].output['rollouts']:,} rollouts", _spread(ours), _spread(theirs), f"{ratio:.2f}x")


def scans(scratch: Path, options: Namespace) -> Iterator[Row]:
    yardstick, errors = options.yardsticks / "scan_yardstick.py", scratch / "errors.npz"
    first, beside, rounds = "the scan with `best_of`", "every control, with `beside`", "every control, in 16 rounds"
    ours, theirs = {work: list[Timed]() for work in (first, beside, rounds)}, []
    original = scan(scratch / "original", yardstick)
    for repeat in range(options.repeats):
        theirs.append(script(yardstick, "--save", errors))
        for number, (work, runs) in enumerate(ours.items()):
            file = copy(original.parent, scratch / f"{repeat}-{number}") / original.name
            if work == beside:
                edit(file, "    controls:", r"    beside: [wrong_sign, random]\n\g<0>")
            if work == rounds:  # which no candidate's controls are, so each is tried in turn
                edit(file, "must: pass", "must: be_worse, metrics: [error], fraction: 0.5")
            runs.append(cli(file.parent, "pilot", file.name))
            claim = runs[-1].output["claims"]["scan"]
            found = (claim["chosen"]["site"], claim["selected"]) if claim["outcome"] == "supported" else None
            if found != (wanted := selection(errors, "be_worse" if work == rounds else "pass")):
                raise SystemExit(f"{work} selected {found}, and the script's errors give {wanted}")
    yield from (_beside(work, runs, theirs) for work, runs in ours.items())
    folder = scratch / "0-0"
    edit(folder / "scan.yaml", "error: 1.5", "error: 1.6")
    again = cli(folder, "pilot", "scan.yaml")
    yield Row(f"a second pilot, with one threshold changed: {again.output['rollouts']:,} rollouts", _spread([again]))


def dreamer(scratch: Path, options: Namespace) -> Iterator[Row]:
    file = study(scratch / "study", "dreamer")
    cli(file.parent, "register", file.name)
    ours, theirs = [], []
    for repeat in range(options.repeats):
        theirs.append(script(ROOT / "benchmarks/dreamer_script.py"))
        ours.append(cli(shutil.copytree(file.parent, scratch / str(repeat)), "verify", file.stem))
    yield _beside("`verify` of the DreamerV3 example", ours, theirs)


def _yardstick(options: Namespace, key: str) -> float:
    return float(script(options.yardsticks / "yardstick.py").output[key])


def verify(scratch: Path, options: Namespace) -> Iterator[Row]:
    folder = paper(scratch / "paper").parent
    cli(folder, "register", "paper.yaml")
    ours, theirs = [], []
    for repeat in range(options.repeats):
        rate = _yardstick(options, "rollouts_per_second")
        ours.append(cli(shutil.copytree(folder, scratch / str(repeat)), "verify", "paper"))
        theirs.append(Timed(ours[-1].output["rollouts"] / rate, 0, {}))
    yield _beside("`verify paper`", ours, theirs)


def train(scratch: Path, options: Namespace) -> Iterator[Row]:
    def seconds(updates: int) -> float:
        return cli(untrained(paper(scratch / str(updates)), updates).parent, "train", "paper.yaml").seconds

    before = _yardstick(options, "seconds_per_update")
    total, work = seconds(options.updates), "`train`, six checkpoints"
    baseline = (before + _yardstick(options, "seconds_per_update")) / 2 * UPDATES * CHECKPOINTS
    if options.updates != UPDATES:
        short = seconds(FEW_UPDATES)
        total = short + (total - short) * (UPDATES - FEW_UPDATES) / (options.updates - FEW_UPDATES)
        work += f", extrapolated from {FEW_UPDATES} and {options.updates} updates"
    yield Row(work, f"{total:,.0f} s", f"{baseline:,.0f} s", f"{baseline / total:.2f}x")


def tenfold(scratch: Path, options: Namespace) -> Iterator[Row]:
    file = paper(scratch / "paper")
    edit(file, r"units_per_stratum: \d+", r"\g<0>0")
    cli(file.parent, "register", file.name)
    run, megabytes = cli_with_own_peak(file.parent, "verify", "paper")
    work = f"`verify paper` with ten times the units: {run.output['rollouts']:,} rollouts"
    yield Row(work, f"{run.seconds:.0f} s, {megabytes:,.0f} MB in the coordinator")


def wide(scratch: Path, options: Namespace) -> Iterator[Row]:
    run = cli(study(scratch / "study", "wide").parent, "pilot", "wide.yaml")
    work = "a pilot with four fits at a site of 100,000 values, on 1,000 units"
    yield Row(work, f"{run.seconds:.0f} s, {run.megabytes:,.0f} MB in the largest process")


def products(scratch: Path, options: Namespace) -> Iterator[Row]:
    for shape, (ours, default) in script(ROOT / "benchmarks/products.py").output.items():
        yield Row(f"`linear` of {shape}", f"{ours:.0f} GFLOP/s", f"{default:.0f} GFLOP/s", f"{ours / default:.2f}x")


def quick(scratch: Path, options: Namespace) -> Iterator[Row]:
    small, large = table_study(scratch / "small", 30), table_study(scratch / "large", 111_112)
    times = {
        "`--help`": median_of_five(small, "--help"),
        "`register` of a table study": median_of_five(
            small, "register", "t.yaml", before=lambda: shutil.rmtree(small / "registry")
        ),
        "`status`": median_of_five(small, "status"),
    }
    edit(small / "t.yaml", r"coverage: [\d.]+", "coverage: 0.55")
    times["a refusal"] = median_of_five(small, "verify", "t", "--scores", "scores.csv", code=3)
    times["`verify --scores`, a million rows"] = cli(large, "verify", "t", "--scores", "scores.csv").seconds
    yield from (Row(work, f"{seconds:.2f} s") for work, seconds in times.items())


TARGETS: dict[str, Callable[[Path, Namespace], Iterator[Row]]] = {
    each.__name__: each for each in (scans, dreamer, verify, train, tenfold, wide, products, quick)
}
