"""What a protocol asks to be computed."""

import pytest
from synthetic import DROP, WORLD_STUDY, protocol_of, split

from dyneff.core.errors import InputError
from dyneff.core.series import Choice, Variant
from dyneff.protocol.plan import Block, Fit, check_limits, cost, plan, splits_used

DEVELOPMENT, CONFIRMATION = (("fresh", Block(name, 0)) for name in ("development", "confirmation"))

CHOSEN = {"rank": Choice(carrier="velocity", rank=2)}
ALWAYS = {Variant("factual"), Variant("native")}


def patch(rank, route="addressable", fitted_on=""):
    return Variant(route, "addressable" * (route == "random"), "velocity", fitted_on, rank)


def test_nothing_is_confirmed_before_a_rank_is_selected():
    work = plan(protocol_of(WORLD_STUDY), {})
    sweep = {patch(rank, route) for rank in (1, 2, 4) for route in ("addressable", "random")}
    assert work.variants == {DEVELOPMENT: sweep | ALWAYS}
    assert work.fits == {"fresh": {Fit("velocity", "", rank) for rank in (1, 2, 4)}}


def test_the_second_stage_holds_only_new_work_and_the_reference_of_an_equality():
    protocol = protocol_of(WORLD_STUDY)
    work = plan(protocol, CHOSEN).without(plan(protocol, {}))
    assert work.variants == {CONFIRMATION: {patch(2), patch(2, "random"), Variant("full_hidden"), *ALWAYS}}
    assert work.fits == {"fresh": set()}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        pytest.param({}, (3 * 20 * (8 + 5), 6), id="plain"),
        pytest.param({"claims/again": WORLD_STUDY["claims"]["rank"]}, (780, 6), id="equal-work-is-merged"),
        pytest.param({"claims/rank/beside": ["sham"]}, (840, 6), id="a-free-route-serves-every-rank"),
        pytest.param({"batch": 8}, (780, 18), id="batches"),
        pytest.param({"splits/confirmation/anchors": [5, 6]}, (1080, 9), id="two-anchors"),
    ],
)
def test_cost(changes, expected):
    assert cost(protocol_of(WORLD_STUDY, changes)) == expected


def test_transport_fits_once_and_scores_only_its_anchors():
    subsets = [{"where": {"anchor": anchor}, "fit": {"anchor": 7}} for anchor in (5, 9)]
    changes = {"splits/confirmation/anchors": [5, 7, 9], "claims/replication/for_every": subsets}
    work = plan(protocol_of(WORLD_STUDY, changes), {"rank": Choice(carrier="velocity", rank=4)}, only=["replication"])
    assert [block.number for _, block in work.variants] == [0, 2]
    assert all(patch(4, fitted_on="anchor=7") in variants for variants in work.variants.values())
    assert work.fits == {"fresh": {Fit("velocity", "anchor=7", 4)}}
    assert work.selections["anchor=7"] == {"anchor": 7}


def test_diagnostics_are_planned_unless_claims_are_named():
    subject = {"panel": "fresh", "carrier": "velocity", "split": "development"}
    diagnostics = {
        "beta": subject | {"kind": "sweep", "rank": 8, "betas": [0, 0.5]},
        "cosine": subject | {"kind": "alignment", "rank": {"from": "rank"}},
    }
    protocol = protocol_of(WORLD_STUDY, {"diagnostics": diagnostics})
    work = plan(protocol, CHOSEN)
    assert {variant.beta for variant in work.variants[DEVELOPMENT] if variant.rank == 8} == {0, 0.5}
    assert work.measures == {DEVELOPMENT: {"cosine": patch(2)}}
    assert plan(protocol, {}).measures == plan(protocol, CHOSEN, only=["rank"]).measures == {}


def test_splits_used_include_those_of_a_borrowed_basis():
    changes = {
        "splits/idle": split("fit", 8),
        "splits/first": split("fit", 9),
        "carriers/owner": {"fit": "first"},
    }
    protocol = protocol_of(WORLD_STUDY, changes | {"carriers/velocity/basis": {"of": "owner"}})
    assert splits_used(protocol) == ["confirmation", "development", "first", "fit", "training"]


@pytest.mark.parametrize(
    ("changes", "what"),
    [
        pytest.param({"claims/rank/rank": {"smallest_of": list(range(1, 7000))}}, "checkpoint trials", id="trials"),
        pytest.param({"splits/fit/anchors": list(range(1, 1001))}, "conditions", id="conditions"),
        pytest.param(
            {
                "splits/development/units_per_stratum": 900_000,
                "claims/rank/rank": {"smallest_of": list(range(1, 12))},
            },
            "rollouts",
            id="rollouts",
        ),
        pytest.param({"splits/development/units_per_stratum": 40_000, "batch": 1}, "jobs", id="jobs"),
    ],
)
def test_limits(changes, what):
    check_limits(protocol_of(WORLD_STUDY, {"claims/replication": DROP}), "study.yaml")
    with pytest.raises(InputError, match=f"study.yaml: asks for [0-9,]+ {what}.* above the limit"):
        check_limits(protocol_of(WORLD_STUDY, changes), "study.yaml")
