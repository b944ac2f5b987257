"""Figures are chosen by a claim's shape, and their points are the stored numbers."""

import csv
import io
import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from report_support import data_of, hostile, scan_study, table_study, with_facts, world_protocol, world_tables

from dyneff.core import table
from dyneff.report.drawing import axes
from dyneff.report.figures.files import standalone_figures
from dyneff.report.pages import render_report

PROTOCOL = world_protocol()
TABLES = world_tables(PROTOCOL)


@pytest.fixture(scope="module")
def figures():
    return standalone_figures(data_of(PROTOCOL, TABLES))


def rows(figure, **values):
    every = csv.DictReader(io.StringIO(figure.csv))
    return [row for row in every if all(row[name] == value for name, value in values.items())]


def numbers(figure, column="y", **values):
    return [float(row[column]) for row in rows(figure, **values)]


def texts(figure):
    return [each.text for each in ElementTree.fromstring(figure.svg).iter("{http://www.w3.org/2000/svg}text")]


def test_the_page_and_the_file_hold_the_same_drawing(figures):
    page = render_report(data_of(PROTOCOL, TABLES))
    for name in ("rank-ranks", "again-coverage", "again-units", "again-pairs"):
        paths = re.findall(r'<path d="([^"]*)"', figures[name].svg)
        assert len(paths) > 5 and [each for each in paths if f'd="{each}"' not in page] == []


def test_the_main_figure_is_the_effect_over_time_on_the_edited_field(figures):
    assert next(iter(figures)) == "again-effect"
    lines = {"true effect": 0.2, "native": 0.2, "patched (addressable)": 0.2 * 16 / 18, "random": 0, "wrong_object": 0}
    for series, level in lines.items():
        assert numbers(figures["again-effect"], panel="Stratum S2", series=series) == pytest.approx([level] * 7)
    assert {row["y_name"] for row in rows(figures["again-effect"])} == {"change in A.x"}
    followed = numbers(figures["again-effect-by-field"], y_name="change in A.y", series="true effect")
    assert followed == pytest.approx(0.1 * np.arange(7))


def test_controls_beyond_the_pens_are_named_and_not_drawn_alike():
    plain, wrong = PROTOCOL.plain(), ["wrong_sign", "wrong_time", "random_in_carrier", "held"]
    plain["claims"]["again"]["controls"] += [{"route": route, "must": "fail"} for route in wrong]
    protocol = PROTOCOL.changed(**plain)
    figure = standalone_figures(data_of(protocol, world_tables(protocol)))["again-effect"]
    drawn = {row["series"] for row in rows(figure)}
    (undrawn,) = {*wrong, "wrong_object"} - drawn
    assert len(drawn) == 8 and figure.caption.endswith(f"Not drawn: {undrawn}.")


def test_each_route_has_its_recovery_and_a_patch_its_natural_values(figures):
    found = {row["x"]: float(row["y"]) for row in rows(figures["again-recovery"])}
    assert found == pytest.approx({"addressable": 16 / 18, "native": 1, "random": 0, "wrong_object": 0})
    assert numbers(figures["again-naturalness"], x="a") == [2.5, 1, 0.75, 0.25]


def test_figures_follow_the_metrics_that_are_judged():
    protocol = PROTOCOL.plain() | {"thresholds": {name: {"recovery": {"min": 0.5}} for name in PROTOCOL.strata}}
    for claim in protocol["claims"].values():
        claim["controls"] = [
            each | {"metrics": ["recovery"]} if each["metrics"] else each for each in claim["controls"]
        ]
    figures = standalone_figures(data_of(PROTOCOL.changed(**protocol), TABLES))
    assert {(row["y_name"], row["needed"]) for row in rows(figures["again-metrics"])} == {("recovery", "0.5")}
    assert {row["panel"] for row in rows(figures["again-pairs"])} == {"recovery: worse (below) in 100%"}
    assert "again-errors" not in figures


