"""The studies that are timed, each laid out in a new folder."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from measure import cli

import dyneff

ROOT = Path(__file__).resolve().parent.parent
CALIBRATION = "{role: calibration, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: 99}"


def edit(file: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, file.read_text())
    if not count:
        raise SystemExit(f"{file.name} no longer has {pattern}")
    file.write_text(text)


def paper(folder: Path) -> Path:
    return Path(shutil.copytree(ROOT / "dyneff/studies/paper", folder)) / "paper.yaml"


def untrained(file: Path, updates: int) -> Path:
    shutil.rmtree(file.parent / "weights")
    edit(file, r"updates: \d+", f"updates: {updates}")
    return file


def study(folder: Path, part: str) -> Path:
    """The protocol file of `tiny`, `pendulum`, `paper` or `tenfold`. Each has a calibration split."""
    if part == "tiny":
        dyneff.init("tiny", "own-model", workspace=folder)
        subprocess.run([sys.executable, "train.py"], cwd=folder, check=True, capture_output=True)
        return folder / "tiny.yaml"
    if part == "pendulum":
        stored = shutil.ignore_patterns("registry", "reports", "runs")
        return Path(shutil.copytree(ROOT / "examples/pendulum", folder, ignore=stored)) / "pendulum.yaml"
    file = paper(folder)
    edit(file, r"(?m)^splits:\n", rf"\g<0>  calibration: {CALIBRATION}\n")
    if part == "tenfold":
        edit(file, r"units_per_stratum: \d+", r"\g<0>0")
    return file


def table_study(folder: Path, units: int) -> Path:
    """Registered, with three checkpoints, three routes and one stratum, and with random scores beside it."""
    dyneff.init("t", "table", workspace=folder)
    edit(folder / "t.yaml", "stratum: 30", f"stratum: {units}")
    rng = np.random.default_rng(0)
    with (folder / "scores.csv").open("w") as file:  # in pieces, to keep this process small
        file.write("checkpoint,stratum,route,unit,anchor_error,future_error\n")
        for checkpoint in "abc":
            for route, size in {"native": 0.1, "patched": 0.2, "no_patch": 2.0}.items():
                errors = rng.uniform(0, size, (units, 2)).tolist()
                file.writelines(f"{checkpoint},all,{route},unit-{k},{a},{b}\n" for k, (a, b) in enumerate(errors))
    cli(folder, "register", "t.yaml")
    return folder
