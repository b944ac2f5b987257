"""The rules, on the authors' own per-unit scores, against the authors' own decisions."""

import csv
import shutil

import pytest
from synthetic import ROOT, protocol_of

import dyneff
from dyneff.core.series import Choice
from dyneff.judge.claims import judge
from dyneff.judge.sources import evidence_of
from dyneff.judge.trials import TrialScores
from dyneff.protocol.read import read_protocol
from dyneff.store.score_file import read_scores

SHARED = ROOT.parent / "shared"
SCORES = SHARED / "reference" / "joint_composition_results.csv"
PAIRS = SHARED / "reference" / "joint_specificity_pairs.csv"
STUDY = SHARED / "examples" / "joint-table.yaml"

pytestmark = pytest.mark.skipif(
    not all(path.is_file() for path in (SCORES, PAIRS, STUDY)),
    reason="the authors' tables are not in ../shared/reference",
)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def study(claims=None):
    protocol = read_protocol(STUDY, STUDY.name).protocol
    return protocol_of(protocol.plain(), {"claims": claims}) if claims else protocol


def test_the_example_gives_the_published_verdict(tmp_path):
    dyneff.register(shutil.copy(STUDY, tmp_path), workspace=tmp_path)
    verdict = dyneff.verify(STUDY.name, scores=SCORES, workspace=tmp_path)
    assert {name: (claim.outcome, claim.passing) for name, claim in verdict.claims.items()} == {
        "adequacy": ("supported", 3),
        "rollout": ("supported", 3),
        "beats-no-patch": ("not_supported", 0),
        "specific": ("not_supported", 0),
    }
    assert verdict.outcome == "not_supported"
    assert "4,608 rows of routes that no claim uses" in str(verdict)


def test_every_unit_passes_as_the_authors_say():
    theirs = {(row["model_id"], row["route"], row["unit_id"]): row["unit_pass"] == "true" for row in rows_of(SCORES)}
    protocol = study({route: {"panel": "development", "route": route} for _, route, _ in theirs})
    scores, _ = read_scores(SCORES, SCORES.name, protocol)
    assert "unit_pass" not in scores
    evidence, ours = evidence_of(protocol, {"scores": scores}), {}
    for route, claim in protocol.claims.items():
        trial = TrialScores(evidence, claim, Choice(), {}, {})
        for (checkpoint, _, stratum), rows in trial.found.rows.items():
            passes = trial.sample(checkpoint, route, stratum).passes(protocol.limits(claim, stratum, route))
            ours |= {(checkpoint, route, unit): each for unit, each in zip(scores["unit"][rows], passes, strict=True)}
    assert len(ours) == 13_824
    assert ours == theirs


def test_every_paired_control_is_decided_as_the_authors_did():
    theirs = rows_of(PAIRS)
    claim = study().claims["specific"].plain() | {"needs": []}
    protocol = study({row["intended_route"]: claim | {"route": row["intended_route"]} for row in theirs})
    judgement = judge(protocol, {"scores": read_scores(SCORES, SCORES.name, protocol)[0]})
    ours = {
        (name, result.checkpoint, control.variant.route, pairing.stratum, pairing.metric): pairing
        for name, claim in judgement.claims.items()
        for result in claim.trials[0].checkpoints
        for control in result.controls
        for pairing in control.pairings
    }
    assert len(ours) == 2 * len(theirs) == 96
    for row in theirs:
        key = (row["intended_route"], row["model_id"], row["control"], row["stratum"])
        pairings = {kind: ours[*key, f"paired_{kind}_error"] for kind in ("anchor", "future")}
        assert all(pairing.held for pairing in pairings.values()) == (row["pair_pass"] == "true")
        for kind, pairing in pairings.items():
            assert pairing.worse / pairing.units == float(row[f"dominance_fraction_{kind}"])
            assert pairing.median == pytest.approx(float(row[f"intended_median_{kind}"]), rel=1e-12)
            assert pairing.control_median == pytest.approx(float(row[f"control_median_{kind}"]), rel=1e-12)


def test_one_model_with_a_window(tmp_path):
    for name in ("one-model.yaml", "one-model-scores.csv"):
        shutil.copy(SHARED / "examples" / name, tmp_path)
    dyneff.register("one-model.yaml", workspace=tmp_path)
    verdict = dyneff.verify("one-model", scores="one-model-scores.csv", workspace=tmp_path)
    assert (verdict.outcome, verdict.standing) == ("supported", "self_reported")
    sql = "SELECT stratum, passing, units FROM cells WHERE route = 'predicted' ORDER BY 1"
    assert dyneff.query("one-model", sql, workspace=tmp_path).rows == [("A", 22, 24), ("B", 22, 24)]