def test_a_scan_is_one_figure_of_site_by_rank_for_each_method():
    figure = standalone_figures(data_of(*scan_study()))["scan-scan"]
    assert [(row["member"], row["x"], row["y"]) for row in rows(figure, panel="svd")] == [
        *(("early", rank, "0.2") for rank in "124"),
        *(("late", "1", "0.2"), ("late", "2", "0.95"), ("late", "4", "0.95")),
    ]
    assert numbers(figure, panel="probe", member="late") == [0.1, 0.47, 0.47]
    assert "The framed one is selected: site late, carrier svd, rank 2." in figure.caption


@pytest.mark.parametrize("name", ["scan-methods", "confirm-methods"])
def test_methods_stand_side_by_side_with_intervals(name):
    figure = standalone_figures(data_of(*scan_study()))[name]
    assert ["svd" in row["x"] for row in rows(figure)] == [True, False] and numbers(figure) == [0.95, 0.47]
    assert numbers(figure, "low") == pytest.approx([0.888, 0.375], abs=1e-3)


def test_the_rank_sweep_draws_each_checkpoint_with_its_random_control(figures):
    own = rows(figures["rank-ranks"], panel="S1", series="addressable", member="a")
    assert [(row["x"], row["passed"]) for row in own] == [("1", "False"), ("2", "False"), ("4", "True"), ("8", "True")]
    assert {row["needed"] for row in own} == {"0.8"}
    assert max(numbers(figures["rank-ranks"], series="random")) < 0.8
    assert [text for text in texts(figures["rank-ranks"]) if "/" in text] == ["0/3", "0/3", "3/3", "3/3"] * 2
    assert "again-ranks" not in figures


@pytest.mark.parametrize(
    ("name", "first"),
    [
        pytest.param("loose-subsets", "0.02", id="along-one-feature"),
        pytest.param("anywhere-subsets", "anchor=5, side=false", id="over-two"),
    ],
)
def test_subsets_are_drawn_by_their_shape(figures, name, first):
    assert rows(figures[name])[0]["x"] == first


def test_coverage_by_amplitude_counts_the_stored_rows(figures):
    scores = TABLES["scores"]
    wanted = {"split": "confirm", "route": "no_patch", "stratum": "S1", "amplitude": 0.2}
    errors = scores["M1"][np.all([scores[name] == value for name, value in wanted.items()], axis=0)]
    assert numbers(figures["again-edit-sizes"], panel="S1", series="no_patch") == [1, np.mean(errors <= 0.25), 0]
    assert numbers(figures["again-edit-sizes"], panel="S1", series="addressable") == [1, 1, 1]


def test_errors_by_step_add_up_rows_before_the_root():
    steps = dict(TABLES["steps"])
    steps["squared"], steps["units"] = np.full(table.size(steps), 1.0), np.full(table.size(steps), 1)
    more = steps | {"squared": steps["squared"] * 15, "units": steps["units"] * 3}
    figures = standalone_figures(data_of(PROTOCOL, TABLES | {"steps": table.stack([steps, more])}))
    assert set(numbers(figures["again-errors"])) == {2}


def test_thinning_keeps_the_share_of_wins():
    data = data_of(*table_study(units=5000, idle=0.12))
    cloud = standalone_figures(data)["full-pairs"]
    (pairing,) = data.judgement.claims["full"].trials[0].checkpoints[0].controls[1].pairings
    wins = np.greater(numbers(cloud), numbers(cloud, "x"))
    assert len(wins) == 256 and wins.mean() == pytest.approx(pairing.worse / 5000, abs=1 / 256)


def test_the_arena_zooms_to_the_disc_that_the_edit_moves_and_is_to_scale(figures):
    figure = figures["again-typical-unit"]
    assert "A" in texts(figure) and "B" not in texts(figure)
    x, y, radius = map(float, re.search(r'<circle cx="(.*?)" cy="(.*?)" r="(.*?)"', figure.svg).groups())
    track = re.search(r'L([\d.]+) ([\d.]+)"[^>]*class="p3"', figure.svg.split("<circle")[1])
    # A's true path goes 0.6 right and 0.6 up, and its radius is 0.25.
    assert (float(track[1]) - x, y - float(track[2])) == pytest.approx((2.4 * radius,) * 2, abs=0.3)


