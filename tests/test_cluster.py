"""`--scheduler`, on a real Dask scheduler on loopback."""

import json
import os
import subprocess
import sys

import pytest
from own_study import write_study
from workspaces import TRAINED, planted

import dyneff
from dyneff.engine import context

distributed = pytest.importorskip("distributed")
LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def test_cluster_equals_local_survives_a_killed_worker_and_refuses_strangers(tmp_path, monkeypatch):
    local = planted(tmp_path / "local", TRAINED).register()
    space, stale = local.copy(tmp_path / "cluster"), local.copy(tmp_path / "stale")
    local.verify()
    with distributed.LocalCluster(n_workers=2, **LOOPBACK) as cluster, distributed.Client(cluster) as client:
        compute = dyneff.Compute(scheduler=cluster.scheduler_address)
        (space.folder / "die.order").touch()
        assert space.verify(compute=compute).exit_code == 0
        assert not (space.folder / "die.order").exists()
        assert [each["rows"] for each in space.events("ended")] == [local.events("ended")[0]["rows"]]

        with monkeypatch.context() as patch:
            patch.setattr(context, "engine_digest", lambda: "sha256:another")
            with pytest.raises(dyneff.RefusedError, match="different dyneff"):
                space.verify(compute=compute)

        (stale.folder / "planted.py").write_text("raise SystemExit")
        client.wait_for_workers(2)
        client.run(lambda folder: __import__("os").environ.update(DYNEFF_WORKSPACE=folder), str(stale.folder))
        with pytest.raises(dyneff.RefusedError, match=r"planted\.py is not the pinned file"):
            space.verify(compute=compute)


def test_a_worker_that_started_with_many_threads_runs_jobs_on_one(tmp_path):
    code = """
        from threadpoolctl import threadpool_info
        assert {each["num_threads"] for each in threadpool_info()} == {1}, threadpool_info()
    """
    many = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "2")
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        address, options = cluster.scheduler_address, ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        worker = subprocess.Popen([sys.executable, "-m", "dask", "worker", address, *options], env=many)
        try:
            compute = dyneff.Compute(scheduler=address)
            assert dyneff.check("own.json", workspace=write_study(tmp_path, code), compute=compute).problems == ()
        finally:
            worker.kill()
            worker.wait()


def test_a_scheduler_with_no_workers_and_then_a_lost_one_are_named(tmp_path):
    space = planted(tmp_path).register()
    options = ["--host", "127.0.0.1", "--port", "0", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", "scheduler", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scheduler:
        try:
            address = next(line for line in scheduler.stderr if "Scheduler at:" in line).split()[-1]
            process = space.spawn("verify", "toy", "--scheduler", address, "--json")
            assert "has no workers" in process.stderr.readline()
        finally:
            scheduler.kill()
    printed, errors = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in errors) == (1, False), errors
    assert "scheduler was lost" in json.loads(printed)["problems"][0]
    assert "scheduler was lost" in space.events("ended")[0]["error"]
    assert space.verify().exit_code == 0
