"""Format 2's rules: effects, two-sided thresholds, confidence and lasting."""

import json
import math
from fractions import Fraction

import pytest
from drifting_study import PATCH, TRIAL, drifting, means
from workspaces import tabled

import dyneff
from dyneff import InputError

CONFIRM = PATCH | {"split": "confirmation"}


def judged(folder, changes, **routes):
    """Each route has its errors, for every checkpoint and stratum."""
    units = len(routes["patched"])
    space = tabled(folder, {"format": 2, "table.units_per_stratum": units} | changes).register()
    checkpoints, strata = space.protocol["panels"]["p"]["checkpoints"], space.protocol["thresholds"]
    rows = [
        f"{checkpoint},{stratum},{route},{unit},{error}"
        for checkpoint in checkpoints
        for stratum in strata
        for route, errors in routes.items()
        for unit, error in enumerate(errors)
    ]
    (folder / "scores.csv").write_text("\n".join(["checkpoint,stratum,route,unit,error", *rows]))
    return space.verify(scores="scores.csv").outcome


def passing(count, units=256):
    return [0] * count + [1] * (units - count)


TWO_OF_THREE = {"panels.p": {"checkpoints": ["a", "b", "c"], "require": 2}}


@pytest.mark.parametrize(
    ("changes", "fewest"),
    [
        pytest.param(TWO_OF_THREE, 218, id="two-of-three"),
        pytest.param({}, 216, id="one-of-one"),
        pytest.param(TWO_OF_THREE | {"confidence": "none"}, 205, id="none"),
        pytest.param(TWO_OF_THREE | {"format": 1}, 205, id="format-1"),
        pytest.param(TWO_OF_THREE | {"format": 1, "confidence": 0.95}, 218, id="format-1-with-confidence"),
        pytest.param(TWO_OF_THREE | {"claims.holds.role": "exploratory"}, 205, id="exploratory"),
    ],
)
def test_the_fewest_units_that_reach_coverage(tmp_path, changes, fewest):
    outcomes = [judged(tmp_path / str(count), changes, patched=passing(count)) for count in (fewest - 1, fewest)]
    assert outcomes == ["not_supported", "supported"]


def most_that_fail(alpha):
    terms = (math.comb(256, count) * Fraction(4, 5) ** count * Fraction(1, 5) ** (256 - count) for count in range(257))
    total = 0
    return next(count - 1 for count, term in enumerate(terms) if (total := total + term) > alpha)


@pytest.mark.parametrize("strata", [1, 2])
def test_a_control_must_be_shown_to_fail(tmp_path, strata):
    changes = {"claims.holds.controls": [{"route": "idle", "must": "fail"}]}
    changes["thresholds"] = {f"S{number}": {"error": 0.5} for number in range(strata)}
    most = most_that_fail(Fraction(1, 20 * strata))
    outcomes = [judged(tmp_path / str(n), changes, patched=passing(256), idle=passing(n)) for n in (most, most + 1)]
    assert outcomes == ["supported", "not_supported"]


@pytest.mark.parametrize(
    ("limit", "own", "control", "expected"),
    [
        pytest.param({"min": 0.5}, 0.5, [0.4] * 24, "supported", id="lower-is-worse-under-a-min"),
        pytest.param({"min": 0.5}, 0.5, [0.6] * 24, "not_supported", id="higher-is-not"),
        pytest.param({"min": 0.5}, 0.49, [0.4] * 24, "not_supported", id="under-the-min"),
        pytest.param({"min": 0.5}, 0.5, [0.4] * 17 + [0.6] * 7, "supported", id="17-of-24-show-a-half"),
        pytest.param({"min": 0.5}, 0.5, [0.4] * 16 + [0.6] * 8, "not_supported", id="16-do-not"),
        pytest.param({"min": 0.5}, 0.5, ["-inf"] * 24, "not_supported", id="a-broken-control-is-not-worse"),
        pytest.param({"max": 0.5}, 0.5, [0.6] * 24, "supported", id="higher-is-worse-under-a-max"),
    ],
)
def test_worse_follows_the_threshold(tmp_path, limit, own, control, expected):
    worse = {"route": "other", "must": "be_worse", "metrics": ["error"], "fraction": 0.5}
    changes = {"thresholds.all.error": limit, "claims.holds.controls": [worse]}
    assert judged(tmp_path, changes, patched=[own] * 24, other=control) == expected


