"""Crashes, interruptions, rivals, bad disks and git."""

import errno
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from own_study import write_study
from workspaces import ROOT, TRAINED, Workspace, commit, git, planted, tabled, texts

import dyneff
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.study import Study
from dyneff.store.jobs import unpack

GOOD, BAD = [0.1] * 5, [0.9] * 5
# A run of the trained study renames 30 files, and a table study's register and verify 3 and 7.
MODEL_POINTS = sorted(random.Random(0).sample(range(1, 58), 9))


def killed_at(space, point, *arguments):
    process = space.spawn(*arguments, launcher=(str(ROOT / "tests/toys/mortal.py"), str(point)))
    process.communicate()  # returns only when no worker holds the pipes any more
    assert process.returncode == -signal.SIGKILL


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def finished(space):
    return [each for each in space.events("ended") if each["status"] == "finished"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A registered study, and the end of an unbroken run of it."""
    space = planted(tmp_path_factory.mktemp("unbroken") / "registered", TRAINED).register()
    run = space.copy(space.folder.parent / "run")
    run.verify()
    return space, finished(run)[0]


@pytest.mark.parametrize("point", MODEL_POINTS)
def test_a_killed_run_resumes(unbroken, tmp_path, point):
    space, whole = unbroken[0].copy(tmp_path / "w"), unbroken[1]
    killed_at(space, point, "verify", "toy", "--jobs", "1")
    ended = bool(finished(space))
    scored = any("scores" in unpack(path.read_bytes()) for path in space.folder.glob("runs/toy/*/jobs/*.npz"))
    assert bool(deciding_attempt(attempts_in(Study(space.folder, "toy").ledger), 1)) == ended
    verdict = space.verify()
    assert (verdict.exit_code, finished(space)[0]["rows"]) == (0, whole["rows"])
    assert len(space.events("trained")) == 2
    if scored and not ended:
        assert verdict.rollouts < whole["rollouts"]


@pytest.mark.parametrize("point", range(6))
def test_a_killed_register_can_be_run_again(tmp_path, point):
    space = tabled(tmp_path)
    killed_at(space, point, "register", space.file)
    assert space.register().judge(GOOD).outcome == "supported"
    assert len(space.events("registered")) == 1


@pytest.mark.parametrize("point", sorted(random.Random(0).sample(range(14), 8)))
def test_a_killed_import_can_be_run_again(tmp_path, point):
    whole = tabled(tmp_path / "whole").register()
    space = whole.copy(tmp_path / "w")
    whole.judge(GOOD)
    killed_at(space, point, "verify", "toy", "--scores", str(whole.folder / "scores.csv"))
    assert space.judge(GOOD).outcome == "supported"
    assert finished(space)[0]["rows"] == finished(whole)[0]["rows"]


@pytest.mark.parametrize(
    ("order", "error", "message"),
    [
        pytest.param("raise", dyneff.RunError, "as ordered", id="exception"),
        pytest.param("die", dyneff.RunError, "worker process died.*lack of memory", id="dead-worker"),
        pytest.param("edit", dyneff.RefusedError, "file planted.py", id="file-changed-during-the-run"),
    ],
)
def test_a_broken_run_gives_no_verdict_and_is_listed(unbroken, tmp_path, order, error, message):
    space = unbroken[0].copy(tmp_path / "w")
    (space.folder / f"{order}.order").touch()
    with pytest.raises(error, match=message):
        space.verify()
    assert not (space.folder / "reports/toy.html").exists()
    assert "someone" not in space.events("ended")[0]["error"]
    shutil.copy(ROOT / "tests/toys/planted.py", space.folder)
    assert "1 broke" in texts(space.verify(), "attempts")
    assert finished(space)[0]["rows"] == unbroken[1]["rows"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        pytest.param("import os; os._exit(0)", "exited with code 0: look for `os._exit`", id="exit"),
        pytest.param("import ctypes; ctypes.string_at(0)", "crashed in compiled code, with SIGSEGV", id="crash"),
    ],
)
def test_the_cause_of_a_workers_death_is_named(tmp_path, code, cause):
    with pytest.raises(dyneff.RunError, match=cause) as caught:
        dyneff.check("own.json", workspace=write_study(tmp_path, code), compute=dyneff.Compute(jobs=1))
    assert "memory" not in str(caught.value)


STUCK = """
import ctypes, pathlib, signal
signal.signal(signal.SIGTERM, lambda *_: None)
pathlib.Path("stuck").touch()
while True:
    ctypes.PyDLL(None).sleep(600)  # which keeps the interpreter's lock
"""


@pytest.mark.parametrize(
    ("send", "number"),
    [pytest.param(os.kill, signal.SIGKILL, id="coordinator"), pytest.param(os.killpg, signal.SIGTERM, id="group")],
)
def test_a_worker_stuck_in_c_ends_with_its_coordinator(tmp_path, send, number):
    command = [sys.executable, "-m", "dyneff", "-C", write_study(tmp_path, STUCK), "check", "own.json", "--jobs", "1"]
    with subprocess.Popen(command, start_new_session=True) as coordinator:
        wait_for((tmp_path / "stuck").exists)
        workers = psutil.Process(coordinator.pid).children(recursive=True)
        send(coordinator.pid, number)
    wait_for(lambda: all(map(gone, workers)))


def test_an_edited_job_file_is_refused(unbroken, tmp_path):
    space = unbroken[0].copy(tmp_path / "w")
    (space.folder / "raise.order").touch()
    with pytest.raises(dyneff.RunError):
        space.verify()
    job = next(space.folder.glob("runs/toy/*/jobs/*.npz"))
    job.write_bytes(job.read_bytes() + b"\0")
    with pytest.raises(dyneff.RefusedError, match="was edited"):
        space.verify()


def test_query_and_a_rival_during_a_run_then_ctrl_c(unbroken, tmp_path):
    space = unbroken[0].copy(tmp_path / "w")
    space.verify()
    (space.folder / "hang.order").touch()
    first = space.spawn("verify", "toy", "--jobs", "1", start_new_session=True)
    wait_for((space.folder / "hanging").exists)
    workers = psutil.Process(first.pid).children(recursive=True)
    assert space.query("SELECT outcome FROM claims WHERE claim = 'holds'") == [("supported",)]
    second = space.spawn("verify", "toy", "--jobs", "1")
    assert "Waiting for another" in second.stderr.readline()
    os.killpg(first.pid, signal.SIGINT)
    _, errors = first.communicate()
    assert (first.returncode, "Interrupted" in errors, "Traceback" in errors) == (1, True, False)
    wait_for(lambda: all(map(gone, workers)))
    assert "1 interrupted" in second.communicate()[0]
    assert second.returncode == 0


def test_a_full_disk_loses_nothing(tmp_path):
    space = tabled(tmp_path / "w").register()
    space.copy(tmp_path / "other").judge(GOOD)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    process = space.spawn("verify", "toy", "--scores", "../other/scores.csv", preexec_fn=limit)
    _, errors = process.communicate()
    assert (process.returncode, "too large" in errors, "Traceback" in errors) == (1, True, False)
    assert not finished(space)
    assert space.judge(GOOD).outcome == "supported"


def test_a_read_only_folder(tmp_path, monkeypatch):
    """Simulated, because permissions do not stop root."""

    def refuse(path, *_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    space = tabled(tmp_path).register()
    space.judge(GOOD)
    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(dyneff.RunError, match="Read-only file system"):
        space.judge(GOOD)
    assert space.query("SELECT count(*) FROM scores") == [(5,)]
    with pytest.raises(dyneff.RefusedError, match="coverage"):
        space.change({"coverage": 0.5}).judge(GOOD)


def test_a_clone_with_crlf_verifies(unbroken, tmp_path):
    space = unbroken[0].copy(tmp_path / "w")
    git(space.folder, "init")
    commit(space.folder)
    git(tmp_path, "clone", "-c", "core.autocrlf=true", "w", "moved here")
    assert b"\r\n" in (tmp_path / "moved here/planted.py").read_bytes()
    assert dyneff.verify("toy", workspace=tmp_path / "moved here").exit_code == 0


@pytest.mark.parametrize(("here", "there"), [(GOOD, BAD), (BAD, GOOD)])
def test_of_two_merged_binding_attempts_the_worse_stands(tmp_path, here, there):
    space = tabled(tmp_path / "laptop").register()
    git(space.folder, "init")
    commit(space.folder)
    git(tmp_path, "clone", "laptop", "cluster")
    for each, errors in ((space, here), (Workspace(tmp_path / "cluster", space.protocol), there)):
        each.judge(errors)
        commit(each.folder)
    git(space.folder, "pull", "--no-rebase", "--no-edit", "../cluster")
    verdict = space.judge(GOOD)
    assert verdict.exit_code == 10
    assert "2 binding attempts" in texts(verdict, "attempts")
