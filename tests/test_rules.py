"""The decision rules. Thresholds are 1, and a cell has 10 units of which 8 must pass."""

import numpy as np
import pytest
from synthetic import TABLE_STUDY, WORLD_STUDY, cells, protocol_of, rows_where, split

from dyneff.core import table
from dyneff.core.series import Variant
from dyneff.judge.binomial import needed
from dyneff.judge.cells import Sample, judge_cell, wilson
from dyneff.judge.claims import judge
from dyneff.protocol.values import Range

NAN, INF = np.nan, np.inf
JUST_OVER = np.nextafter(1, 2)
SUPPORTED, NOT_SUPPORTED, INCONCLUSIVE = "supported", "not_supported", "inconclusive"
ONE = {"panels/all": {"checkpoints": ["a"], "require": 1}}
WORSE = {"must": "be_worse", "metrics": ["M1", "M3"], "fraction": 0.8}
EQUAL = {"must": "equal", "to": "patch", "tolerance": 1e-6}


def some(count, value, rest=0.5):
    """The scores of a cell in which the first `count` units have `value`."""
    return [value] * count + [rest] * (10 - count)


def with_values(scores, columns, **where):
    rows = rows_where(scores, **where)
    changed = {name: scores[name].copy() for name in columns}
    for name, values in columns.items():
        changed[name][rows] = np.resize(values, len(rows))
    return scores | changed


def judged(parts, changes=None, **tables):
    return judge(protocol_of(TABLE_STUDY, changes), {"scores": table.stack(parts), **tables})


def main(parts, changes=None, **tables):
    return judged(parts, changes, **tables).claims["main"]


@pytest.mark.parametrize(
    ("share", "units", "expected"),
    [
        pytest.param(0.8, 256, 205, id="rounds-up"),
        pytest.param(0.8, 10, 8, id="exact"),
        pytest.param(0.07, 100, 7, id="the-float-product-is-above-7"),
        pytest.param(1.0, 3, 3, id="all"),
        pytest.param(1e-9, 3, 1, id="at-least-one"),
    ],
)
def test_units_needed(share, units, expected):
    assert needed(share, units) == expected


def test_wilson_interval():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


@pytest.mark.parametrize(
    ("columns", "coverage", "passed", "passing", "broken"),
    [
        pytest.param({"M1": some(10, 1)}, 0.8, True, 10, 0, id="at-the-threshold"),
        pytest.param({"M1": some(10, JUST_OVER)}, 0.8, False, 0, 0, id="one-bit-over"),
        pytest.param({"M1": some(2, 9)}, 0.8, True, 8, 0, id="first-count-that-reaches-coverage"),
        pytest.param({"M1": some(3, 9)}, 0.8, False, 7, 0, id="one-unit-short"),
        pytest.param({"M1": some(2, 9), "M3": some(2, 9)[::-1]}, 0.8, False, 6, 0, id="every-metric-at-once"),
        pytest.param({"M1": some(1, NAN)}, 0.8, False, 9, 1, id="one-nan"),
        pytest.param({"M3": some(1, INF)}, 0.8, False, 9, 1, id="one-infinity"),
        pytest.param({"M3": some(1, -INF)}, 0.8, False, 9, 1, id="minus-infinity"),
        pytest.param({"eligible": some(1, False, True)}, 0.8, False, 9, 1, id="one-ineligible"),
        pytest.param({"eligible": some(1, NAN, 1)}, 0.8, False, 9, 1, id="eligibility-unknown"),
        pytest.param({"M1": some(5, 1.5)}, 0.5, True, 5, 0, id="median-at-the-threshold"),
        pytest.param({"M1": some(5, 1.5001)}, 0.5, False, 5, 0, id="median-over-though-covered"),
    ],
)
def test_cell(columns, coverage, passed, passing, broken):
    columns = {"M1": some(0, 0), "M3": some(0, 0), "eligible": [True] * 10} | columns
    arrays = {name: np.array(values) for name, values in columns.items()}
    eligible = arrays.pop("eligible")
    cell = judge_cell(
        "S1", Sample.of(arrays, eligible), {"M1": Range(max=1), "M3": Range(max=1)}, needed(coverage, len(eligible))
    )
    assert (cell.passed, cell.passing, cell.broken, cell.units) == (passed, passing, broken, 10)