@pytest.mark.parametrize(("error", "expected"), [(0.7, "not_supported"), (1, "supported"), (1.3, "not_supported")])
def test_a_window(tmp_path, error, expected):
    assert judged(tmp_path, {"thresholds.all.error": {"min": 0.75, "max": 1.25}}, patched=[error] * 24) == expected


def test_one_unit_cannot_register_and_is_told_how_many_it_needs(tmp_path):
    with pytest.raises(InputError, match="has 1 units in a cell, and needs at least 14 "):
        tabled(tmp_path, {"format": 2, "table.units_per_stratum": 1}).register()
    assert judged(tmp_path, {}, patched=[0] * 14) == "supported"


def test_check_gives_the_power_of_the_real_rule(tmp_path):
    space = tabled(tmp_path, {"format": 2, "table.units_per_stratum": 256} | TWO_OF_THREE)
    claim = dyneff.check(space.file, workspace=tmp_path).claims["holds"]
    one = sum(math.comb(256, count) * 0.85**count * 0.15 ** (256 - count) for count in range(218, 257))
    assert claim.chance["0.85"] == pytest.approx(3 * one**2 * (1 - one) + one**3)
    for units, enough in ((claim.units_for_power["0.9"], True), (claim.units_for_power["0.9"] - 1, False)):
        space.change({"table.units_per_stratum": units})
        assert (dyneff.check(space.file, workspace=tmp_path).claims["holds"].chance["0.9"] >= 0.8) == enough


def test_format_2_keeps_a_choice_of_plain_counts_in_its_lock(tmp_path):
    tabled(tmp_path, {"format": 2, "confidence": "none", "lasting": False}).register()
    protocol = json.loads((tmp_path / "registry/toy/v1.lock.json").read_text())["protocol"]
    assert (protocol["confidence"], protocol["lasting"]) == ("none", False)


