"""Pilots: of imported scores, under `query` and `report`, and in a notebook."""

import html
import json
import re

import pandas
import polars
import pytest
from workspaces import planted, tabled

import dyneff
from dyneff.core.record import digest

GOOD = [0.11, 0.12, 0.13, 0.14, 0.15]
BAD = [0.91, 0.92, 0.93, 0.94, 0.95]


def pilot(space, errors):
    rows = [f"a,all,patched,{unit},{error}" for unit, error in enumerate(errors)]
    (space.folder / "tried.csv").write_text("\n".join(["checkpoint,stratum,route,unit,error", *rows]))
    return dyneff.pilot(space.file, scores="tried.csv", workspace=space.folder)


def lowest(space, target):
    answer = dyneff.query(target, "SELECT min(error) FROM scores", workspace=space.folder)
    return answer.rows[0][0], answer.results


def test_a_pilots_scores_bind_nothing(tmp_path):
    space = tabled(tmp_path)
    tried = pilot(space, BAD)
    assert (tried.outcome, tried.standing, tried.exit_code) == ("not_supported", "exploratory", 0)
    verdict = space.register().judge(GOOD)
    assert (verdict.outcome, verdict.standing) == ("supported", "self_reported")
    assert dyneff.audit("toy", workspace=tmp_path).outcome == "supported"


def test_a_pilots_scores_count_as_seen(tmp_path):
    space = tabled(tmp_path)
    pilot(space, GOOD)
    verdict = space.register().judge(GOOD)
    assert verdict.standing == "post_hoc"
    assert "a pilot of toy" in verdict.standing_reasons[0]


def test_a_pilot_spares_the_split_that_confirms(tmp_path):
    claim = {"panel": "p", "route": "patched"}
    claims = {"look": claim | {"split": "dev", "role": "exploratory"}, "holds": claim | {"split": "test"}}
    space = tabled(tmp_path, {"claims": claims})
    rows = [f"a,all,patched,{split}{n},0.{k}{n},{split}" for k, split in enumerate(["dev", "test"]) for n in range(5)]
    (tmp_path / "s.csv").write_text("\n".join(["checkpoint,stratum,route,unit,error,split", *rows]))
    assert list(dyneff.pilot(space.file, scores="s.csv", workspace=tmp_path).claims) == ["look"]
    assert space.query("SELECT DISTINCT split FROM scores") == [("dev",)]
    assert space.register().verify(scores="s.csv").standing == "self_reported"


def test_a_pilot_says_when_the_frozen_rules_would_decide_otherwise(tmp_path):
    tried = pilot(tabled(tmp_path, {"format": 2, "table.units_per_stratum": 20}), [0.1] * 17 + [0.9] * 3)
    assert tried.outcome == "supported"
    assert "As written, the study would be not supported" in str(tried)


def test_scores_are_not_for_a_study_that_runs_models(tmp_path):
    with pytest.raises(dyneff.InputError, match="--scores is for table studies"):
        pilot(planted(tmp_path), GOOD)


def test_which_results_a_name_and_a_file_stand_for(tmp_path, capsys):
    space = tabled(tmp_path)
    pilot(space, [0.3] * 5)
    pilot(space, BAD)
    assert lowest(space, "toy") == lowest(space, "toy.json")
    assert lowest(space, "toy")[0] == 0.91
    assert "Read the pilot of toy from" in capsys.readouterr().err
    assert "before the protocol last changed" in lowest(space.change({"title": "New"}), "toy.json")[1]

    space.register()
    assert lowest(space, "toy.json")[0] == 0.91
    with pytest.raises(dyneff.InputError, match="To read its pilot, give the protocol file"):
        lowest(space, "toy")

    space.judge(GOOD)
    binding = (0.11, "the binding attempt of toy, version 1")
    assert lowest(space, "toy") == lowest(space, "toy.json") == binding
    assert lowest(space.change({"coverage": 0.6}), "toy.json") == binding

    pilot(space, [0.4] * 5)
    assert (lowest(space, "toy"), lowest(space, "toy.json")[0]) == (binding, 0.4)
    assert dyneff.render("toy.json", workspace=tmp_path).report == "reports/pilots/toy.html"
    assert dyneff.render("toy", workspace=tmp_path).report == "reports/toy.html"
    assert lowest(space.change({"coverage": 0.8}), "toy.json") == binding


def test_a_pilots_page_is_made_again_from_its_own_protocol(tmp_path):
    space = planted(tmp_path)
    verdict = space.pilot()
    page = tmp_path / verdict.report
    first = page.read_text()
    lock = re.search(r'<details class="lock">.*?<pre[^>]*>(.*?)</pre>', first, re.DOTALL)[1]
    assert digest(json.loads(html.unescape(lock))) == verdict.digest
    page.unlink()
    space.change({"thresholds.all.M1": 1e-12})
    assert dyneff.render("toy.json", workspace=tmp_path).digest == verdict.digest
    assert page.read_text() == first

    kept = (tmp_path / verdict.database).with_name("lock.json")
    kept.write_text(kept.read_text().replace("0.05", "0.5"))
    with pytest.raises(dyneff.RefusedError, match=r"lock\.json was edited"):
        dyneff.render("toy.json", workspace=tmp_path)


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    space = planted(tmp_path_factory.mktemp("verified"))
    return space, space.pilot(), space.register().verify()


@pytest.mark.parametrize("which", [1, 2], ids=["pilot", "verify"])
def test_tables_go_into_data_frames(verified, which):
    verdict = verified[which]
    assert {"scores", "units", "cells", "claims"} <= verdict.tables.keys()
    for table in verdict.tables.values():
        assert polars.Object not in polars.DataFrame(table).dtypes
        assert "object" not in pandas.DataFrame(table).convert_dtypes().dtypes.astype(str).tolist()
    columns = ["route", "rank", "M1", "eligible"]
    scores = verdict.tables["scores"]
    assert polars.DataFrame(scores)[columns].dtypes == [polars.String, polars.Int64, polars.Float64, polars.Boolean]
    assert [each.kind for each in pandas.DataFrame(scores)[columns].dtypes] == ["O", "i", "f", "b"]


def test_an_answer_goes_into_data_frames(verified):
    space, _, verdict = verified
    sql = "SELECT route, count(*) AS n, NULL::DOUBLE AS x, 0.5 AS x, bool_and(eligible) AS ok FROM scores GROUP BY 1"
    table = dyneff.query("toy", sql, workspace=space.folder).table
    kinds = [polars.String, polars.Int64, polars.Float64, polars.Float64, polars.Boolean]
    assert polars.DataFrame(table).schema == dict(zip(["route", "n", "x", "x_1", "ok"], kinds, strict=True))
    frame = pandas.DataFrame(table)
    assert [each.kind for each in frame.dtypes] == ["O", "i", "f", "f", "b"]
    assert frame["n"].sum() == len(verdict.tables["scores"]["unit"])


def test_a_result_is_a_verdict_that_shows_its_figures(verified):
    verdict = verified[2]
    assert isinstance(verdict, dyneff.Verdict)
    assert verdict == dyneff.Verdict.model_validate_json(verdict.model_dump_json())
    assert verdict.figures
    assert all("<svg" in each.svg and each.csv for each in verdict.figures.values())
    assert "data:image/svg+xml" in verdict._repr_html_()
