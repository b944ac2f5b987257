"""Margins against brute force, and power against known values."""

import itertools
import math

import numpy as np
import pytest
from synthetic import TABLE_STUDY, cell, cells, protocol_of

from dyneff.core import table
from dyneff.core.series import Variant
from dyneff.judge.binomial import at_least
from dyneff.judge.claims import judge
from dyneff.judge.power import chance

FAILS = {"route": "sham", "must": "fail"}
WORSE = {"route": "wrong", "must": "be_worse", "metrics": ["M1"], "fraction": 0.8}


def main(protocol, scores):
    return judge(protocol, {"scores": scores}).claims["main"]


def passing(route, counts, good=0.5, bad=9.0, **columns):
    """Cells with these passing counts, for checkpoints a, b, c in turn and S1 before S2."""
    places = zip(itertools.product("abc", ["S1", "S2"]), counts, strict=True)
    return [cell(*place, route, M1=[good] * count + [bad] * (10 - count), **columns) for place, count in places]


ALL = [10] * 6
TWO_ANCHORS = [{"where": {"anchor": 1}}, {"where": {"anchor": 2}}]


@pytest.mark.parametrize(
    ("parts", "claim", "expected"),
    [
        pytest.param(passing("patch", ALL), {}, 6, id="two-checkpoints-must-fall"),
        pytest.param(passing("patch", [8, 10, 10, 9, 10, 10]), {}, 3, id="the-two-weakest"),
        pytest.param(passing("patch", [6, 7, 7, 4, 10, 10]), {}, 3, id="to-win-both-strata-must-rise"),
        pytest.param(
            passing("patch", ALL) + passing("sham", [7, 7, 7, 9, 0, 0]),
            {"controls": [FAILS]},
            3,
            id="a-control-rises",
        ),
        pytest.param(
            passing("patch", [5] * 6) + passing("wrong", ALL, good=2.0),
            {"controls": [WORSE]},
            12,
            id="one-unit-mends-a-cell-and-a-pairing",
        ),
        pytest.param(
            passing("patch", [7, 8] * 3, anchor=1) + passing("patch", [6, 8] * 3, anchor=2),
            {"for_every": TWO_ANCHORS},
            6,
            id="separate-subsets-add-up",
        ),
        pytest.param(
            passing("patch", [7, 8] * 3, anchor=1, phase=0),
            {"for_every": [{"where": {"anchor": 1}}, {"where": {"phase": 0}}]},
            2,
            id="overlapping-subsets-do-not",
        ),
    ],
)
def test_flip(parts, claim, expected):
    protocol = protocol_of(TABLE_STUDY, {f"claims/main/{key}": value for key, value in claim.items()})
    assert main(protocol, table.stack(parts)).margins.flip == expected


def test_the_units_to_flip_are_the_claims_own_and_the_scale_covers_what_it_needs():
    protocol = protocol_of(TABLE_STUDY, {"claims/main/needs": "first", "claims/first": {"panel": "all", "route": "x"}})
    margins = main(protocol, table.stack(passing("patch", ALL) + passing("x", [8] * 6, good=0.9))).margins
    assert (margins.flip, margins.scale) == (6, (0.9, None))


def test_an_inconclusive_claim_has_no_margins():
    margins = main(protocol_of(TABLE_STUDY), cells("patch", checkpoints="ab")).margins
    assert (margins.flip, margins.scale) == (None, None)


@pytest.mark.parametrize(("coverage", "exact"), [(0.75, True), (0.25, False)])
def test_flip_against_every_table_of_a_small_study(coverage, exact):
    changes = {"table/units_per_stratum": 4, "thresholds": {"S1": {"M1": 1}}, "coverage": coverage}
    changes |= {"panels/all": {"checkpoints": ["a", "b"], "require": 1}, "claims/main/controls": [FAILS]}
    protocol, claims = protocol_of(TABLE_STUDY, changes), {}
    scores = table.stack(cell(each, "S1", route, units=4) for each in "ab" for route in ("patch", "sham"))
    for counts in itertools.product(range(5), repeat=4):
        values = np.where(np.arange(4) < np.array(counts)[:, None], 0.5, 9).ravel()
        claims[counts] = main(protocol, scores | {"M1": values})
    counts = np.array(list(claims))
    outcomes = np.array([claim.outcome for claim in claims.values()])
    for here, claim in claims.items():
        # One unit may change on both routes.
        changed = np.abs(counts - here).reshape(-1, 2, 2).max(axis=2).sum(axis=1)
        fewest = changed[outcomes != claim.outcome].min()
        assert claim.margins.flip == fewest if exact else 1 <= claim.margins.flip <= fewest


@pytest.mark.parametrize("seed", range(16))
def test_scale_against_judging_again_at_other_thresholds(seed):
    rng = np.random.default_rng(seed)
    controls = [FAILS, {"route": "native", "must": "pass"}]
    changes = {"claims/main/role": "exploratory", "claims/main/rank": {"smallest_of": [1, 2]}}
    changes |= {"claims/main/controls": controls, "coverage": [0.8, 0.3][seed % 2], "thresholds/S2/M3": 2}
    variants = [Variant("patch", rank=1), Variant("patch", rank=2), Variant("sham"), Variant("native")]
    scores = table.stack(map(cells, variants))
    reach = np.repeat([1.3, 1, 2.5, 0.9], 60) * rng.uniform(0.7, 1.6)
    scores |= {name: rng.random(240) * reach for name in ("M1", "M3")}
    scores["eligible"][rng.integers(240)] = False

    def at(factor):
        limits = {"S1": {"M1": factor, "M3": factor}, "S2": {"M1": factor, "M3": 2 * factor}}
        claim = main(protocol_of(TABLE_STUDY, changes | {"thresholds": limits}), scores)
        return claim.outcome, claim.selected

    low, high = main(protocol_of(TABLE_STUDY, changes), scores).margins.scale
    now = at(1)
    assert all(at(factor) == now for factor in np.linspace(low + 1e-9, (high or 9) - 1e-9, 8).tolist())
    assert low == 0 or at(low - 1e-9) != now
    assert high is None or at(high + 1e-9) != now


@pytest.mark.parametrize(
    ("count", "trials", "rate", "expected"),
    [
        pytest.param(2, 3, 0.5, 0.5, id="fair-coins"),
        pytest.param(2, 3, 0.8, 0.896, id="two-of-three"),
        pytest.param(8, 10, 0.8, 0.6777995264, id="eight-of-ten"),
        pytest.param(1, 5, 0, 0, id="never"),
        pytest.param(5, 5, 1, 1, id="always"),
        pytest.param(50_001, 100_001, 0.5, 0.5, id="many-trials"),
    ],
)
def test_binomial_tail(count, trials, rate, expected):
    assert at_least(count, trials, rate) == pytest.approx(expected, abs=1e-7)


def test_chance_of_a_claim():
    protocol = protocol_of(TABLE_STUDY)
    claim = protocol.claims["main"]
    one = sum(math.comb(256, count) * 4**count for count in range(205, 257)) / 5**256
    panel = 3 * one**4 * (1 - one**2) + one**6
    assert chance(protocol, claim, [[256, 256]], 0.8) == pytest.approx(panel)
    assert chance(protocol, claim, [[256, 256]] * 2, 0.8) == pytest.approx(panel**2)
    assert chance(protocol, claim, [[256, 0]], 0.99) == 0