@pytest.mark.parametrize(
    ("failing", "outcome", "passing"),
    [
        pytest.param([], SUPPORTED, 3, id="all"),
        pytest.param([("a", "S1")], SUPPORTED, 2, id="exactly-enough"),
        pytest.param([("a", "S1"), ("a", "S2")], SUPPORTED, 2, id="one-checkpoint-fails-twice"),
        pytest.param([("a", "S1"), ("b", "S2")], NOT_SUPPORTED, 1, id="each-stratum-has-two-but-not-the-same"),
    ],
)
def test_panel(failing, outcome, passing):
    scores = cells("patch")
    for checkpoint, stratum in failing:
        scores = with_values(scores, {"M1": some(3, 9)}, checkpoint=checkpoint, stratum=stratum)
    claim = main([scores])
    assert (claim.outcome, claim.passing) == (outcome, passing)


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        pytest.param({"thresholds/S2/M1": 0.4}, NOT_SUPPORTED, id="each-stratum-has-its-own"),
        pytest.param(
            {"claims/main/thresholds": {"S1": {"M1": 0.4}, "S2": {"M1": 1}}}, NOT_SUPPORTED, id="a-claims-own"
        ),
        pytest.param({"thresholds/S2/M4": 1}, INCONCLUSIVE, id="a-metric-that-was-never-stored"),
        pytest.param({"claims/main/for_every": [{"where": {"anchor": 7}}]}, INCONCLUSIVE, id="a-feature-never-stored"),
    ],
)
def test_thresholds(changes, outcome):
    assert main([cells("patch")], changes).outcome == outcome


FAR = {"M1": 2, "M3": 2}


@pytest.mark.parametrize(
    ("rule", "both", "second", "outcome"),
    [
        pytest.param({"must": "pass"}, {"M1": some(2, 9)}, {}, SUPPORTED, id="pass-at-coverage"),
        pytest.param({"must": "pass"}, {}, {"M1": some(3, 9)}, NOT_SUPPORTED, id="pass-short-in-one-stratum"),
        pytest.param({"must": "pass"}, {}, {"M1": some(1, NAN)}, NOT_SUPPORTED, id="pass-with-a-broken-unit"),
        pytest.param({"must": "fail"}, {}, {"M1": some(3, 9)}, SUPPORTED, id="fail-in-one-stratum"),
        pytest.param({"must": "fail"}, {"M1": some(2, 9)}, {}, NOT_SUPPORTED, id="fail-reaches-coverage"),
        pytest.param({"must": "fail"}, {"M1": NAN}, {}, NOT_SUPPORTED, id="fail-by-nan-does-not-count"),
        pytest.param({"must": "fail"}, {"M1": INF}, {}, NOT_SUPPORTED, id="fail-by-infinity-does-not-count"),
        pytest.param(
            {"must": "fail"},
            {"M1": some(3, 9), "eligible": some(1, False, True)},
            {},
            NOT_SUPPORTED,
            id="fail-needs-an-ineligible-unit",
        ),
        pytest.param({"must": "fail"}, {"M1": some(3, 9, NAN)}, {}, SUPPORTED, id="fail-in-spite-of-broken-units"),
        pytest.param(WORSE, FAR, {"M3": some(8, 0.51, 0)}, SUPPORTED, id="worse-in-exactly-enough"),
        pytest.param(WORSE, FAR, {"M3": some(7, 9, 0)}, NOT_SUPPORTED, id="worse-one-short-on-one-metric"),
        pytest.param(WORSE, FAR, {"M1": some(7, 9)}, NOT_SUPPORTED, id="worse-a-tie-is-no-win"),
        pytest.param(WORSE, FAR, {"M1": some(7, 9, INF)}, NOT_SUPPORTED, id="worse-infinity-is-no-win"),
        pytest.param(WORSE, FAR, {"eligible": some(7, True, False)}, NOT_SUPPORTED, id="worse-ineligible-no-win"),
        pytest.param(WORSE, FAR, {"M1": some(8, 9, NAN)}, SUPPORTED, id="worse-in-spite-of-broken-units"),
        pytest.param(
            WORSE | {"fraction": 0.4}, FAR, {"M1": some(4, 9)}, NOT_SUPPORTED, id="worse-with-an-equal-median"
        ),
        pytest.param(
            WORSE | {"fraction": 0.4},
            FAR,
            {"M1": some(4, 9, INF)},
            NOT_SUPPORTED,
            id="worse-median-from-broken-units",
        ),
        pytest.param(EQUAL, {"gap": 1e-6, "M1": 9}, {}, SUPPORTED, id="equal-at-the-tolerance"),
        pytest.param(EQUAL, {}, {"gap": some(1, 1.1e-6, 0)}, INCONCLUSIVE, id="equal-one-unit-over"),
        pytest.param(EQUAL, {}, {"gap": some(1, -1, 0)}, INCONCLUSIVE, id="equal-a-negative-gap"),
        pytest.param(EQUAL, {}, {"gap": some(1, NAN, 0)}, INCONCLUSIVE, id="equal-gap-not-finite"),
        pytest.param(EQUAL, {}, {"eligible": some(1, False, True)}, INCONCLUSIVE, id="equal-but-broken"),
    ],
)
def test_control(rule, both, second, outcome):
    control = with_values(with_values(cells("other"), both, route="other"), second, stratum="S2")
    claim = main([cells("patch"), control], ONE | {"claims/main/controls": [{"route": "other"} | rule]})
    assert claim.outcome == outcome
    assert claim.trials[0].checkpoints[0].controls[0].held == (outcome == SUPPORTED)
    assert outcome == SUPPORTED or UNMET[rule["must"]] in claim.reason


