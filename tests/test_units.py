"""The edit cycle, the sampler and the noise. The golden numbers hold two-ball@1 still."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from synthetic import AMPLITUDES, DROP, FIELDS, WORLD_STUDY, protocol_of

from dyneff.core.errors import InputError
from dyneff.core.noise import normal, unit_keys
from dyneff.core.world import SingleWorld, simulate
from dyneff.protocol.plan import Block
from dyneff.protocol.setup import Edit
from dyneff.units.edits import asked, requests
from dyneff.units.simulated import Simulated
from dyneff.zoo.two_ball import TwoBall

WORLD = TwoBall()
VELOCITIES = ["A.vx", "A.vy", "B.vx", "B.vy"]


def drawn(count=48, seed=2, changes=None, block=0, world=WORLD):
    protocol = protocol_of(WORLD_STUDY, {"splits/fit/units_per_stratum": count} | (changes or {}))
    return Simulated(world, protocol).draw(Block("fit", block), seed)


def spread(items, kinds):
    counts = list(Counter(items).values())
    return max(counts) - (min(counts) if len(counts) == kinds else 0)


def test_every_stretch_of_the_cycle_is_balanced():
    request = requests(Edit(fields=VELOCITIES, amplitudes=[1, 2, 3]), FIELDS, 0, 100)
    assert ((request != 0).sum(axis=1) == 1).all()
    field, size = np.abs(request).argmax(axis=1), request.sum(axis=1)
    for count in range(1, 101):
        assert spread(field[:count], 4) <= 1
        assert spread(np.sign(size[:count]), 2) <= 1
        assert spread(np.abs(size[:count]), 3) <= 1
        assert spread(map(tuple, request[:count]), 24) <= 1


@pytest.mark.parametrize(
    ("edit", "kinds"),
    [
        pytest.param({"fields": VELOCITIES, "amplitudes": [1, 2]}, 16, id="counts-with-a-common-factor"),
        pytest.param({"fields": VELOCITIES[:3], "amplitudes": [1, 2, 3]}, 18, id="three-of-each"),
        pytest.param({"fields": VELOCITIES, "amplitudes": [1, 2], "together": True}, 32, id="joint"),
        pytest.param({"fields": ["A.x", "A.y"], "amplitudes": {"A.x": [1], "A.y": [2]}}, 4, id="by-field"),
    ],
)
def test_a_cycle_holds_each_edit_once(edit, kinds):
    request = requests(Edit(**edit), FIELDS, 0, 2 * kinds)
    assert len({tuple(row) for row in request[:kinds]}) == kinds
    assert_array_equal(request[:kinds], request[kinds:])
    assert_array_equal(requests(Edit(**edit), FIELDS, 3, kinds), request[3 : kinds + 3])


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        pytest.param("wrong_object", [0, 0, 0, 0, 0, 0, 1, 2], id="the-other-disc"),
        pytest.param("wrong_vector", [0, 0, -2, 1, 0, 0, 0, 0], id="a-quarter-turn"),
        pytest.param("wrong_sign", [0, 0, -1, -2, 0, 0, 0, 0], id="reversed"),
        pytest.param("addressable", [0, 0, 1, 2, 0, 0, 0, 0], id="as-asked"),
    ],
)
def test_wrong_requests(route, expected):
    request = np.array([[0, 0, 1, 2, 0, 0, 0, 0.0]])
    assert_array_equal(asked(route, request, Edit(fields=VELOCITIES, amplitudes=[1]), FIELDS), [expected])


def test_units_meet_their_strata():
    units = drawn(200)
    first = units.roster["stratum"] == "S1"
    assert first.sum() == (~first).sum() == 200
    assert len(set(units.roster["unit"])) == len(set(units.roster["fingerprint"])) == 400
    assert len(set(units.keys)) == 400
    factual, edited = (states[..., [2, 3, 6, 7]] for states in (units.factual, units.edited))
    assert np.ptp(factual[:, :8], axis=1).max() == 0
    assert np.ptp(factual[first], axis=1).max() == np.ptp(edited[first, 7:], axis=1).max() == 0
    assert np.ptp(factual[~first], axis=1).max(axis=1).min() > 0.1
    assert np.abs(units.edited - units.factual)[~first, 8:].max(axis=(1, 2)).min() >= 0.02
    assert set(units.roster["amplitude"]) == set(AMPLITUDES)


@pytest.mark.parametrize(
    ("changes", "frame"),
    [
        pytest.param({}, 7, id="plain"),
        pytest.param({"edits/velocity/reveal": 2}, 5, id="edited-before-the-anchor"),
        pytest.param(
            {"actions": {"source": "uniform", "low": [1, 0, -0.002, 0], "high": [1, 0, 0.002, 0]}}
            | {"strata/S1/where": {}, "strata/S2/where": {}},
            7,
            id="with-actions",
        ),
    ],
)
def test_both_branches_replay_and_part_at_the_edit(changes, frame):
    units = drawn(changes=changes)
    rest = None if units.actions is None else units.actions[:, frame:]
    assert (units.factual.shape, units.horizon, units.edit_frame) == ((96, 20, 8), 12, frame)
    assert_array_equal(units.edited[:, :frame], units.factual[:, :frame])
    assert_allclose(units.edited[:, frame] - units.factual[:, frame], units.request, atol=1e-15)
    assert_allclose(simulate(WORLD, units.factual[:, 0], 19, units.actions), units.factual, atol=1e-9)
    assert_array_equal(simulate(WORLD, units.edited[:, frame], 19 - frame, rest), units.edited[:, frame:])


def test_rejection_keeps_the_cycle():
    units = drawn(changes={"edits/velocity/where": {"edited_speed": {"max": 0.445}}})
    cycle = requests(units.edit, FIELDS, 0, 48)
    assert_array_equal(units.request, np.concatenate([cycle, cycle]))
    assert units.roster["edited_speed"].max() <= 0.445


@pytest.mark.parametrize("first_contact", [8, 9])
@pytest.mark.parametrize("phase", range(-3, 3))
def test_timed_scenes_meet_in_the_stated_frame(first_contact, phase):
    condition = {"anchor": first_contact + phase, "first_contact": first_contact, "phase": phase}
    changes = {"splits/fit/anchors": DROP, "splits/fit/conditions": [condition], "splits/fit/strata": ["S3"]}
    changes |= {"strata/S3": {"scenes": "head-on-timed"}, "thresholds/S3": {"M1": 1}}
    units = drawn(changes=changes)
    kicked = np.abs(np.diff(units.factual[..., [2, 3, 6, 7]], axis=1)).max(axis=2) > 0.1
    assert_array_equal(np.argwhere(kicked)[:, 1] + 1, [first_contact] * 48)
    assert (set(units.roster["phase"]), set(units.roster["first_contact"])) == ({phase}, {first_contact})
    assert 10 < (np.abs(units.factual[:, 0, 0]) > 0.3).sum() < 38


def test_more_units_leave_the_earlier_ones_alone():
    few, many = drawn(100), drawn(300)
    same = many[np.isin(many.roster["unit"], few.roster["unit"])]
    for name in ("keys", "request", "factual", "edited"):
        assert_array_equal(getattr(same, name), getattr(few, name))


def test_other_anchors_and_strata_leave_a_block_alone():
    alone = drawn(changes={"splits/fit/strata": ["S2"]})
    among = drawn(changes={"splits/fit/anchors": [5, 7]}, block=1)[48:]
    assert_array_equal(among.factual, alone.factual)
    assert_array_equal(among.keys, alone.keys)


def test_seeds_share_no_unit():
    first, second = drawn(seed=2), drawn(seed=3)
    assert not set(first.roster["fingerprint"]) & set(second.roster["fingerprint"])
    assert not set(first.keys) & set(second.keys)


def test_a_history_is_one_unit_whatever_is_edited():
    apart = {"splits/fit/strata": ["S1"]}
    other = drawn(changes=apart | {"edits/velocity/amplitudes": [0.01]})
    assert_array_equal(drawn(changes=apart).roster["fingerprint"], other.roster["fingerprint"])


def test_observation_noise_belongs_to_the_unit_and_frame():
    units = drawn()

    def noise(part, states, frame):
        return part.observe(WORLD, states, frame) - WORLD.observe(states[:, frame], np.zeros((len(part), 8)))

    whole = noise(units, units.factual, 7)
    assert_allclose(noise(units, units.edited, 7), whole, atol=1e-12)
    assert_array_equal(noise(units[5:9], units.factual[5:9], 7), whole[5:9])
    assert np.abs(noise(units, units.factual, 6) - whole).max() > 0.01
    assert whole[..., 0].std() * 0.6748629808425903 == pytest.approx(0.01, rel=0.15)


def test_noise_is_standard_normal_and_independent():
    keys = unit_keys(1, 20_000)
    draws = np.concatenate([normal(keys, "a", 3), normal(keys, "b", 3), normal(keys[::-1], "a", 1)], axis=1)
    assert_allclose(draws.mean(axis=0), 0, atol=0.025)
    assert_allclose(np.cov(draws.T), np.eye(7), atol=0.035)
    assert (np.abs(draws) > 1.96).mean() == pytest.approx(0.05, abs=0.003)
    assert_array_equal(normal(keys, "a", 2), draws[:, :2])


def test_golden_noise():
    # The first outputs of SplitMix64 from the seed 0.
    assert unit_keys(0, 2).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    assert_allclose(
        normal(unit_keys(7, 2), "observation 7", 2),
        [[0.204329734911, -0.740645494808], [-0.513902025387, 0.519253941278]],
        atol=1e-11,
    )


@pytest.mark.parametrize(
    ("scenes", "expected"),
    [
        pytest.param("apart", [9.109667328, 8.090966927, 14.815160186], id="apart"),
        pytest.param("head-on", [2.628771583, -3.129033073, 0.505459073], id="head-on"),
        pytest.param("wide", [7.16836563, -14.863532177, -0.14587229], id="wide"),
        pytest.param("head-on-timed", [1.418042382, -2.871815485, -1.14921082], id="head-on-timed"),
    ],
)
def test_golden_units(scenes, expected):
    changes = {"strata/S1": {"scenes": scenes}, "splits/fit/strata": ["S1"]}
    changes |= {"strata/S1/where": {"factual_contact": scenes != "apart"}}
    if scenes == "head-on-timed":
        changes |= {"splits/fit/anchors": DROP, "splits/fit/conditions": [{"anchor": 7, "first_contact": 8}]}
    units = drawn(130, changes=changes)
    weights = np.arange(1, 9)
    seen = units.observe(WORLD, units.edited, 7)[..., :4].reshape(-1, 8)
    found = [units.factual[0, 0] @ weights, units.edited[129, -1] @ weights, (seen @ weights).mean()]
    assert_allclose(found, expected, atol=1e-8)


class Drift(SingleWorld):
    fields = FIELDS

    def start_one(self, scenes, rng):
        return rng.normal(size=8)

    def step_one(self, state, action):
        state += 1
        return state


class Exploding(Drift):
    def step_one(self, state, action):
        return state * np.nan


class Narrow(Drift):
    def start_one(self, scenes, rng):
        return rng.normal(size=3)


ANY_SCENE = {"strata/S1/where": {}, "edits/velocity/where": {}, "splits/fit/strata": ["S1"]}


def test_a_world_may_step_in_place():
    assert_allclose(np.diff(drawn(4, changes=ANY_SCENE, world=Drift()).factual, axis=1), 1)


@pytest.mark.parametrize(
    ("changes", "world", "message"),
    [
        pytest.param({"strata/S1/where": {"contact": True}}, WORLD, "not a unit feature", id="unknown-feature"),
        pytest.param(
            {"strata/S1/where": {"factual_contact": True}, "horizon": 1, "splits/fit/anchors": [1]},
            WORLD,
            "4 of 4 units of the stratum S1 .* no scene was found that meets `where`",
            id="impossible-stratum",
        ),
        pytest.param(ANY_SCENE, Exploding(), "not finite", id="states-not-finite"),
        pytest.param(ANY_SCENE, Narrow(), "histories have shape", id="too-few-fields"),
    ],
)
def test_units_that_cannot_be_drawn(changes, world, message):
    with pytest.raises(InputError, match=message):
        drawn(4, changes=changes, world=world)
