"""`--scheduler`, on a real Dask scheduler with two worker processes on loopback."""

import pytest
from workspaces import TRAINED, planted

import dyneff
from dyneff.engine import context

distributed = pytest.importorskip("distributed")


def test_cluster_equals_local_survives_a_killed_worker_and_refuses_strangers(tmp_path, monkeypatch):
    local = planted(tmp_path / "local", TRAINED).register()
    space, stale = local.copy(tmp_path / "cluster"), local.copy(tmp_path / "stale")
    local.verify()
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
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
