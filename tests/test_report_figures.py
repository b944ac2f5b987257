"""Figures are chosen by a claim's shape, and their points are the stored numbers."""

import numpy as np
import pytest
from report_support import data_of, table_study, world_protocol, world_tables

from dyneff.core import table
from dyneff.report.figures import axes, coverage, errors, paired
from dyneff.report.figures.conditions import conditions
from dyneff.report.figures.diagnostics import diagnostic
from dyneff.report.figures.trajectories import trajectories
from dyneff.report.views import ClaimView, StudyView

PROTOCOL = world_protocol()
TABLES = world_tables(PROTOCOL)


@pytest.fixture(scope="module")
def study():
    return StudyView(data_of(PROTOCOL, TABLES))


def test_the_rank_sweep_draws_each_checkpoint_with_its_random_control(study):
    first, _ = coverage.by_rank(ClaimView(study, "rank")).panels
    assert [(tick.label, tick.under) for tick in first.x.ticks] == [
        ("1", "0/3"),
        ("2", "0/3"),
        ("4", "3/3"),
        ("8", "3/3"),
    ]
    assert (first.chosen, first.level) == (2, 0.8)
    lines = {line.name: line.points for line in first.lines}
    assert [point.hollow for point in lines["addressable, a"]] == [True, True, False, False]
    assert all(point.y < 0.8 for point in lines["random, a"])
    assert coverage.by_rank(ClaimView(study, "again")) is None


@pytest.mark.parametrize(
    ("claim", "kind"),
    [
        pytest.param("loose", "plot", id="along-one-feature"),
        pytest.param("anywhere", "strips", id="over-two"),
    ],
)
def test_subsets_are_drawn_by_their_shape(study, claim, kind):
    assert coverage.by_subset(ClaimView(study, claim)).panels[0].kind == kind


def test_the_condition_that_fails_is_marked(study):
    (grid,) = conditions(ClaimView(study, "strict")).panels
    assert [row[0] for row in grid.rows if not all(row[1:])] == ["no_patch must fail"]


def test_coverage_by_amplitude_counts_the_stored_rows(study):
    rows = study.select("scores", split="confirm", route="no_patch", stratum="S1", amplitude=0.2)
    idle, own = errors.by_amplitude(ClaimView(study, "again")).panels[0].lines
    assert [point.y for point in idle.points] == [1, np.mean(rows["M1"] <= 0.25), 0]
    assert [point.y for point in own.points] == [1, 1, 1]


def test_errors_by_step_add_up_rows_before_the_root():
    steps = dict(TABLES["steps"])
    steps["squared"], steps["units"] = np.full(table.size(steps), 1.0), np.full(table.size(steps), 1)
    more = steps | {"squared": steps["squared"] * 15, "units": steps["units"] * 3}
    case = ClaimView(StudyView(data_of(PROTOCOL, TABLES | {"steps": table.stack([steps, more])})), "again")
    assert {point.y for line in errors.by_step(case).panels[0].lines for point in line.points} == {2}


def test_thinning_keeps_the_share_of_wins():
    data = data_of(*table_study(units=5000, idle=0.12))
    (plot,) = paired.clouds(ClaimView(StudyView(data), "full")).panels
    (pairing,) = data.judgement.claims["full"].trials[0].checkpoints[0].controls[1].pairings
    assert len(plot.cloud) == 256
    assert np.mean([point.y > point.x for point in plot.cloud]) == pytest.approx(pairing.worse / 5000, abs=1 / 256)


def test_the_arena_zooms_to_the_disc_that_the_edit_moves(study):
    arena = trajectories(ClaimView(study, "again")).panels[0]
    assert [name for name, _, _ in arena.discs] == ["A"] and "B out of view" in arena.note
    (_, x, y), edited = arena.discs[0], arena.tracks[2].end
    # A's true path goes 0.6 right and 0.6 up, and its radius is 0.25.
    assert (edited[0] - x, y - edited[1]) == pytest.approx((2.4 * arena.radius,) * 2, abs=3)


def test_a_world_without_discs_gets_its_most_changed_fields():
    case = ClaimView(StudyView(data_of(PROTOCOL, world_tables(PROTOCOL, discs=False))), "again")
    assert [plot.y.label for plot in trajectories(case).panels[::3]] == ["A.y", "A.x", "B.x"]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("alignment", ["a", "0.729", "0.729"]),
        ("composition", ["a", "1", "1"]),
        ("closure", ["a", "100%", "90%", "72.9%", "53.1%"]),
        ("spectrum", ["a", "40%", "64%", "87%", "98.3%", "99.9%"]),
    ],
)
def test_diagnostics_give_their_numbers(study, name, row):
    assert diagnostic(study, name).panels[-1].rows[0] == row


def test_a_sweep_has_a_point_for_each_beta(study):
    points = diagnostic(study, "sweep").panels[0].lines[0].points
    assert [point.x for point in points] == [0, 0.5, 1]
    assert points[0].y > points[1].y > points[2].y


@pytest.mark.parametrize("values", [[], [0], [5, 5], [-3, 1e-9], [1e308, -1e308], [np.nan], [1e-320], [1, 1 + 1e-15]])
def test_an_axis_holds_any_values(values):
    axis = axes.linear("", values)
    assert 2 <= len({tick.label for tick in axis.ticks}) == len(axis.ticks) <= 8
    assert all(0 <= axis.at(value) <= 100 for value in values if np.isfinite(value))
