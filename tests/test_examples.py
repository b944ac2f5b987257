"""The tutorial and the examples, run as their readers would run them."""

import ast
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual_support import blocks, never_printed
from ruamel.yaml import YAML

import dyneff
from dyneff.cli import run

ROOT = Path(__file__).parent.parent
PENDULUM = ROOT / "examples/pendulum"


def lines_in(language):
    return [line for block in blocks("docs/tutorial.md", language) for line in block.splitlines() if line]


def shell(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(command, shell=True, cwd=folder, env=os.environ | {"PATH": path}).returncode


def test_tutorial_gets_from_nothing_to_a_verdict(tmp_path, capsys):
    commands = lines_in("sh")
    for command in commands:
        program, *arguments = shlex.split(command, comments=True)
        # In this process, dyneff's commands share their workers and import torch only once.
        code = run([*arguments, "-C", str(tmp_path)]) if program == "dyneff" else shell(command, tmp_path)
        assert code == int(command.partition("# exits with ")[2] or 0), command
    printed = capsys.readouterr().out.splitlines()
    assert never_printed(lines_in("text"), printed) == []
    suggested = [line.strip() for line in printed[printed.index("Next:") + 1 :][:4]]
    assert [command for command in commands if command in suggested] == suggested
    assert (tmp_path / "reports/spring.html").exists()


@pytest.mark.parametrize(
    ("template", "site", "rank"),
    [pytest.param("transformer", "L0", 2, id="transformer"), pytest.param("recorded", "memory", 1, id="recorded")],
)
def test_template_gets_to_a_verdict_by_the_steps_that_it_suggests(tmp_path, template, site, rank):
    *scripts, check, register, verify = dyneff.init("mine", template, workspace=tmp_path).commands
    for command in scripts:
        if not command.startswith("pip "):
            assert shell(command, tmp_path) == 0, command
    for command in (check, register):
        assert run([*shlex.split(command)[1:], "-C", str(tmp_path)]) == 0, command
    verdict = dyneff.verify(verify.split()[-1], workspace=tmp_path)
    assert (verdict.outcome, verdict.standing) == ("supported", "preregistered")
    assert (verdict.claims["confirm"].chosen.site, verdict.claims["confirm"].selected) == (site, rank)


@pytest.mark.parametrize("folder", [ROOT / "dyneff/studies/own-model", PENDULUM], ids=lambda path: path.name)
def test_adapter_has_under_sixty_lines_of_code(folder):
    assert len(list(filter(None, (folder / "adapter.py").read_text("utf-8").splitlines()))) < 60


@pytest.mark.parametrize(
    ("example", "name", "limit"),
    [
        ("dreamer", "Dreamer", 40),
        ("dreamer", "Reacher", 25),
        ("gpt2", "Counter", 40),
        ("gpt2", "Counting", 25),
        ("latent", "Predictor", 40),
    ],
)
def test_another_projects_model_or_world_takes_few_lines(example, name, limit):
    source = (ROOT / "examples" / example / "adapter.py").read_text("utf-8")
    (node,) = (each for each in ast.parse(source).body if isinstance(each, ast.ClassDef) and each.name == name)
    assert len(list(filter(None, ast.get_source_segment(source, node).splitlines()))) <= limit


@pytest.mark.parametrize("name", ["dreamer", "gpt2", "latent", "pendulum"])
def test_committed_example_is_the_registered_one(name):
    folder = ROOT / "examples" / name
    (study,) = dyneff.status(name, workspace=folder).studies
    # GPT-2's weights are there only once they have been downloaded.
    drift = [each for each in study.drift if "weights/gpt2" not in str(each)]
    assert (study.version, drift, study.problems) == (1, [], ())
    assert study.digest in (folder / f"reports/{name}.html").read_text("utf-8")
    assert f"**{study.state.capitalize()}**" in (folder / "README.md").read_text("utf-8")


def test_pendulum_runs_at_reduced_size(tmp_path):
    for name in ("adapter.py", "train.py"):
        shutil.copy(PENDULUM / name, tmp_path)
    assert shell("python train.py --updates 2 --episodes 16", tmp_path) == 0
    # Two updates teach nothing, so the committed checkpoints make the majority.
    for name in ("b", "c"):
        shutil.copy(PENDULUM / f"weights/{name}.safetensors", tmp_path / "weights")
    protocol = YAML().load(PENDULUM / "pendulum.yaml")
    for split in protocol["splits"].values():
        split["units_per_stratum"] = 64
    protocol["splits"]["confirmation"]["seed"] = 4
    YAML().dump(protocol, tmp_path / "pendulum.yaml")
    dyneff.register("pendulum.yaml", workspace=tmp_path)
    verdict = dyneff.verify("pendulum", workspace=tmp_path)
    assert (verdict.outcome, verdict.claims["confirm"].passing) == ("supported", 2)
