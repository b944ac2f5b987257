"""What an audit says of an honest study, and what it never does."""

import json
import shutil
import subprocess
import sys

import pytest
from audit_support import draft, finished, forge, only, refusal, run_study, snapshot, with_weights

import dyneff
from dyneff.cli import run

OTHER = "sha256:" + "0" * 64
both = pytest.mark.parametrize("target", [pytest.param("t", id="workspace"), pytest.param("t.zip", id="bundle")])


@pytest.fixture
def workspace(tmp_path):
    return finished(tmp_path)


@both
def test_an_honest_study_passes_and_nothing_is_written(workspace, target):
    before = snapshot(workspace)
    result = dyneff.audit(target, workspace=workspace)
    assert (result.outcome, result.standing, result.warnings) == ("supported", "self_reported", ())
    assert result.claims["patch"].passing == 1
    assert "a fresh judgement" in str(result)
    assert any("https://example.org/digest" in each and "author's word" in each for each in result.not_checked)
    assert snapshot(workspace) == before


def test_the_command_prints_json_and_exits_3_on_a_fault(workspace, capsys):
    assert run(["audit", "t.json", "-C", str(workspace), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["outcome"] == "supported"
    assert run(["audit", "t.zip", "-C", str(workspace), "--json", "--expect", OTHER]) == 3
    assert "No version has the expected digest" in json.loads(capsys.readouterr().out)["problems"][1]


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        pytest.param(["t", "--expect", "sha256:abc"], 2, "whole digest", id="short-digest"),
        pytest.param(["t", "--expect", ""], 2, "whole digest", id="empty-digest"),
        pytest.param(["t", "--root", "none.pem"], 2, "no such file", id="absent-root"),
        pytest.param(["t", "--root", "code.py"], 2, "no certificate", id="root-not-pem"),
        pytest.param(["none.zip"], 2, "no such file", id="absent-bundle"),
        pytest.param(["none"], 3, "no study", id="unknown-study"),
    ],
)
def test_bad_arguments(workspace, capsys, arguments, code, text):
    assert run(["audit", *arguments, "-C", str(workspace)]) == code
    assert text in capsys.readouterr().err


def test_expect_says_when_only_an_earlier_version_matches(workspace):
    first = dyneff.audit("t", workspace=workspace).digest
    second = dyneff.amend(draft(workspace, coverage=0.5), reason="Looser.", workspace=workspace).digest
    assert dyneff.audit("t", workspace=workspace).outcome is None
    dyneff.verify("t", scores="scores.csv", workspace=workspace)
    dyneff.export("t", "t.zip", workspace=workspace)
    old = dyneff.audit("t.zip", expect=first, workspace=workspace)
    new = dyneff.audit("t.zip", expect=second.removeprefix("sha256:").upper(), workspace=workspace)
    assert (old.expected_version, old.version, old.standing) == (1, 2, "post_hoc")
    assert "only the earlier version 1" in old.warnings[0]
    assert (new.expected_version, new.warnings) == (2, ())


def test_a_fresh_clone_lists_what_is_absent(workspace):
    shutil.rmtree(workspace / "runs")
    (workspace / "code.py").unlink()
    (workspace / "t.json").unlink()
    result = dyneff.audit("t", workspace=workspace)
    assert "not judged again" in result.warnings[0]
    for absent in ("Scores that are absent", "Pinned files that are absent: code.py", "The protocol file"):
        assert any(absent in each for each in result.not_checked)
    assert not any("fresh judgement" in each for each in result.checked)


def test_weights_are_checked_where_present(tmp_path):
    weights = with_weights(tmp_path)
    said = "\n".join(dyneff.audit("m", workspace=tmp_path).checked)
    assert "2 pinned files" in said and "weights of 1 training" in said
    assert dyneff.export("m", "m.zip", workspace=tmp_path).left_out == ("a.pt",)
    for path in weights:
        path.unlink()
    for target in ("m", "m.zip"):
        said = "\n".join(dyneff.audit(target, workspace=tmp_path).not_checked)
        assert "a.pt" in said and "checkpoint 7" in said


def test_a_run_folder_that_the_ledger_does_not_know(workspace):
    (workspace / "runs/t/v1-stray").mkdir()
    said = refusal("t", workspace)
    assert "runs/t/v1-stray is a run folder that the ledger does not know" in said
    assert "checkout is older" in said


def test_all_that_is_wrong_is_named_at_once(workspace):
    (workspace / "code.py").write_text("edited")
    only(workspace, "registry/t/files/*/code.py").write_text("edited")
    only(workspace, "runs/t/*/results.duckdb").write_text("edited")
    said = refusal("t", workspace, expect=OTHER)
    for text in (
        "file code.py: sha256",
        "code.py was edited",
        "results.duckdb is damaged",
        "expected digest",
    ):
        assert text in said


def test_a_damaged_neighbour_leaves_the_standing_unknown(workspace):
    run_study(workspace, "u")
    (workspace / "registry/u/v1.lock.json").write_text("{}")
    assert "that of u fails its checks" in refusal("t", workspace)


def test_the_audit_gives_its_own_reasons_and_not_the_ledgers(workspace):
    right = dyneff.audit("t", workspace=workspace).claims
    forge(workspace, "ended", claims={"patch": right["patch"].plain() | {"reason": "other words"}})
    assert dyneff.audit("t", workspace=workspace).claims == right


WATCHED = """
import sys
import dyneff

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        raise SystemExit(f"network: {event}")

sys.addaudithook(watch)
sys.modules.update(dict.fromkeys(["torch", "safetensors", "loky", "rfc3161_client", "cryptography"]))
dyneff.register("u.json", published="https://example.org/digest")
dyneff.verify("u", scores="scores.csv")
for name in ("u", "m"):
    dyneff.export(name, "out.zip")
    dyneff.audit(name), dyneff.audit("out.zip")
assert not any(name.startswith(("dyneff.engine.pool", "dyneff.adapters")) for name in sys.modules)
"""


def test_no_torch_no_code_of_the_study_and_no_network(tmp_path):
    draft(tmp_path, "u")
    with_weights(tmp_path)
    done = subprocess.run([sys.executable, "-P", "-c", WATCHED], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