ON_THE_ANCHOR = {"thresholds.all": {"M1": 0.1}, "claims.confirm.site": "display"}
AGAINST_NATIVE = {
    "metrics": {"own": {"use": "recovery@1", "against": "native"}},
    "thresholds.all": {"own": {"min": 0.5}},
}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        pytest.param(ON_THE_ANCHOR, "a patch whose effect ends after one step would win", id="not-lasting"),
        pytest.param({"splits.confirmation.units_per_stratum": 13}, "needs at least 14", id="too-few"),
        pytest.param(AGAINST_NATIVE, "effect ends after one step would win", id="native-may-fade-too"),
        pytest.param(
            AGAINST_NATIVE | {"claims.confirm": {"panel": "p", "split": "confirmation", "route": "native"}},
            "judges `native` only against itself",
            id="native-against-native",
        ),
        pytest.param({"coverage": 1}, "no number of units", id="a-share-of-1"),
        pytest.param({"thresholds.all.recovery": 0.5}, "more recovery is better", id="a-maximum-on-recovery"),
        pytest.param({"thresholds.all.recovery.max": 0.4}, "`min` above `max`", id="an-empty-window"),
        pytest.param({"claims.confirm.controls": [{"route": "factual", "must": "pass"}]}, "add M3", id="factual"),
        pytest.param({"metrics": {"late": {"use": "recovery@1", "steps": [5]}}}, "to 4, the horizon", id="step"),
        pytest.param({"scales": {"vv": 1}}, 'did you mean "v"', id="misspelt-scale"),
        pytest.param(
            {
                "thresholds.all.gain": {"min": 0.5, "max": 2},
                "claims.confirm.controls": [
                    {"route": "random", "must": "be_worse", "metrics": ["gain"], "fraction": 0.5}
                ],
            },
            "neither way is worse",
            id="worse-in-a-window",
        ),
        pytest.param(
            {"metrics": {"m": {"use": "gain@1", "steps": [0], "fields": ["x"]}}, "thresholds.all.m": {"min": 0.5}},
            "has no true effect on the steps and outputs",
            id="no-true-effect",
        ),
    ],
)
def test_register_refuses(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        drifting(tmp_path, changes).register()


def test_a_claim_that_only_fools_the_decoder_is_marked_and_shows_no_recovery(tmp_path):
    verdict = drifting(tmp_path, ON_THE_ANCHOR | {"claims.confirm.lasting": False}).register().verify()
    claim = verdict.claims["confirm"]
    assert (claim.outcome, claim.lasting, claim.units) == ("supported", False, 32)
    assert (claim.recovery.median, claim.native_recovery.median) == pytest.approx((0, 1), abs=1e-4)
    assert "32 units, recovery 0.00 (0.00 to 0.00)" in str(verdict)


def test_a_rival_may_be_one_of_the_ranks_that_the_claim_could_get(tmp_path):
    rival = {"route": "addressable", "rank": 1, "must": "be_worse", "metrics": ["recovery"], "fraction": 0.5}
    changes = {"claims.trial.rank": {"smallest_of": [1, 2]}, "claims.confirm.controls": [rival]}
    with pytest.raises(InputError, match="a perfect patch would lose"):
        drifting(tmp_path, changes).register()
    verdict = drifting(tmp_path, changes | {"claims.confirm.rank": {"from": "trial"}}).register().verify()
    assert (verdict.claims["trial"].selected, verdict.outcome) == (1, "not_supported")


def test_effects_of_each_route(tmp_path):
    claim = TRIAL | {"beta": 0.25, "beside": ["no_patch", "wrong_sign", "held"]}
    metrics = {"late": {"use": "gain@1", "steps": [4], "fields": ["v"], "against": "native"}}
    space = drifting(tmp_path, {"claims": {"trial": claim}, "metrics": metrics, "scales": {"x": 1, "v": 1}})
    space.pilot()
    expected = {"factual": None, "native": 1, "addressable": 0.25, "no_patch": 0, "wrong_sign": -0.25}
    assert means(space, "late") == pytest.approx(expected | {"held": 0.25, "factual": 0}, abs=1e-4)
    # A unit edit moves v by 1 at each of 4 steps, and x by 0.5, 1, 1.5 and 2. `held` has only the part in v.
    assert means(space, "gain") == pytest.approx(expected | {"held": 0.25 * 4 / 11.5}, abs=1e-4)
    units = space.query("SELECT DISTINCT edited_field, sign, amplitude, round(effect, 6) FROM units ORDER BY ALL")
    assert units == [("v", sign, size, round(size * 11.5**0.5, 6)) for sign in (-1, 1) for size in (0.5, 1)]


def test_a_users_metric_of_the_same_name_wins(tmp_path):
    code = "def recovery(rollout): return (rollout.baseline - rollout.factual_truth)[:, 0, 0] + 7"
    changes = {"metrics": {"recovery": "drifting:recovery"}, "thresholds.all": {"recovery": 8}}
    space = drifting(tmp_path, changes, code)
    assert space.pilot().claims["trial"].recovery is None
    assert means(space, "recovery")["addressable"] == pytest.approx(7, abs=1e-5)


def test_scales_that_are_left_out_come_from_the_first_fit_split_alone(tmp_path):
    def scales(folder, changes):
        space = drifting(tmp_path / folder, changes)
        space.pilot()
        return json.loads(space.query("SELECT value FROM facts WHERE name = 'scales'")[0][0])

    plain = scales("plain", {})
    assert scales("judged", {"splits.development.seed": 9, "scales": {"x": 3}}) == plain | {"x": 3}
    assert scales("fitted", {"splits.fit.seed": 9})["v"] != plain["v"]
