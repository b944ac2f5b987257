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
TEMPLATES = ("own-model", "transformer", "recorded")
STUDIES = (*TEMPLATES, "latent", "wide", "gpt2", "paper")
"""The columns of the table of commands."""
CALIBRATION = "{role: calibration, edits: velocity, strata: [S1, S2], anchors: [7], units_per_stratum: 256, seed: 99}"


def edit(file: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, file.read_text())
    if not count:
        raise SystemExit(f"{file.name} no longer has {pattern}")
    file.write_text(text)


def copy(source: Path, folder: Path) -> Path:
    """Without what any command has stored there."""
    return Path(shutil.copytree(source, folder, ignore=shutil.ignore_patterns("registry", "reports", "runs")))


def python(folder: Path, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def paper(folder: Path) -> Path:
    return copy(ROOT / "dyneff/studies/paper", folder) / "paper.yaml"


def scan(folder: Path, yardstick: Path) -> Path:
    python(copy(ROOT / "benchmarks/scan", folder), "export.py", yardstick)
    return folder / "scan.yaml"


def untrained(file: Path, updates: int) -> Path:
    shutil.rmtree(file.parent / "weights")
    edit(file, r"updates: \d+", f"updates: {updates}")
    return file


def study(folder: Path, name: str) -> Path:
    """The protocol file of a template, an example, `wide` or `paper`, with its weights and data in place."""
    if name == "paper":
        edit(paper(folder), r"(?m)^splits:\n", rf"\g<0>  calibration: {CALIBRATION}\n")
    elif name in TEMPLATES:
        dyneff.init(name, name, workspace=folder)
        for script in ("record.py", "train.py"):
            if (folder / script).exists():
                python(folder, script)
    else:
        copy(ROOT / ("benchmarks" if name == "wide" else "examples") / name, folder)
    if name == "gpt2" and not (folder / "weights").exists():
        python(folder, "download.py")
    return folder / f"{name}.yaml"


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