UNMET = {
    "pass": "other must pass",
    "fail": "other should fail",
    "be_worse": "other is not worse",
    "equal": "must equal",
}


def test_pairs_are_matched_by_unit_id():
    own = np.arange(10) / 10
    control = table.take(cells("other", M1=own + 0.01, M3=2.0), np.arange(60)[::-1])
    changes = {"claims/main/controls": [{"route": "other"} | WORSE | {"fraction": 1}]}
    assert main([cells("patch", M1=own), control], changes).outcome == SUPPORTED


def test_a_control_counts_only_on_its_own_checkpoint():
    own = with_values(cells("patch"), {"M1": 9}, checkpoint="a")
    control = with_values(cells("other", M1=9.0), {"M1": 0}, checkpoint="b")
    claim = main([own, control], {"claims/main/controls": [{"route": "other", "must": "fail"}]})
    assert (claim.outcome, claim.passing) == (NOT_SUPPORTED, 1)


def test_one_checkpoint_without_integrity_spoils_the_panel():
    control = with_values(cells("other"), {"gap": 1}, checkpoint="c")
    assert (
        main([cells("patch"), control], {"claims/main/controls": [{"route": "other"} | EQUAL]}).outcome == INCONCLUSIVE
    )


def test_a_route_beside_the_claim_is_not_judged():
    claim = main([cells("patch"), cells("other", M1=NAN)], {"claims/main/beside": ["other"]})
    assert claim.outcome == SUPPORTED
    assert claim.trials[0].checkpoints[0].beside[0].cells[0].broken == 10


def test_breaking_units_never_helps_and_order_never_matters():
    controls = [{"route": "sham", "must": "fail"}, {"route": "wrong"} | WORSE | {"fraction": 0.5}]
    protocol = protocol_of(TABLE_STUDY, {"claims/main/controls": controls, "coverage": 0.7})
    rng, passed = np.random.default_rng(0), set()

    def passing(scores):
        results = judge(protocol, {"scores": scores}).claims["main"].trials[0].checkpoints
        return {result.checkpoint for result in results if result.passed}

    for _ in range(100):
        scores = table.stack(cells(route) for route in ("patch", "sham", "wrong"))
        reach = np.repeat([1.05, 1.2, 2], 60)
        scores |= {name: rng.random(180) * reach for name in ("M1", "M3")}
        shuffled = table.take(scores, rng.permutation(180))
        assert judge(protocol, {"scores": shuffled}) == judge(protocol, {"scores": scores})
        name, value = [("M1", NAN), ("M3", INF), ("M1", -INF), ("eligible", False)][rng.integers(4)]
        spoilt = scores[name].copy()
        spoilt[rng.integers(rng.choice([0, 60]), 180, 12)] = value
        assert passing(scores | {name: spoilt}) <= passing(scores)
        passed.add(len(passing(scores)))
    assert passed == {0, 1, 2, 3}


def without(scores, **where):
    return table.take(scores, np.setdiff1d(np.arange(table.size(scores)), rows_where(scores, **where)))


def again(scores, columns, **where):
    extra = table.take(scores, rows_where(scores, **where))
    return table.stack([scores, extra | table.broadcast(table.size(extra), columns)])


def imported():
    claim = {"claims/main/controls": [{"route": "random", "must": "fail"}]}
    changes = claim | {"panels/all/checkpoints": [1, 2, 3]}
    parts = [cells("patch", checkpoints="123"), cells("random", checkpoints="123", M1=9.0)]
    return protocol_of(TABLE_STUDY, changes), {"scores": table.stack(parts)}


