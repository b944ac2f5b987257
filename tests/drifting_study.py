"""A format 2 study of the models in toys/drifting.py."""

from textwrap import dedent

import numpy as np
from safetensors.numpy import save_file
from workspaces import ROOT, Workspace

PATCH = {"panel": "p", "route": "addressable", "site": "memory", "carrier": "svd", "rank": 1}
TRIAL = PATCH | {"role": "exploratory", "split": "development"}


def split(role, seed, units=32):
    return {"role": role, "edits": "push", "anchors": [2], "units_per_stratum": units, "seed": seed}


def code_of(checkpoint, width=6):
    """[hidden, field], with orthonormal columns."""
    return np.linalg.qr(np.random.default_rng(ord(checkpoint)).normal(size=(width, 2)))[0]


def drifting(folder, changes=None, code=""):
    """`code` goes at the end of the adapter."""
    protocol = {
        "format": 2,
        "name": "ball",
        "world": "drifting:Ball",
        "files": ["drifting.py"],
        "horizon": 4,
        "strata": {"all": {}},
        "edits": {"push": {"fields": ["v"], "amplitudes": [0.5, 1]}},
        "splits": {
            "fit": split("fit", 1),
            "development": split("development", 2),
            "confirmation": split("confirmation", "registration"),
        },
        "panels": {"p": {"model": "drifting:Layers", "checkpoints": {"a": "a.safetensors"}, "require": 1}},
        "sites": {name: {"module": name} for name in ("spare", "display", "memory")},
        "carriers": {"svd": {"fit": "fit"}},
        "coverage": 0.8,
        "thresholds": {"all": {"recovery": {"min": 0.5}}},
        "claims": {"trial": TRIAL, "confirm": PATCH | {"split": "confirmation"}},
    }
    space = Workspace(folder, protocol, changes)
    (space.folder / "drifting.py").write_text((ROOT / "tests/toys/drifting.py").read_text() + dedent(code))
    for name in "ab":
        save_file({"code": np.ascontiguousarray(code_of(name), dtype=np.float32)}, space.folder / f"{name}.safetensors")
    return space


def means(space, column, by="route", where="true"):
    return dict(space.query(f"SELECT {by}, avg({column}) FROM scores WHERE {where} GROUP BY 1"))