def test_a_world_without_discs_gets_its_most_changed_fields():
    figure = standalone_figures(data_of(PROTOCOL, world_tables(PROTOCOL, discs=False)))["again-units"]
    assert list(dict.fromkeys(row["y_name"] for row in rows(figure))) == ["A.y", "A.x", "B.x"]


def test_an_example_says_its_edit_and_calls_the_patched_line_so():
    tables = world_tables(PROTOCOL, discs=False)
    drawn = tables["trajectories"]
    drawn["value"] = drawn["value"] + 0.25 * ((drawn["branch"] == "edited") & (drawn["field"] == "B.x"))
    said = texts(standalone_figures(data_of(PROTOCOL, tables))["again-typical-unit"])
    assert "model, patched" in said and any(text.startswith("Edit: B.x +0.25.") for text in said)


def test_a_periodic_field_is_drawn_the_short_way_round():
    tables = with_facts(world_tables(PROTOCOL, discs=False), periods={"A.y": math.tau})
    drawn = tables["trajectories"]
    angle = drawn["field"] == "A.y"
    turning = drawn["value"] + 9 + drawn["step"]
    # The simulator counts whole turns, and the model gives an angle between -π and π.
    decoded = np.isin(drawn["branch"], ["patched", "unpatched"])
    drawn["value"] = np.where(angle, np.where(decoded, np.angle(np.exp(1j * turning)), turning), drawn["value"])
    figure = standalone_figures(data_of(PROTOCOL, tables))["again-typical-unit"]
    true, patched = (numbers(figure, y_name="A.y", series=s) for s in ("true future with the edit", "model, patched"))
    assert np.diff(true) == pytest.approx([1.1] * 6)
    assert np.subtract(true, patched) == pytest.approx(0.03 * np.arange(7))


@pytest.mark.parametrize(
    ("name", "which", "expected"),
    [
        ("alignment", {"x": "a"}, [0.729]),
        ("composition", {"x": "a"}, [1]),
        ("closure", {"series": "a"}, [1, 0.9, 0.81]),
        ("spectrum", {"series": "a"}, [0.4, 0.64, 0.784]),
    ],
)
def test_diagnostics_give_their_numbers(figures, name, which, expected):
    assert numbers(figures[f"diagnostic-{name}"], **which)[:3] == pytest.approx(expected)


def test_a_sweep_has_a_point_for_each_beta(figures):
    which = {"series": "a", "y_name": "median M1"}
    assert numbers(figures["diagnostic-sweep"], "x", **which) == [0, 0.5, 1]
    assert np.all(np.diff(numbers(figures["diagnostic-sweep"], **which)) < 0)


def test_any_name_gives_a_file_of_its_own_and_stays_text(figures):
    def name(text):
        return "=../" + hostile("") + text

    protocol = world_protocol(name)
    odd = standalone_figures(data_of(protocol, world_tables(protocol, name), name))
    assert len(odd) == len(figures) and all(re.fullmatch("[a-z0-9_][a-z0-9_-]{0,140}", each) for each in odd)
    tags = {each.tag.split("}")[1] for figure in odd.values() for each in ElementTree.fromstring(figure.svg).iter()}
    assert tags == {"svg", "title", "desc", "g", "rect", "path", "circle", "text"}
    assert not any(cell.startswith("=") for figure in odd.values() for row in rows(figure) for cell in row.values())


@pytest.mark.parametrize("values", [[], [0], [5, 5], [-3, 1e-9], [1e308, -1e308], [np.nan], [1e-320], [1, 1 + 1e-15]])
def test_an_axis_holds_any_values(values):
    axis = axes.linear("", values)
    assert 2 <= len({tick.label for tick in axis.ticks}) == len(axis.ticks) <= 8
    assert all(0 <= axis.at(value) <= 1 for value in values if np.isfinite(value))