def computed(changes=None):
    claim = WORLD_STUDY["claims"]["replication"] | {"rank": 4, "controls": ["negative"]}
    protocol = protocol_of(WORLD_STUDY, {"claims": {"main": claim}} | (changes or {}))
    place = {"checkpoints": "123", "panel": "fresh", "split": "confirmation"}
    own = cells(Variant("addressable", "", "velocity", "", 4), **place)
    control = cells(Variant("random", "addressable", "velocity", "", 4), M1=9.0, **place)
    roster = {name: own[name][:20] for name in ("split", "stratum", "unit")} | {"amplitude": np.tile([1, 2], 10)}
    checks = table.from_rows([check(name) for name in ("replay", "order", "disjoint")])
    return protocol, {"scores": table.stack([own, control]), "units": roster, "checks": checks}


def check(name, **more):
    return {
        "name": name,
        "split": "confirmation",
        "panel": "",
        "carrier": "",
        "passed": True,
        "detail": "off",
    } | more


LAST = {"checkpoint": "3", "route": "random", "unit": "S2-0-9"}


@pytest.mark.parametrize("study", [imported, computed])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        pytest.param(lambda rows: without(rows, **LAST), "3, S2, random: missing unit S2-0-9", id="missing-unit"),
        pytest.param(lambda rows: again(rows, {}, **LAST), "3, S2, random: repeated unit S2-0-9", id="repeated"),
        pytest.param(lambda rows: again(rows, {"unit": "x"}, **LAST), "unit x", id="surplus-unit"),
        pytest.param(lambda rows: again(rows, {"unit": "x"}, unit="S2-0-9"), "S2", id="surplus-unit-everywhere"),
        pytest.param(lambda rows: without(rows, unit="S2-0-9"), "S2", id="missing-unit-everywhere"),
        pytest.param(
            lambda rows: with_values(rows, {"unit": "S2-0-8"}, unit="S2-0-9"),
            "repeated unit S2-0-8",
            id="one-unit-in-place-of-another-everywhere",
        ),
        pytest.param(
            lambda rows: with_values(rows, {"unit": "x"}, route="random", unit="S2-0-9"),
            "random: missing unit S2-0-9",
            id="ids-differ-between-routes",
        ),
        pytest.param(
            lambda rows: with_values(rows, {"unit": "x"}, checkpoint="3", unit="S2-0-9"),
            "checkpoint 3, S2, random: missing unit S2-0-9",
            id="ids-differ-between-checkpoints",
        ),
        pytest.param(lambda rows: again(rows, {"stratum": "S3"}, **LAST), '"S3" is not registered', id="stratum"),
        pytest.param(lambda rows: without(rows, stratum="S2"), "S2", id="missing-stratum"),
        pytest.param(lambda rows: without(rows, checkpoint="3"), "checkpoint 3", id="missing-spare-checkpoint"),
        pytest.param(lambda rows: without(rows, route="random"), "random: missing", id="missing-control"),
        pytest.param(lambda rows: with_values(rows, {"beta": 0.5}, route="random"), "missing", id="another-beta"),
        pytest.param(lambda rows: with_values(rows, {"split": "x"}, route="random"), "missing", id="another-split"),
        pytest.param(lambda rows: {}, "S1", id="no-rows"),
    ],
)
def test_incomplete_evidence(study, spoil, message):
    protocol, tables = study()
    assert judge(protocol, tables).outcome == SUPPORTED
    judgement = judge(protocol, tables | {"scores": spoil(tables["scores"])})
    assert (judgement.outcome, judgement.complete, judgement.claims["main"].passing) == (
        INCONCLUSIVE,
        False,
        0,
    )
    assert message in "\n".join(judgement.claims["main"].trials[0].problems)


def test_only_the_claims_that_use_a_missing_unit_are_inconclusive():
    parts = [cells("patch"), without(cells("other"), checkpoint="a", unit="S1-0-0")]
    claims = judged(parts, {"claims/second": {"panel": "all", "route": "other"}}).claims
    assert (claims["main"].outcome, claims["second"].outcome) == (SUPPORTED, INCONCLUSIVE)


IDS = [f"{stratum}-0-{index}" for stratum in ("S1", "S2") for index in range(10)]


