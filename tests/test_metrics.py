"""M1 to M5 and the calibration rules, against values worked out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from synthetic import FIELDS

from dyneff.core.errors import InputError
from dyneff.core.rollout import Rollout
from dyneff.core.world import World, simulate
from dyneff.metrics import calibration, effects
from dyneff.metrics.scoring import Scorer, lacking
from dyneff.protocol.setup import Edit
from dyneff.units.units import Units, branch
from dyneff.zoo.two_ball import TwoBall

WORLD = TwoBall()
DERIVED = list(WORLD.derived(np.zeros((1, 8))))
SCALES = dict.fromkeys(DERIVED, 1.0) | dict(zip(FIELDS, [0.5, 0.5, 0.25, 0.25, 2, 2, 4, 4], strict=True))


def unit(state=(-1, 0, 0, 0, 1, 0, 0, 0), request=(0, 0, 0.1, 0, 0, 0, 0, 0), actions=None, world=WORLD):
    """One unit at anchor 1, with 12 future frames. The discs rest until A is pushed."""
    factual = simulate(world, np.array([state], dtype=float), 13, actions)
    request = np.array([request], dtype=float)
    edited = branch(world, factual, request, actions, 1)
    edit = Edit(fields=world.fields, amplitudes=[0.1])
    return Units("split", edit, 1, {}, np.zeros(1, np.uint64), request, factual, edited, actions)


def scores_of(scorer, units, decoded, route="native"):
    truth = scorer.truth(units)
    return scorer.score(units, scorer.rollout(units, truth, route, decoded, truth.factual, None))


def score(errors=(), units=None, route="native", own=None):
    """The metrics of the edited truth plus errors given as (times, field, size)."""
    units = units or unit()
    decoded = units.edited[:, 1:].copy()
    for times, field, size in errors:
        decoded[0, times, FIELDS.index(field)] += size
    scores = scores_of(Scorer(WORLD, SCALES, ["M2", "M5"], own or {}), units, decoded, route)
    return {name: values[0] for name, values in scores.items()}


ALWAYS = slice(None)


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        pytest.param([], {"M1": 0, "M2": 0, "M3": 0, "M4": 0, "M5": 0}, id="the-truth"),
        pytest.param([(0, "A.vx", -0.05)], {"M1": 0.2, "M3": 0, "M4": 0}, id="the-edited-value"),
        pytest.param([(0, "A.vy", 0.1), (0, "B.x", -1)], {"M1": 0, "M4": 0.5}, id="largest-of-the-others"),
        pytest.param([(12, "B.vy", 2)], {"M1": 0, "M2": 0, "M3": 0.5 / math.sqrt(96), "M4": 0}, id="one-future-value"),
        pytest.param(
            [(ALWAYS, "B.x", 0.2)],
            {"M2": math.sqrt((0.2**2 + 0.1**2 + 0.2**2) / 13), "M3": 0.1 / math.sqrt(8), "M5": 0},
            id="a-shift-moves-gap-centre-and-distance",
        ),
        pytest.param(
            [(0, "B.vy", 0.4)],
            {"M2": math.sqrt((0.4**2 + 0.2**2 + 0.4**2 + 0.08**2) / 13)},
            id="a-velocity-moves-gap-mean-sum-and-energy",
        ),
        pytest.param([(0, "B.x", -1.5)], {"M2": math.sqrt((1.5**2 + 0.75**2 + 1.5**2 + 1) / 13)}, id="touching-is-one"),
        pytest.param([(12, "B.vy", 2)], {"M5": 0.5 / math.sqrt(8)}, id="gap-to-one-simulator-step"),
        pytest.param([(12, "B.y", 0.03)], {"M5": (0.03 - 1e-8) / 0.01}, id="a-jump"),
        pytest.param(
            [(12, "B.y", 0.53), (12, "B.vy", 2)],
            {"M5": (0.03 - 1e-8) / 0.01},
            id="a-jump-past-the-larger-speed",
        ),
        pytest.param([(ALWAYS, "B.x", -1.28)], {"M5": 8}, id="overlap"),
        pytest.param([(ALWAYS, "B.y", -4.8)], {"M5": 5}, id="outside-the-arena"),
    ],
)
def test_metrics(errors, expected):
    found = score(errors)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-7)


def test_a_joint_edit_takes_the_larger_error():
    found = score([(0, "A.vx", 0.05), (0, "A.vy", -0.1)], unit(request=(0, 0, 0.1, 0.1, 0, 0, 0, 0)))
    assert (found["M1"], found["M4"]) == pytest.approx((0.4, 0))


def test_factual_is_scored_against_the_factual_truth():
    assert score(route="factual")["M1"] == pytest.approx(0.4)


def test_a_declared_edit_that_was_not_made_is_lawless():
    units = unit()
    assert score(units=replace(units, request=units.request * 1.00001))["M5"] == pytest.approx(100)


def test_the_simulator_step_takes_the_units_own_actions():
    actions = np.zeros((1, 13, 4))
    actions[0, [0, 3]] = [0, 1, 0.2, 0.3]
    assert score(units=unit(actions=actions))["M5"] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_value_that_is_not_finite_spoils_every_metric(value):
    found = score([(12, "B.y", value)], own={"mine": lambda rollout: np.zeros(1)})
    assert len(found) == 8
    assert np.isnan(list(found.values())).all()


@pytest.mark.filterwarnings("error")
def test_huge_values_give_no_small_score():
    found = score([(ALWAYS, field, 1e200) for field in FIELDS])
    assert not any(abs(value) < 1e100 for value in found.values())


def test_own_metrics_get_copies():
    def spoil(rollout):
        rollout.decoded[:] = rollout.truth[:] = 0
        return np.zeros(1)

    found = score(own={"first": spoil, "second": lambda rollout: rollout.truth[:, 0, 0] + rollout.decoded[:, 0, 4] * 3})
    assert found["second"] == 2


def test_an_own_metric_must_give_one_value_for_each_unit():
    with pytest.raises(InputError, match="one value for each unit"):
        score(own={"mine": lambda rollout: 0.0})


class Dial(World):
    fields = ("angle", "rate")
    periods = {"angle": 360.0}  # noqa: RUF012

    def step(self, state, action):
        return state


def test_angles_are_compared_the_short_way_round():
    units = unit((358, 0), (1, 0), world=Dial())
    scores = scores_of(Scorer(Dial(), {"angle": 2, "rate": 1}, []), units, np.full((1, 13, 2), [2.0, 0]))
    assert scores["M1"] == pytest.approx([1.5])
    # The dial was turned by 1 degree, and is decoded as turned by 4, past the top.
    assert (*scores["gain"], *scores["recovery"]) == pytest.approx((4, -2))
    assert (list(lacking(Dial(), units)), lacking(WORLD, unit())) == (["M2", "M5"], {})


@pytest.mark.parametrize(
    ("rule", "values", "expected"),
    [
        pytest.param(calibration.scale, [0, 0, 0, 4, 4], 4 / 1.349, id="scale-by-quartiles"),
        pytest.param(calibration.scale, [0, 1, 2, 3, 4], 1.4826, id="scale-by-median-deviation"),
        pytest.param(calibration.scale, [3, 3, 3], 0.01, id="scale-floor"),
        pytest.param(calibration.threshold, range(101), 95 + 0.25 * 50, id="threshold"),
        pytest.param(calibration.threshold, [0.01, 0.02], 0.1, id="threshold-floor"),
    ],
)
def test_calibration(rule, values, expected):
    assert rule(np.array(values, dtype=float)) == pytest.approx(expected)


def test_scales_come_from_the_edited_truth():
    scales = calibration.scales(WORLD, [unit()])
    assert list(scales) == [*FIELDS, *DERIVED]
    assert (scales["A.x"], scales["B.x"], scales["touching"]) == pytest.approx((1.4826 * 0.075, 0.01, 1))


def test_a_wrapping_fields_scale_ignores_whole_turns():
    world, units = TwoBall(), unit()
    world.periods = {"A.x": 10.0}
    turned = units.edited.copy()
    turned[:, :, 0] += 5 + 10 * np.arange(turned.shape[1])
    assert calibration.scales(world, [replace(units, edited=turned)])["A.x"] == pytest.approx(1.4826 * 0.075)


def effect_of(made, native=(1, 1, 1, 0, 0, 0), true=(0, 3, 0, 0, 0, 8)):
    """Effects over steps 0 to 2 of x, and then of y. y has the scale 2, and the baseline is off by 5."""
    made, native, true = (
        np.array(each, dtype=float).reshape(1, 2, 3).transpose(0, 2, 1) for each in (made, native, true)
    )
    zero = np.zeros_like(true)
    return Rollout(made + 5, true, zero[:, 0], np.array([1, 2]), ["x", "y"], zero + 5, zero, native + 5)


@pytest.mark.parametrize(
    ("made", "arguments", "recovery", "gain"),
    [
        pytest.param((0, 0, 0, 0, 0, 0), {}, 0, 0, id="nothing"),
        pytest.param((9, 3, 0, 9, 0, 8), {}, 1, 1, id="perfect-after-the-anchor"),
        pytest.param((0, 0.75, 0, 0, 0, 2), {}, 0.25, 0.25, id="a-quarter-of-the-size"),
        pytest.param((0, 6, 0, 0, 0, 16), {}, 0, 2, id="twice-the-size"),
        pytest.param((0, -3, 0, 0, 0, -8), {}, -1, -1, id="the-wrong-way"),
        pytest.param((0, 3, 5, 0, 0, 8), {}, 0, 1, id="disturbs-something-else"),
        pytest.param((0, 3, 0, 0, 0, 0), {}, 0.2, 0.36, id="fades"),
        pytest.param((0, 3, 0, 0, 0, 0), {"steps": [2]}, 0, 0, id="a-late-step"),
        pytest.param((0, 3, 0, 0, 0, 0), {"fields": ["x"]}, 1, 1, id="one-field"),
        pytest.param((0, 1, 1, 0, 0, 0), {"against": "native"}, 1, 1, id="against-native"),
        pytest.param((0, 3, 0, 0, 0, 8), {"steps": [0]}, math.nan, math.nan, id="no-true-effect"),
    ],
)
def test_recovery_and_gain(made, arguments, recovery, gain):
    found = [metric(effect_of(made), **arguments)[0] for metric in (effects.recovery, effects.gain)]
    assert found == pytest.approx([recovery, gain], nan_ok=True)
