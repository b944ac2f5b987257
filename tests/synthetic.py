"""Small protocols and score tables whose verdicts are known."""

import copy
import json
from pathlib import Path

import numpy as np

from dyneff.core import table
from dyneff.core.series import Series, Variant
from dyneff.protocol.document import Document
from dyneff.protocol.read import validate_document

ROOT = Path(__file__).parents[1]
FIELDS = [f"{disc}.{name}" for disc in "AB" for name in ("x", "y", "vx", "vy")]
AMPLITUDES = [0.0660007618367672, 0.1320015236735344, 0.2640030473470688]
DROP = object()


def split(role, seed, **more):
    return {"role": role, "edits": "velocity", "anchors": [7], "units_per_stratum": 10, "seed": seed} | more


WORLD_STUDY = {
    "format": 1,
    "name": "small",
    "world": {"use": "two-ball@1", "noise": 0.01},
    "horizon": 12,
    "strata": {
        "S1": {
            "scenes": "apart",
            "where": {"history_contact": False, "factual_contact": False, "edited_contact": False},
        },
        "S2": {
            "scenes": "head-on",
            "where": {"history_contact": False, "factual_contact": True, "divergence": {"min": 0.02}},
        },
    },
    "edits": {
        "velocity": {
            "fields": ["A.vx", "A.vy", "B.vx", "B.vy"],
            "amplitudes": AMPLITUDES,
            "where": {"edited_speed": {"max": 0.6710998892784118}},
        }
    },
    "splits": {
        "training": split("training", 1),
        "fit": split("fit", 2),
        "development": split("development", 3),
        "confirmation": split("confirmation", 4),
    },
    "panels": {
        "fresh": {
            "model": "belief-gru@1",
            "train": {"split": "training", "updates": 2, "batch": 8},
            "checkpoints": [1, 2, 3],
            "require": 2,
        }
    },
    "carriers": {"velocity": {"fit": "fit"}},
    "coverage": 0.8,
    "scales": dict.fromkeys(FIELDS, 0.5),
    "thresholds": {"S1": {"M1": 1, "M3": 1}, "S2": {"M1": 1, "M3": 1}},
    "controls": {"negative": [{"route": "random", "must": "fail"}]},
    "claims": {
        "rank": {
            "role": "exploratory",
            "panel": "fresh",
            "split": "development",
            "route": "addressable",
            "carrier": "velocity",
            "rank": {"smallest_of": [1, 2, 4]},
            "controls": ["negative"],
        },
        "replication": {
            "panel": "fresh",
            "split": "confirmation",
            "route": "addressable",
            "carrier": "velocity",
            "rank": {"from": "rank"},
            "controls": [
                "negative",
                {"route": "full_hidden", "must": "equal", "to": "native", "tolerance": 1e-6},
            ],
        },
    },
}

TABLE_STUDY = {
    "format": 1,
    "name": "imported",
    "table": {"units_per_stratum": 10},
    "panels": {"all": {"checkpoints": ["a", "b", "c"], "require": 2}},
    "coverage": 0.8,
    "thresholds": {"S1": {"M1": 1, "M3": 1}, "S2": {"M1": 1, "M3": 1}},
    "claims": {"main": {"panel": "all", "route": "patch"}},
}


def edited(plain, changes):
    """A copy with values set, or dropped, at paths such as `panels/all/require`."""
    plain = copy.deepcopy(plain)
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("/"))
        holder = plain
        for step in steps:
            holder = holder[step]
        if value is DROP:
            del holder[last]
        else:
            holder[last] = copy.deepcopy(value)
    return plain


def protocol_of(plain, changes=None):
    value = json.loads(json.dumps(edited(plain, changes or {})))
    return validate_document(Document("study.yaml", value), Path()).protocol


def cell(checkpoint, stratum, variant, *, units=10, panel="", split="", **columns):
    """The rows of one cell. Unless `columns` says otherwise, every unit passes."""
    variant = Variant(variant) if isinstance(variant, str) else variant
    own = {"stratum": stratum, "unit": [f"{stratum}-0-{index}" for index in range(units)], "eligible": True}
    scores = {"M1": 0.5, "M3": 0.5, "gap": 0.0}
    rows = table.broadcast(units, Series(panel, checkpoint, split, variant).columns() | own | scores | columns)
    return {name: np.array(values) for name, values in rows.items()}


def cells(variant, *, checkpoints="abc", strata=("S1", "S2"), **columns):
    return table.stack(cell(each, stratum, variant, **columns) for each in checkpoints for stratum in strata)


def rows_where(scores, **wanted):
    return np.flatnonzero(np.all([scores[name] == value for name, value in wanted.items()], axis=0))


def paths_in(value, at=""):
    """Every (path, value) inside a plain value, as `edited` takes them."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield f"{at}{key}", item
        yield from paths_in(item, f"{at}{key}/")