@pytest.mark.parametrize(
    ("pinned", "outcome"),
    [
        pytest.param(IDS, SUPPORTED, id="the-same"),
        pytest.param([*IDS[1:], "x"], INCONCLUSIVE, id="one-swapped-in-every-cell"),
        pytest.param([*IDS, "x"], INCONCLUSIVE, id="one-left-out"),
        pytest.param([], INCONCLUSIVE, id="none"),
    ],
)
def test_pinned_unit_ids(pinned, outcome):
    roster = {"unit": np.array(pinned, dtype=object)}
    assert main([cells("patch")], {"table/units": "ids.txt"}, units=roster).outcome == outcome


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda rows: without(rows, unit="S1-0-0"), id="a-unit-dropped"),
        pytest.param(lambda rows: with_values(rows, {"unit": "S1-0-1"}, unit="S1-0-0"), id="a-unit-doubled"),
    ],
)
def test_a_roster_that_agrees_with_spoilt_scores_does_not_save_them(spoil):
    protocol, tables = computed()
    assert judge(protocol, tables | {name: spoil(tables[name]) for name in ("scores", "units")}).outcome == INCONCLUSIVE


BORROWED = {
    "splits/first": split("fit", 9),
    "carriers/owner": {"fit": "first"},
    "carriers/velocity/basis": {"of": "owner"},
}


@pytest.mark.parametrize(
    ("failed", "outcome"),
    [
        pytest.param({}, INCONCLUSIVE, id="on-the-judged-split"),
        pytest.param({"passed": NAN}, INCONCLUSIVE, id="with-no-result"),
        pytest.param({"panel": "fresh", "carrier": "velocity"}, INCONCLUSIVE, id="on-its-carrier"),
        pytest.param({"split": "fit"}, INCONCLUSIVE, id="on-its-fit"),
        pytest.param({"split": "first", "carrier": "owner"}, INCONCLUSIVE, id="on-the-basis-that-it-borrows"),
        pytest.param({"split": "training"}, INCONCLUSIVE, id="on-its-training"),
        pytest.param({"split": "development"}, SUPPORTED, id="on-another-split"),
        pytest.param({"panel": "other"}, SUPPORTED, id="on-another-panel"),
        pytest.param({"carrier": "other"}, SUPPORTED, id="on-another-carrier"),
    ],
)
def test_a_failed_check(failed, outcome):
    protocol, tables = computed(BORROWED)
    checks = table.stack([tables["checks"], table.from_rows([check("replay", passed=False) | failed])])
    assert judge(protocol, tables | {"checks": checks}).outcome == outcome


@pytest.mark.parametrize("name", ["replay", "disjoint"])
def test_a_check_that_was_not_made_has_not_passed(name):
    protocol, tables = computed()
    claim = judge(protocol, tables | {"checks": without(tables["checks"], name=name)}).claims["main"]
    assert (claim.outcome, claim.trials[0].problems) == (INCONCLUSIVE, (f"the check {name} was not made",))


@pytest.mark.parametrize(
    ("subsets", "outcome"),
    [
        pytest.param([{"where": {"amplitude": 2}}], SUPPORTED, id="the-good-half"),
        pytest.param([{"where": {"amplitude": 2}}, {"where": {"amplitude": 1}}], NOT_SUPPORTED, id="both-halves"),
        pytest.param([{"where": {"amplitude": 3}}], INCONCLUSIVE, id="no-units"),
        pytest.param([{"where": {"speed": 3}}], INCONCLUSIVE, id="no-such-feature"),
        pytest.param([{"where": {"amplitude": 2}, "fit": {"anchor": 7}}], INCONCLUSIVE, id="another-fit"),
    ],
)
def test_subsets_of_drawn_units(subsets, outcome):
    protocol, tables = computed({"claims/main/for_every": subsets})
    scores = with_values(tables["scores"], {"M1": [9, 0, 9, 0, 0, 0, 0, 0, 0, 0]}, route="addressable")
    assert judge(protocol, tables | {"scores": scores}).outcome == outcome


def part(letter, route="patch", rank=0, **columns):
    """Rows that give a trial the outcome S (supported), N (not supported) or I (inconclusive)."""
    rows = cells(Variant(route, rank=rank), M1=9.0 if letter == "N" else 0.5, **columns)
    return without(rows, checkpoint="a", unit="S1-0-0") if letter == "I" else rows


SELECTING = {"claims/main/role": "exploratory", "claims/main/rank": {"smallest_of": [4, 1, 2]}}


