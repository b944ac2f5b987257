"""Stored results come back whole, whatever their columns are called and whoever has the file open."""

import subprocess
import sys

import duckdb
import pytest
from workspaces import planted, tabled

import dyneff

GOOD = [0.1] * 5
FEATURES = """

class Featured(Drift):
    def features(self, branches):
        count = len(branches.factual)
        return {name: np.full(count, float(place)) for place, name in enumerate(%r)}
"""


def featured(folder, names):
    space = planted(folder, {"world.use": "planted:Featured"})
    with (folder / "planted.py").open("a") as file:
        file.write(FEATURES % names)
    return space.register()


def audited(space):
    dyneff.export("toy", "toy.zip", workspace=space.folder)
    return [dyneff.audit(each, workspace=space.folder).outcome for each in ("toy", "toy.zip")]


def test_features_that_differ_only_in_case(tmp_path):
    space = featured(tmp_path, ["V", "v", "v_1"])
    assert space.verify().outcome == "supported"
    assert space.query("SELECT DISTINCT V, v_2, v_1 FROM units") == [(0, 1, 2)]
    assert space.query("FROM renamed") == [("units", "v", "v_2")]
    assert audited(space) == ["supported"] * 2


def test_such_features_as_version_0_1_0_stored_them(tmp_path):
    space = featured(tmp_path, ["V", "v", "X", "x_1"])
    path = tmp_path / space.verify().database
    with duckdb.connect(path) as connection:
        connection.execute("DROP TABLE renamed")
    assert space.query("SELECT DISTINCT V, v_1 FROM units") == [(0, 1)]
    assert audited(space) == ["supported"] * 2
    with duckdb.connect(path) as connection:
        connection.execute("UPDATE units SET v_1 = 0")
    with pytest.raises(dyneff.RefusedError, match="was edited"):
        dyneff.render("toy", workspace=tmp_path)


def test_a_long_table(tmp_path):
    count = 130_000
    space = tabled(tmp_path, {"table.units_per_stratum": count}).register()
    assert space.judge([unit / count / 4 for unit in range(count)]).outcome == "supported"
    assert space.query(f"SELECT count(DISTINCT unit) FROM scores WHERE error = unit::INT / {count} / 4") == [(count,)]
    assert audited(space) == ["supported"] * 2


def still_works(space):
    assert space.query("SELECT count(*) FROM scores") == [(5,)]
    assert space.judge(GOOD).outcome == "supported"
    assert audited(space) == ["supported"] * 2


@pytest.mark.parametrize("read_only", [False, True], ids=["read-write", "another-configuration"])
def test_a_database_that_this_process_has_open(tmp_path, read_only):
    space = tabled(tmp_path).register()
    with duckdb.connect(tmp_path / space.judge(GOOD).database, read_only):
        still_works(space)


def test_a_database_that_another_process_has_open(tmp_path):
    space = tabled(tmp_path).register()
    script = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print('open', flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", script, tmp_path / space.judge(GOOD).database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as notebook:
        assert notebook.stdout.readline() == "open\n"
        still_works(space)


def test_an_edit_is_noticed_while_the_database_is_still_open(tmp_path):
    space = tabled(tmp_path).register()
    with duckdb.connect(tmp_path / space.judge(GOOD).database) as connection:
        connection.execute("UPDATE scores SET error = 0.2")
        with pytest.raises(dyneff.RefusedError, match="was edited"):
            dyneff.audit("toy", workspace=tmp_path)


def test_a_query_is_one_select(tmp_path):
    space = tabled(tmp_path).register()
    path = tmp_path / space.judge(GOOD).database
    before = path.read_bytes()
    for sql in (f"COPY scores TO '{path}'", "EXPLAIN ANALYZE DELETE FROM scores", "CREATE TEMP TABLE t AS SELECT 1"):
        with pytest.raises(dyneff.InputError, match="make it a SELECT"):
            space.query(sql)
    assert path.read_bytes() == before
    for sql in ("SHOW TABLES", "DESCRIBE scores", "SUMMARIZE scores", "WITH s AS (FROM scores) FROM s;"):
        assert space.query(sql)
