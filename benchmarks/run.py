"""Prints dyneff's timings as Markdown tables. Run it on an idle machine.

python benchmarks/run.py                  # the targets, and every command on a tiny study and on `paper`
python benchmarks/run.py pendulum tenfold # only these parts
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import api, cli, median_of_five

import dyneff

ROOT = Path(__file__).resolve().parent.parent
PAPER = ROOT / "dyneff/studies/paper"
UPDATES, CHECKPOINTS = 1680, 6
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


def paper(folder: Path, *edits: tuple[str, str], weights: bool = True) -> Path:
    shutil.copytree(PAPER, folder, ignore=None if weights else shutil.ignore_patterns("weights"))
    text = (folder / "paper.yaml").read_text()
    for pattern, replacement in edits:
        text = re.sub(pattern, replacement, text)
    (folder / "paper.yaml").write_text(text)
    return folder


def train(scratch: Path, options: argparse.Namespace) -> None:
    def seconds(updates: int) -> float:
        folder = paper(scratch / f"train-{updates}", (r"updates: \d+", f"updates: {updates}"), weights=False)
        return cli(folder, "train", "paper.yaml", "--device", options.device).seconds

    before = yardstick(options.yardstick, "seconds_per_update", options.device)
    total, how = seconds(options.updates), "measured"
    if options.updates != UPDATES:
        short = seconds(5)
        total = short + (total - short) * (UPDATES - 5) / (options.updates - 5)
        how = f"extrapolated from 5 and {options.updates} updates"
    each = (before + yardstick(options.yardstick, "seconds_per_update", options.device)) / 2
    baseline = each * UPDATES * CHECKPOINTS
    row("`train`, six checkpoints", f"{total:.0f} s, {how}", f"{baseline:.0f} s", f"{baseline / total:.2f}x")


def verify(scratch: Path, options: argparse.Namespace) -> None:
    folder = paper(scratch / "verify")
    cli(folder, "register", "paper.yaml")
    before = yardstick(options.yardstick, "rollouts_per_second", options.device)
    run = cli(folder, "verify", "paper", "--device", options.device)
    baseline = (before + yardstick(options.yardstick, "rollouts_per_second", options.device)) / 2
    rate = run.output["rollouts"] / run.seconds
    ours = f"{run.output['rollouts']:,} rollouts in {run.seconds:.1f} s, {rate:,.0f} a second"
    row("`verify paper`, cold", ours, f"{baseline:,.0f} a second", f"{rate / baseline:.2f}x")
    row("peak memory of any process in it", f"{run.megabytes:,.0f} MB", "", "")


def table_study(folder: Path, units: int) -> Path:
    """Three checkpoints, three routes and one stratum, with random scores."""
    dyneff.init("t", "table", workspace=folder)
    (folder / "t.yaml").write_text((folder / "t.yaml").read_text().replace("stratum: 10", f"stratum: {units}"))
    rng, lines = np.random.default_rng(0), ["checkpoint,stratum,route,unit,anchor_error,future_error"]
    for checkpoint in "abc":
        for route, size in {"native": 0.1, "patched": 0.2, "no_patch": 2.0}.items():
            errors = rng.uniform(0, size, (units, 2)).tolist()
            lines += [f"{checkpoint},all,{route},unit-{k},{a},{b}" for k, (a, b) in enumerate(errors)]
    (folder / "scores.csv").write_text("\n".join(lines))
    cli(folder, "register", "t.yaml")
    return folder


def quick(scratch: Path, options: argparse.Namespace) -> None:
    small, large = table_study(scratch / "small", 10), table_study(scratch / "large", 111_112)
    times = {
        "`--help`": median_of_five(small, "--help"),
        "`register` of a table study": median_of_five(
            small, "register", "t.yaml", before=lambda: shutil.rmtree(small / "registry")
        ),
        "`status`": median_of_five(small, "status"),
    }
    (small / "t.yaml").write_text((small / "t.yaml").read_text().replace("coverage: 0.8", "coverage: 0.7"))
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


def study(scratch: Path, part: str) -> tuple[Path, str]:
    folder = scratch / part
    if part == "tiny":
        dyneff.init("tiny", "own-model", workspace=folder)
        subprocess.run([sys.executable, "train.py"], cwd=folder, check=True, capture_output=True)
    elif part == "pendulum":
        shutil.copytree(
            ROOT / "examples/pendulum", folder, ignore=shutil.ignore_patterns("registry", "reports", "runs")
        )
    else:
        return paper(folder, *[(r"(units_per_stratum: \d+)", r"\g<1>0")] * (part == "tenfold")), "paper"
    return folder, part


def commands(name: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each command's words, and the API's name and arguments for the same."""
    sql = "SELECT route, median(M3) FROM scores GROUP BY route"
    for words in (["check", f"{name}.yaml"], ["register", f"{name}.yaml"], ["verify", name], ["status"]):
        yield words, words
    yield ["report", name], ["render", name]
    yield ["query", name, sql], ["query", name, sql]
    yield ["export", name, "-o", "bundle.zip"], ["export", name, "bundle.zip"]
    yield ["audit", "bundle.zip"], ["audit", "bundle.zip"]


def every_command(scratch: Path, part: str) -> None:
    folder, name = study(scratch, part)
    twin = Path(shutil.copytree(folder, scratch / f"{part}-api"))
    runs = {words[0]: cli(folder, *words) for words, _ in commands(name)}
    size = f"{runs['verify'].output['rollouts']:,}"
    row(f"{part}, CLI", size, *(f"{run.seconds:.1f}" for run in runs.values()), f"{runs['verify'].megabytes:,.0f}")
    if part != "tenfold":  # start-up, which is all that the API saves, is nothing there
        times = [api(getattr(dyneff, call[0]), twin, *call[1:]) for _, call in commands(name)]
        row(f"{part}, API", size, *(f"{seconds:.1f}" for seconds in times), "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument(
        "--yardstick", type=Path, default=ROOT.parent / "shared/yardstick.py", help="the baseline script"
    )
    parser.add_argument("--updates", type=int, default=85, help=f"{UPDATES} trains in full")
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
        if studies := [part for part in PARTS[3:] if part in parts]:
            header("Seconds", "Rollouts", *(words[0] for words, _ in commands("")), "verify, peak MB")
        for part in studies:
            every_command(Path(scratch), part)


if __name__ == "__main__":
    main()
