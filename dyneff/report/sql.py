"""The queries that give the report's tables from the results database."""

from collections.abc import Mapping

import numpy as np

from dyneff.core.decisions import Trial, route_results
from dyneff.core.series import Variant, describe
from dyneff.core.table import sql_names
from dyneff.core.text import sql_name, sql_text
from dyneff.report.views import ClaimView


def _value(value: object) -> str:
    return sql_text(value) if isinstance(value, str) else repr(value).lower()


def _equal(values: Mapping[str, object]) -> list[str]:
    return [f"{name} = {_value(value)}" for name, value in values.items()]


def trial_queries(view: ClaimView, trial: Trial) -> list[str]:
    key = {"claim": view.name, "rank": trial.rank or 0, "subset": describe(trial.where)}
    # Only a scan's trials differ in these, and decisions stored before there were scans have no such columns.
    key |= {name: getattr(trial, name) for name in view.claim.selects if name != "rank"}
    where = " AND ".join(_equal(key | {"fitted_on": trial.fitted_on}))
    tables = ["cells", "controls"] if view.controls_in(trial) else ["cells"]
    if any(control.must == "be_worse" for control in view.controls_in(trial)):
        tables.append("pairings")
    return [*(f"SELECT * FROM {name} WHERE {where};" for name in tables), _medians(view, trial)]


def _medians(view: ClaimView, trial: Trial) -> str:
    claim, split = view.claim, view.claim.split or ""
    variants = [each.variant for each in route_results(trial.checkpoints[0]).values()]
    columns = sql_names(view.study.tables["scores"])
    features = columns if view.protocol.table else sql_names(view.study.tables.get("units", {}))
    subset = _equal({sql_name(features.get(name, name)): value for name, value in trial.where.items()})
    scores = view.study.tables["scores"]
    kinds = [name for name in Variant._fields if name != "site" or scores.get(name, np.empty(0)).dtype == object]
    if view.protocol.table:
        checkpoints = ", ".join(_value(result.checkpoint) for result in trial.checkpoints)
        tests = [*_equal({"split": split}), f"checkpoint IN ({checkpoints})", *subset]
        tests += _equal({"panel": claim.panel}) if view.protocol.shares_checkpoints else []
        # An imported row that leaves one of these blank serves every value of it.
        blanks = {"route": (), "rank": (0,), "site": ("",), "carrier": ("",), "beta": (0.0,)}
        for name in (name for name in kinds if name in blanks):
            values = dict.fromkeys((*(getattr(each, name) for each in variants), *blanks[name]))
            tests.append(f"{name} IN ({', '.join(map(_value, values))})")
    else:
        rows = ", ".join(f"({', '.join(_value(getattr(each, name)) for name in kinds)})" for each in variants)
        tests = [*_equal({"panel": claim.panel, "split": split}), f"({', '.join(kinds)}) IN ({rows})"]
        if subset:
            inner = " AND ".join([*_equal({"split": split}), *subset])
            tests.append(f"unit IN (SELECT unit FROM units WHERE {inner})")
    named = ", ".join(dict.fromkeys(["route", *(key for each in view.controls_in(trial) for key in each.own)]))
    medians = ", ".join(f"median({sql_name(columns.get(name, name))})" for name in view.protocol.metrics_of(claim))
    return (
        f"SELECT checkpoint, {named}, stratum, {medians}\nFROM scores WHERE {' AND '.join(tests)}\n"
        "GROUP BY ALL ORDER BY ALL;"
    )
