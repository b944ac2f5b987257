"""`report` on real workspaces, and the commands that its page prints."""

import hashlib
import html
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import rfc8785
from workspaces import ROOT, planted, tabled

import dyneff
from dyneff.cli import run
from dyneff.report.figures import errors


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    space = planted(tmp_path_factory.mktemp("model")).register()
    space.verify()
    return space


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    space = tabled(tmp_path_factory.mktemp("table")).register()
    space.judge([0.1] * 5)
    return space


def page_of(folder, name="reports/toy.html"):
    return (folder / name).read_text("utf-8")


def printed(page, kind):
    """The commands for one kind of reader, as a shell would split them."""
    found = [shlex.split(html.unescape(each)) for each in re.findall(f'<pre class="command {kind}">(.*?)</pre>', page)]
    assert {command[0] for command in found} == {"dyneff"}
    return [["scores.csv" if word == "FILE" else word for word in command[1:]] for command in found]


@pytest.mark.parametrize("kind", ["model", "table"])
def test_each_printed_command_runs_from_a_clone_and_from_a_bundle(request, tmp_path, monkeypatch, kind):
    space = request.getfixturevalue(kind)
    clone, reviewer = tmp_path / "clone", tmp_path / "reviewer"
    shutil.copytree(space.folder, clone, ignore=shutil.ignore_patterns("runs"))
    page = page_of(clone)
    assert "runs/" not in page and "pip install" in page
    monkeypatch.chdir(clone)
    # A table's scores are self-reported, which `verify` and `audit` may say with exit 12.
    assert {run(command) for command in printed(page, "clone")} <= ({0} if kind == "model" else {0, 12})
    reviewer.mkdir()
    shutil.copy(clone / "toy.zip", reviewer)
    shutil.unpack_archive(reviewer / "toy.zip", tmp_path / "opened")
    monkeypatch.chdir(reviewer)
    assert [run(command) for command in printed(page_of(tmp_path, "opened/report.html"), "bundle")] == [0]


def queried(folder, target, page):
    queries = re.findall(r'<pre class="sql">(.*?)</pre>', page, re.S)
    return [dyneff.query(target, html.unescape(sql), workspace=folder).rows for sql in queries]


def test_a_piloted_scan_has_its_figures_its_sql_and_a_lock_that_gives_its_digest(tmp_path, monkeypatch):
    changes = {
        "carriers.means": {"fit": "fit", "basis": "mean_difference"},
        "claims.rank.carrier": {"best_of": ["c", "means"]},
        "claims.rank.beta": {"best_of": [1, 2]},
        "claims.rank.rank": {"smallest_of": [1, 2]},
        "claims.holds.carrier": {"from": "rank"},
    }
    verdict = planted(tmp_path, changes).pilot()
    page = page_of(tmp_path, verdict.report)
    assert "could not be drawn" not in page and "Every candidate of the scan" in page
    lock = json.loads(html.unescape(re.search(r'<details class="lock">.*?<pre>(.*?)</pre>', page, re.S)[1]))
    assert f"sha256:{hashlib.sha256(rfc8785.dumps(lock)).hexdigest()}" == verdict.digest and verdict.digest in page
    # The last candidate was judged without controls: one cell and one row of medians for each checkpoint.
    assert [len(rows) for rows in queried(tmp_path, "toy.json", page)[-2:]] == [2, 2]
    names = dyneff.render("toy.json", figures="figures", workspace=tmp_path).figures.names
    assert {"rank-effect", "rank-scan", "rank-methods", "rank-naturalness"} <= set(names)
    monkeypatch.chdir(tmp_path)
    assert [run(command) for command in printed(page, "pilot")] == [0]


@pytest.mark.parametrize("name", ["spring", "amended"])
def test_results_of_the_first_release_have_their_figures_and_their_sql(tmp_path, name):
    shutil.unpack_archive(ROOT / f"tests/released/0.1.0/{name}.zip", tmp_path)
    rendered = dyneff.render(name, figures="figures", workspace=tmp_path)
    page = page_of(tmp_path, rendered.report)
    assert rendered.figures.names and not rendered.figures.left_out and "could not be drawn" not in page
    found = queried(tmp_path, name, page)
    assert found and all(found)


def test_figures_are_written_as_svg_csv_and_pdf(model, capsys):
    code, result = model.cli(capsys, "report", "toy", "--figures", "paper/figures")
    names, folder = result["figures"]["names"], model.folder / "paper/figures"
    assert (code, result["figures"]["left_out"]) == (0, {}) and {"rank-ranks", "holds-coverage"} <= set(names)
    assert {path.name for path in folder.iterdir()} == {f"{n}.{s}" for n in names for s in ("svg", "csv", "pdf")}
    document = (folder / "holds-coverage.pdf").read_bytes()
    assert document.startswith(b"%PDF") and b"/FontFile" in document


def test_without_the_extra_the_other_files_are_written_and_it_is_named(table, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert "the extra [pdf]" in str(dyneff.render("toy", figures=tmp_path, workspace=table.folder))
    assert {path.suffix for path in tmp_path.iterdir()} == {".csv", ".svg"}


def test_figures_need_a_folder_and_a_verdict(table, tmp_path):
    with pytest.raises(dyneff.InputError, match="is a file"):
        dyneff.render("toy", figures="scores.csv", workspace=table.folder)
    with pytest.raises(dyneff.InputError, match="no verdict yet"):
        dyneff.render("toy", figures="figures", workspace=tabled(tmp_path).register().folder)


def test_a_figure_that_fails_is_left_out_and_the_verdict_stands(model, tmp_path, monkeypatch):
    space = model.copy(tmp_path / "copy")
    assert "could not be drawn" not in page_of(space.folder)
    monkeypatch.setattr(errors, "thinned", lambda points: 1 / 0)
    assert space.verify().exit_code == 0
    assert page_of(space.folder).count("<code>errors</code> could not be drawn") == 2
    written = dyneff.render("toy", figures="figures", workspace=space.folder).figures
    assert set(written.left_out) == {"holds-errors", "rank-errors"} and "holds-coverage" in written.names


def test_the_latex_compiles_and_fits_the_page(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("no pdflatex on PATH: install Debian's package `texlive-latex-base`")
    claim = {"panel": "p", "route": "patched"}
    space = tabled(tmp_path, {"claims": {r"a_b&5%#$^~{\x}": claim, "[β→≤±é]": claim, "中😀": claim}}).register()
    space.judge([0.1, 0.1, 0.9, 0.9, 0.9])
    text = dyneff.render("toy", format="latex", workspace=tmp_path).text
    (tmp_path / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
