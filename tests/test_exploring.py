"""Pilots: of imported scores, under `query` and `report`, and in a notebook."""

import html
import json
import re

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
