"""The queries that give the report's tables from the results database."""

from collections.abc import Mapping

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
    where = " AND ".join(_equal(key | {"fitted_on": trial.fitted_on}))
    tables = ["cells", "controls"] if view.controls else ["cells"]
    if any(control.must == "be_worse" for control in view.controls):
        tables.append("pairings")
    return [*(f"SELECT * FROM {name} WHERE {where};" for name in tables), _medians(view, trial)]


def _medians(view: ClaimView, trial: Trial) -> str:
    claim, split = view.claim, view.claim.split or ""
    variants = [each.variant for each in route_results(trial.checkpoints[0]).values()]
    columns = sql_names(view.study.tables["scores"])
    features = columns if view.protocol.table else sql_names(view.study.tables.get("units", {}))
    subset = _equal({sql_name(features.get(name, name)): value for name, value in trial.where.items()})
    if view.protocol.table:
        checkpoints = ", ".join(_value(result.checkpoint) for result in trial.checkpoints)
        tests = [*_equal({"split": split}), f"checkpoint IN ({checkpoints})", *subset]
        tests.append(f"route IN ({', '.join(_value(each.route) for each in variants)})")
        tests.append(f"rank IN (0, {trial.rank})" if trial.rank else "rank = 0")
    else:
        rows = ", ".join(f"({', '.join(map(_value, each))})" for each in variants)
        tests = [
            *_equal({"panel": claim.panel, "split": split}),
            f"({', '.join(Variant._fields)}) IN ({rows})",
        ]
        if subset:
            inner = " AND ".join([*_equal({"split": split}), *subset])
            tests.append(f"unit IN (SELECT unit FROM units WHERE {inner})")
    medians = ", ".join(f"median({sql_name(columns.get(name, name))})" for name in view.protocol.metrics_of(claim))
    return (
        f"SELECT checkpoint, route, stratum, {medians}\nFROM scores WHERE {' AND '.join(tests)}\n"
        "GROUP BY ALL ORDER BY ALL;"
    )
