"""Small workspaces to audit, and the ways to forge them."""

import json
import os
import shutil
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import dyneff
from dyneff.core.record import bare, digest, digest_bytes
from dyneff.registry.environment import environment
from dyneff.registry.events import Checkpoint, Registered, Trained
from dyneff.registry.ledger import Ledger
from dyneff.registry.study import Study, stored_path
from dyneff.registry.workspace import read_draft

ROUTES = {"patched": 0.1, "no_patch": 0.9}
PROTOCOL = {
    "format": 1,
    "name": "t",
    "title": "A patch beats doing nothing",
    "prior_knowledge": "None.",
    "scope": "Made-up numbers.",
    "table": {"units_per_stratum": 3},
    "files": ["code.py"],
    "panels": {"models": {"checkpoints": ["a"], "require": 1}},
    "coverage": 0.8,
    "thresholds": {"all": {"error": 0.3}},
    "claims": {"patch": {"panel": "models", "route": "patched", "controls": [{"route": "no_patch", "must": "fail"}]}},
}
MODELS = """
format: 1
name: m
title: Pinned and trained weights
prior_knowledge: None.
scope: Never run.
world: {use: two-ball@1}
horizon: 4
files: [code.py]
strata: {S1: {scenes: apart}}
edits: {velocity: {fields: [A.vx], amplitudes: [0.1]}}
splits:
  development: {role: development, edits: velocity, anchors: [3], units_per_stratum: 8, seed: 1}
panels:
  pinned: {model: belief-gru@1, checkpoints: {a: a.pt}, require: 1}
coverage: 0.8
scales: {A.x: 1, A.y: 1, A.vx: 1, A.vy: 1, B.x: 1, B.y: 1, B.vx: 1, B.vy: 1}
thresholds: {S1: {M1: 0.3}}
claims:
  adequacy: {role: exploratory, panel: pinned, split: development, route: native}
"""
CODE = "raise SystemExit('the code of a study was run')\n"


def draft(folder, name="t", **changes):
    """Writes a table study and its scores, and gives the protocol's file name."""
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(PROTOCOL | {"name": name} | changes))
    (folder / "code.py").write_text(CODE)
    rows = [f"a,all,{route},u{unit},{error + unit / 100}" for route, error in ROUTES.items() for unit in range(3)]
    (folder / "scores.csv").write_text("\n".join(["checkpoint,stratum,route,unit,error", *rows]) + "\n")
    return f"{name}.json"


def run_study(folder, name="t", scores="scores.csv", **proofs):
    dyneff.register(draft(folder, name), workspace=folder, **proofs)
    return dyneff.verify(name, scores=scores, workspace=folder)


@cache
def _finished():
    keeper = TemporaryDirectory()
    run_study(Path(keeper.name), published="https://example.org/digest")
    dyneff.export("t", "t.zip", workspace=keeper.name)
    return keeper


def finished(folder):
    """A copy of a workspace with the verified study `t`, and its bundle t.zip."""
    return Path(shutil.copytree(_finished().name, folder / "workspace"))


def with_weights(folder):
    """Registers `m` without loading a model. An audit only hashes weights. Gives the two weight files."""
    for name, text in {"m.yaml": MODELS, "code.py": CODE, "a.pt": "pinned"}.items():
        (folder / name).write_text(text)
    lock, study = read_draft("m.yaml", folder).lock, Study(folder, "m")
    trained = folder / stored_path(file := digest_bytes(b"trained"))
    trained.parent.mkdir(parents=True)
    trained.write_bytes(b"trained")
    study.ledger.append(Trained(checkpoint=Checkpoint(panel="pinned", id="7"), file=file, loss=1, units=()))
    event = Registered(version=1, digest=lock.digest, source="m.yaml", checkpoints=(), environment=environment({}))
    study.freeze(lock, folder, event)
    return folder / "a.pt", trained


def refusal(target, workspace, **options):
    with pytest.raises(dyneff.RefusedError) as caught:
        dyneff.audit(target, workspace=workspace, **options)
    return str(caught.value)


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def entry_files(folder, name="t"):
    """In the ledger's order, by kind."""
    ledger = Ledger(folder / "registry" / name / "ledger", name)
    return {each.event.kind: ledger.folder / f"{bare(key)}.json" for key, each in ledger.entries.items()}


def rehash(folder, change, name="t"):
    """Calls `change` on each entry, and mends the chain as a careful forger would."""
    ledger, renamed = Ledger(folder / "registry" / name / "ledger", name), {}
    shutil.rmtree(ledger.folder)
    ledger.folder.mkdir()
    for old, entry in ledger.entries.items():
        value = entry.plain() | {"parents": [renamed[parent] for parent in entry.parents]}
        change(value)
        renamed[old] = digest(value)
        (ledger.folder / f"{bare(renamed[old])}.json").write_text(json.dumps(value))


def forge(folder, kind, name="t", **changes):
    rehash(folder, lambda entry: entry["event"]["kind"] == kind and entry["event"].update(changes), name)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)


def opened(workspace, bundle="t.zip"):
    """The bundle's files in a folder, for `closed` to pack again."""
    shutil.unpack_archive(workspace / bundle, workspace / "opened")
    return workspace / "opened"


def closed(folder):
    """Packed by an ordinary zip tool, which lists folders too."""
    return shutil.make_archive(str(folder.parent / "forged"), "zip", folder)


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path


def put(value, path, new):
    """Replaces a leaf by `new` of it."""
    for key in path[:-1]:
        value = value[key]
    value[path[-1]] = new(value[path[-1]])


def snapshot(folder):
    return {Path(top, name): Path(top, name).read_bytes() for top, _, names in os.walk(folder) for name in names}
