"""What earlier releases stored opens whole, whatever has become of the report's look and the rules' wording."""

import json

import duckdb
import pytest
from audit_support import closed, forge, only, opened, refusal
from workspaces import released, tabled, texts

import dyneff
from dyneff.cli import run

SOUND = {"spring": None, "amended": "example-scores.csv"}
"""Each study, and its score file."""
FAULTY = ["misjudged", "two-panels"]


def decisions(result):
    claims = {name: (each["outcome"], each["selected"], each["passing"]) for name, each in result["claims"].items()}
    return result["digest"], result["version"], result["outcome"], result["standing"], claims


@pytest.mark.parametrize("name", [*SOUND, *FAULTY])
def test_audit_report_query_and_export(tmp_path, name):
    stored = released(name, tmp_path)
    dyneff.export(name, "again.zip", workspace=tmp_path)
    for target in (name, "bundle.zip", "again.zip"):
        result = dyneff.audit(target, expect=stored["digest"], workspace=tmp_path)
        assert decisions(result.plain()) == decisions(stored)
        assert any("a fresh judgement" in each for each in result.checked)
        assert name in FAULTY or not (result.rejudged or result.warnings)
    (tmp_path / stored["report"]).unlink()
    assert stored["digest"] in (tmp_path / dyneff.render(name, workspace=tmp_path).report).read_text("utf-8")
    rows = dyneff.query(name, "SELECT claim, outcome FROM claims", workspace=tmp_path).rows
    assert dict(rows) == {claim: each["outcome"] for claim, each in stored["claims"].items()}
    assert dyneff.status(name, workspace=tmp_path).studies[0].drift == ()


@pytest.mark.parametrize("name", SOUND)
def test_verify_gives_the_same_verdict_and_its_repeat_agrees(tmp_path, name):
    stored = released(name, tmp_path)
    verdict = dyneff.verify(name, scores=SOUND[name], workspace=tmp_path)
    assert decisions(verdict.plain()) == decisions(stored)
    assert (verdict.repeats[-1].outcome, texts(verdict, "repeat"), verdict.rejudged) == (stored["outcome"], "", None)


@pytest.mark.parametrize(
    ("name", "today", "audit_code"), [("misjudged", "not_supported", 0), ("two-panels", "inconclusive", 11)]
)
def test_a_mended_judge_is_shown_beside_the_recorded_verdict(tmp_path, name, today, audit_code):
    recorded = f"recorded as {released(name, tmp_path)['outcome']}"
    for target in (name, "bundle.zip"):
        result = dyneff.audit(target, workspace=tmp_path)
        assert (result.rejudged.outcome, result.exit_code, recorded in str(result)) == (today, audit_code, True)
    assert "since been mended" in dyneff.status(name, workspace=tmp_path).studies[0].state


def test_a_repeat_of_a_misjudged_study_does_not_exit_0(tmp_path):
    recorded = f"recorded as {released('misjudged', tmp_path)['outcome']}"
    verdict = dyneff.verify("misjudged", scores="scores.csv", workspace=tmp_path)
    assert (verdict.exit_code, recorded in str(verdict)) == (10, True)


def test_scores_that_cannot_tell_two_panels_apart_are_not_read_again(tmp_path):
    released("two-panels", tmp_path)
    with pytest.raises(dyneff.InputError, match='has no column "panel"'):
        dyneff.verify("two-panels", scores="scores.csv", workspace=tmp_path)


def test_decision_tables_may_have_other_columns_and_words(tmp_path):
    stored = released("amended", tmp_path)
    with duckdb.connect(tmp_path / stored["database"]) as connection:
        connection.execute("ALTER TABLE cells DROP needed; ALTER TABLE cells ADD more INT DEFAULT 1")
        connection.execute("UPDATE claims SET reason = 'other words'")
    assert dyneff.audit("amended", workspace=tmp_path).outcome == "supported"


def test_an_edited_page_or_outcome_does_not_pass_as_checked(tmp_path):
    released("amended", tmp_path)
    folder = opened(tmp_path, "bundle.zip")
    (folder / "report.html").write_text("<h1>supported, preregistered</h1>")
    result = dyneff.audit(closed(folder), workspace=tmp_path)
    assert not any("report.html" in each for each in result.checked)
    assert any("report.html differs" in each for each in result.not_checked)
    manifest = json.loads((folder / "bundle.json").read_text())
    (folder / "bundle.json").write_text(json.dumps(manifest | {"outcome": "not_supported"}))
    assert "gives the outcome as not_supported" in refusal(closed(folder), tmp_path)
    forge(folder, "ended", "amended", outcome="not_supported")
    assert "does not give the outcomes in the ledger" in refusal(closed(folder), tmp_path)


@pytest.mark.parametrize(
    ("beside", "mends", "code"),
    [
        pytest.param(["native"], 0, 10, id="a-later-mend-concerns-it"),
        pytest.param(["native"], 1, 3, id="its-judge-had-that-mend"),
        pytest.param([], 0, 3, id="no-mend-concerns-it"),
    ],
)
def test_a_recorded_supported_that_the_scores_do_not_give_never_exits_0(tmp_path, capsys, beside, mends, code):
    space = tabled(tmp_path, {"claims.holds.beside": beside}).register()
    rows = [f"a,all,{route},{unit},0.9" for route in ("patched", "native") for unit in range(5)]
    (tmp_path / "scores.csv").write_text("\n".join(["checkpoint,stratum,route,unit,error", *rows]))
    claim = space.verify(scores="scores.csv").claims["holds"].plain() | {"outcome": "supported", "passing": 1}
    forge(tmp_path, "ended", "toy", outcome="supported", claims={"holds": claim}, mends=mends)
    for arguments in (["audit", "toy"], ["verify", "toy", "--scores", "scores.csv"]):
        assert run(["-C", str(tmp_path), *arguments]) == code
        printed = capsys.readouterr().out
        assert ("recorded as supported, and not supported by today's judge" in printed) == (code == 10)


def test_a_verdict_survives_a_stricter_validator_and_an_unrun_study_does_not(tmp_path, monkeypatch):
    stored = released("amended", tmp_path)
    unrun = tabled(tmp_path).register()
    for module in ("protocol.read", "attempts.sequence"):
        __import__(f"dyneff.{module}")
        monkeypatch.setattr(f"dyneff.{module}.cross_check", lambda protocol: iter([(("coverage",), "is too low")]))
    for target in ("amended", "amended.yaml", "bundle.zip"):
        assert decisions(dyneff.audit(target, workspace=tmp_path).plain()) == decisions(stored)
    assert dyneff.verify("amended.yaml", scores=SOUND["amended"], workspace=tmp_path).outcome == "supported"
    with pytest.raises(dyneff.InputError, match="is too low"):
        unrun.judge([0.1] * 5)
    assert only(tmp_path, "registry/toy/ledger/*")
