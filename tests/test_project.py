"""The repository itself: generated files, docs, registrations and the wheel."""

import json
import os
import re
import subprocess
import sys
import zipfile

import generated
import jsonschema
import pytest
from typer.main import get_command
from workspaces import ROOT, tabled

import dyneff
from dyneff.cli.commands import app
from dyneff.routes import ROUTES

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")])


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_schemas_and_the_protocol_reference_are_current():
    """The reference cannot be generated while a field has no description."""
    assert [name for name, text in generated.files().items() if read(name) != text] == [], "run `make generated`"


def test_what_is_written_meets_the_published_schemas(tmp_path):
    space = tabled(tmp_path).register()
    written = {
        "protocol": [space.protocol],
        "verdict": [space.judge([0.1] * 5).plain()],
        "lock": [json.loads((tmp_path / "registry/toy/v1.lock.json").read_text())],
        "ledger-entry": [json.loads(path.read_text()) for path in tmp_path.glob("registry/toy/ledger/*")],
    }
    for name, values in written.items():
        validator = jsonschema.Draft202012Validator(json.loads(read(f"schemas/{name}.schema.json")))
        assert all(map(validator.is_valid, values))
        assert not validator.is_valid(values[0] | {"surplus": 1})


def test_every_command_option_and_route_is_documented():
    commands, page = get_command(app).commands, read("docs/commands.md")
    options = {max(each.opts, key=len) for command in commands.values() for each in command.params}
    wanted = [f"`{name}" for name in commands] + [name for name in options if name.startswith("-")]
    assert [name for name in wanted if name not in page] == []
    assert [name for name in ROUTES if f"`{name}`" not in read("docs/rules.md")] == []


def test_links_in_the_docs_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_public_names_resolve():
    assert [name for name in dyneff.__all__ if getattr(dyneff, name).__name__ != name] == ["Array"]


@pytest.mark.parametrize(
    ("workspace", "name"),
    [
        (".", "paper"),
        (".", "effects"),
        (".", "compact"),
        (".", "beyond"),
        (".", "beyond-lstm"),
        ("examples/pendulum", "pendulum"),
    ],
)
def test_bundled_studies_are_as_registered_and_reported(workspace, name):
    (study,) = dyneff.status(name, workspace=ROOT / workspace).studies
    assert study.drift == ()
    assert "registered," not in study.state
    assert study.digest in read(f"{workspace}/reports/{name}.html")


def test_the_wheel_holds_all_that_an_install_needs(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert len(list(tmp_path.glob("site/dyneff/studies/paper/weights/*/*.safetensors"))) == 6
    assert (tmp_path / "site/dyneff/py.typed").exists()
    script = (
        "import dyneff; dyneff.init('t', 'table'); dyneff.register('t.yaml');"
        "print(dyneff.verify('t', scores='example-scores.csv').outcome, dyneff.__file__)"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == ["supported", str(tmp_path / "site/dyneff/__init__.py")]