@pytest.mark.parametrize(
    ("ranks", "outcome", "selected"),
    [
        pytest.param("SSS", SUPPORTED, 1, id="the-smallest"),
        pytest.param("NSN", SUPPORTED, 2, id="not-monotone"),
        pytest.param("NSI", SUPPORTED, 2, id="incomplete-above"),
        pytest.param("NIS", INCONCLUSIVE, None, id="incomplete-below"),
        pytest.param("NNI", INCONCLUSIVE, None, id="incomplete-at-the-last"),
        pytest.param("NNN", NOT_SUPPORTED, None, id="none"),
    ],
)
def test_smallest_of_and_from(ranks, outcome, selected):
    parts = [part(letter, rank=rank, split="dev") for rank, letter in zip((1, 2, 4), ranks, strict=True)]
    parts += [part("S" if rank == selected else "N", rank=rank, split="test") for rank in (1, 2, 4)]
    follower = {"panel": "all", "route": "patch", "split": "test", "rank": {"from": "main"}}
    claims = judged(parts, SELECTING | {"claims/main/split": "dev", "claims/next": follower}).claims
    assert (claims["main"].outcome, claims["main"].selected) == (outcome, selected)
    assert (claims["next"].outcome, claims["next"].selected) == (
        SUPPORTED if selected else INCONCLUSIVE,
        selected,
    )


def test_rows_with_no_rank_serve_a_control_but_select_nothing():
    changes = SELECTING | {"claims/main/controls": [{"route": "other", "must": "fail"}]}
    assert main([part("N", "other"), part("N", rank=1), part("S", rank=2)], changes).selected == 2
    assert main([part("N", "other"), part("S")], changes).outcome == INCONCLUSIVE


ANCHORS = {"claims/main/for_every": [{"where": {"anchor": anchor}} for anchor in (0, 1)]}
COMBINED = [
    ("SS", SUPPORTED),
    ("SN", NOT_SUPPORTED),
    ("IS", INCONCLUSIVE),
    ("IN", NOT_SUPPORTED),
    ("NI", NOT_SUPPORTED),
]


@pytest.mark.parametrize(("letters", "outcome"), COMBINED)
def test_for_every(letters, outcome):
    assert main([part(letter, anchor=anchor) for anchor, letter in enumerate(letters)], ANCHORS).outcome == outcome


def test_for_every_counts_the_fewest_and_selects_a_rank_for_all():
    parts = [
        part(letter, rank=rank, anchor=at) for rank, at, letter in zip((1, 1, 2, 2), (0, 1) * 2, "SNSS", strict=True)
    ]
    parts[-1] = with_values(parts[-1], {"M1": 9}, checkpoint="b")
    claim = main(parts, SELECTING | ANCHORS)
    assert (claim.outcome, claim.selected, claim.passing) == (SUPPORTED, 2, 2)


@pytest.mark.parametrize(("letters", "outcome"), COMBINED)
@pytest.mark.parametrize("role", ["confirmatory", "exploratory"])
def test_a_study_over_its_claims(letters, outcome, role):
    claims = {route: {"panel": "all", "route": route, "role": role} for route in "xy"}
    assert judged(map(part, letters, "xy"), {"claims": claims}).outcome == outcome


@pytest.mark.parametrize(("letters", "outcome"), [("SN", SUPPORTED), ("NS", NOT_SUPPORTED)])
def test_exploratory_claims_do_not_count_beside_a_confirmatory_one(letters, outcome):
    changes = {"claims/extra": {"panel": "all", "route": "other", "role": "exploratory"}}
    assert judged(map(part, letters, ["patch", "other"]), changes).outcome == outcome


@pytest.mark.parametrize(
    ("letters", "outcome"),
    [
        pytest.param("SSS", SUPPORTED, id="all-met"),
        pytest.param("NSS", NOT_SUPPORTED, id="met-but-it-fails"),
        pytest.param("SNS", INCONCLUSIVE, id="a-need-fails"),
        pytest.param("NNS", INCONCLUSIVE, id="both-fail"),
        pytest.param("SIS", INCONCLUSIVE, id="a-need-is-incomplete"),
        pytest.param("SSN", INCONCLUSIVE, id="the-need-of-a-need-fails"),
    ],
)
def test_needs(letters, outcome):
    rest = {"panel": "all", "role": "exploratory"}
    changes = {
        "claims/main/needs": "y",
        "claims/y": rest | {"route": "y", "needs": "z"},
        "claims/z": rest | {"route": "z"},
    }
    assert judged(map(part, letters, ["patch", "y", "z"]), changes).outcome == outcome
