"""The code and the protocols in the manual, run on the tutorial's spring."""

import re
import shutil
import subprocess
import sys

import pytest
from manual_support import blocks, never_printed
from ruamel.yaml import YAML
from workspaces import ROOT, Workspace

import dyneff
from dyneff.cli import run


def keys_in(page):
    return {key: value for block in blocks(page, "yaml") for key, value in YAML(typ="safe").load(block).items()}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    dyneff.init("spring", "own-model", workspace=folder)
    subprocess.run([sys.executable, "train.py"], cwd=folder, check=True)
    return folder


@pytest.fixture
def spring(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return Workspace(tmp_path, YAML(typ="safe").load(tmp_path / "spring.yaml"))


def test_the_readmes_study_prints_what_it_shows(spring, capsys):
    (protocol,), (session,) = blocks("README.md", "yaml"), blocks("README.md", "console")
    (spring.folder / "spring.yaml").write_text(protocol, "utf-8")
    commands = re.findall(r"(?m)^\$ dyneff (.*)", session)
    assert [run([*command.split(), "-C", str(spring.folder)]) for command in commands] == [0, 0]
    shown = [line for line in session.splitlines() if not line.startswith("$")]
    assert never_printed(shown, capsys.readouterr().out.splitlines()) == []


def test_the_method_and_the_selection_run_as_written(spring):
    (code,) = blocks("docs/methods.md", "python")
    (spring.folder / "methods.py").write_text(code, "utf-8")
    verdict = spring.change(keys_in("docs/methods.md")).register().verify()
    assert (verdict.outcome, verdict.claims["confirm"].chosen.beta) == ("supported", 1)
    ((recovery,),) = spring.query(
        "SELECT median(recovery) FROM scores WHERE carrier = 'mine' AND route = 'addressable' AND beta = 1"
    )
    assert recovery > 0.8


def test_the_metrics_run_as_written(spring):
    (code,) = blocks("docs/rules.md", "python")
    with (spring.folder / "adapter.py").open("a", encoding="utf-8") as adapter:
        adapter.write(code)
    spring.change(keys_in("docs/rules.md") | {"metrics.worst": {"use": "adapter:worst", "step": 8}})
    assert spring.change({"thresholds.all.worst": 0.5}).pilot().outcome == "supported"


def test_the_recurrent_cell_and_its_sites_pass_the_self_tests(spring):
    script = "torch.manual_seed(0); torch.save(LSTM().state_dict(), 'lstm.pt')"
    (spring.folder / "cell.py").write_text(blocks("docs/adapters.md", "python")[0], "utf-8")
    subprocess.run([sys.executable, "-c", f"from cell import *; {script}"], cwd=spring.folder, check=True)
    sites = keys_in("docs/adapters.md")["sites"]
    changes = {
        "files": ["adapter.py", "cell.py"],
        "panels.gru": {"model": "cell:LSTM", "checkpoints": {"a": "lstm.pt"}, "require": 1},
        "sites": sites,
        "claims.rank.site": {"best_of": list(sites)},
        "claims.confirm.site": {"from": "rank"},
    }
    # It is not trained, so it registers and then loses.
    assert spring.change(changes).register().verify().claims["rank"].outcome == "not_supported"


def test_links_to_headings_lead_somewhere():
    def headings(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")]
    lost = [
        (page.name, file, heading)
        for page in pages
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text("utf-8"))
        if heading not in headings(page.parent / file if file else page)
    ]
    assert lost == []
