"""Every edit is caught, and damage at random gives a clear refusal or the right answer."""

import json
import random
import shutil

import duckdb
import pytest
from audit_support import (
    closed,
    entry_files,
    finished,
    forge,
    leaves,
    members,
    only,
    opened,
    put,
    refusal,
    rehash,
    with_weights,
    write_zip,
)

import dyneff
from dyneff.core.record import digest
from dyneff.registry.events import Ended
from dyneff.registry.study import Study
from dyneff.store.jobs import JobStore
from dyneff.store.parquet import Reader, write_tables

KINDS = ["registered", "proved", "started", "drew", "exposed", "ended"]
ODD = [None, True, False, 0, -1, 2, 10**9, 0.5, "", "..", "a", "é\x1b", [], {}, ["x"], "sha256:" + "0" * 64]
ODD += [
    "pilot",
    "repeat",
    "completion",
    "broken",
    "timestamp",
    "not_supported",
    "2020-13-41T25:00:00.000000Z",
]


@pytest.fixture
def workspace(tmp_path):
    return finished(tmp_path)


def other(value):
    if isinstance(value, bool):
        return not value
    return value + 1 if isinstance(value, int | float) else f"{value}x"


@pytest.mark.parametrize("kind", [*KINDS, "lock"])
def test_an_edit_to_any_value_of_an_entry_or_the_lock(workspace, kind):
    path = entry_files(workspace).get(kind, workspace / "registry/t/v1.lock.json")
    text = path.read_text()
    for leaf in leaves(json.loads(text)):
        put(value := json.loads(text), leaf, other)
        path.write_text(json.dumps(value))
        assert f"{path.name} was edited" in refusal("t", workspace), leaf


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_the_removal_of_an_entry_that_a_later_one_names(workspace, kind):
    folder = opened(workspace)
    for place in (workspace, folder):
        (path := entry_files(place)[kind]).unlink()
    assert f"{path.name} was removed" in refusal("t", workspace)
    assert refusal(closed(folder), workspace).endswith("names it")


def test_the_removal_of_the_last_entry_takes_the_verdict_with_it(workspace):
    folder = opened(workspace)
    for place in (workspace, folder):
        entry_files(place)["ended"].unlink()
    result = dyneff.audit("t", workspace=workspace)
    assert result.outcome is None
    assert "does not say that it was finished" in result.warnings[0]
    assert "scores.parquet" in refusal(closed(folder), workspace)


def test_a_second_end_takes_no_result_back(workspace):
    study = Study(workspace, "t")
    attempt = only(workspace, "runs/t/v1-*").name
    study.ledger.append(Ended(attempt=attempt, status="interrupted"))  # Ctrl-C just after the end
    assert dyneff.status("t", workspace=workspace).studies[0].state.startswith("supported")
    study.ledger.append(Ended(attempt=attempt, status="broken"))
    assert "follows its end" in refusal("t", workspace)
    assert dyneff.status("t", workspace=workspace).exit_code == 3


@pytest.mark.parametrize(
    ("kind", "changes", "expected"),
    [
        pytest.param("ended", {"outcome": "not_supported"}, "does not give the outcomes", id="outcome"),
        pytest.param("ended", {"complete": False}, "does not give the outcomes", id="completeness"),
        pytest.param("ended", {"claims": {}}, "does not record the scores and claims", id="claims"),
        pytest.param("ended", {"rows": "sha256:" + "0" * 64}, "rows do not give the digest", id="rows"),
        pytest.param("started", {"digest": "sha256:" + "0" * 64}, "had not been frozen", id="other-rules"),
        pytest.param("started", {"purpose": "repeat"}, "before any binding attempt", id="binding-disowned"),
        pytest.param("proved", {"version": 2}, "had not been frozen", id="proof-of-nothing"),
    ],
)
def test_an_entry_that_was_hashed_again(workspace, kind, changes, expected):
    forge(workspace, kind, **changes)
    assert expected in refusal("t", workspace)


@pytest.mark.parametrize("which", [pytest.param(0, id="pinned"), pytest.param(1, id="trained")])
def test_an_edit_to_a_weight_file(tmp_path, which):
    path = with_weights(tmp_path)[which]
    path.write_bytes(path.read_bytes() + b"\0")
    assert path.name in refusal("m", tmp_path)


def test_an_edit_to_the_protocol_or_to_bundled_code(workspace):
    (workspace / "t.json").write_text((workspace / "t.json").read_text().replace("0.8", "0.5"))
    assert "coverage: 0.8 → 0.5" in refusal("t", workspace)
    folder = opened(workspace)
    only(folder, "registry/t/files/*/code.py").write_text("pass")
    assert "code.py was edited" in refusal(closed(folder), workspace)


def test_an_edit_to_a_finished_job(workspace):
    JobStore(only(workspace, "runs/t/v1-*"), []).save("key", {})
    only(workspace, "runs/t/*/jobs/*.npz").write_bytes(b"edited")
    assert ".npz was edited" in refusal("t", workspace)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        pytest.param("UPDATE scores SET error = error + 1e-15 WHERE rowid = 0", "rows do not", id="last-bits"),
        pytest.param("DELETE FROM scores WHERE rowid = 5", "rows do not", id="row-removed"),
        pytest.param("INSERT INTO scores FROM scores LIMIT 1", "rows do not", id="row-repeated"),
        pytest.param("UPDATE scores SET unit = NULL", "holds NULL", id="null"),
        pytest.param("UPDATE claims SET outcome = 'not_supported'", "table claims", id="claim"),
        pytest.param("UPDATE cells SET passing = 2", "table cells", id="cell"),
        pytest.param("DROP TABLE controls", "table controls", id="controls-dropped"),
        pytest.param("CREATE TABLE pairings AS SELECT 1 AS wins", "table pairings", id="pairings-invented"),
    ],
)
def test_an_edit_to_the_database(workspace, sql, expected):
    with duckdb.connect(only(workspace, "runs/t/*/results.duckdb")) as connection:
        connection.execute(sql)
    assert expected in refusal("t", workspace)


def test_an_edit_to_any_score_row_of_a_bundle(workspace):
    path = only(folder := opened(workspace), "runs/t/*/scores.parquet")
    scores = Reader().read(path)
    for row in range(6):
        errors = scores["error"].copy()
        errors[row] += 1e-12
        write_tables(path.parent, {"scores": scores | {"error": errors}})
        assert "rows do not give the digest" in refusal(closed(folder), workspace)


def damaged(content, rng):
    at = rng.randrange(len(content))
    cut = rng.choice([0, 1, 1, 1, 4, len(content)])
    return content[:at] + rng.randbytes(rng.choice([0, 1, 1, 1, 4])) + content[at + cut :]


def answer(target, workspace):
    """None for a refusal. Anything else that is raised fails the test."""
    try:
        result = dyneff.audit(target, workspace=workspace)
    except dyneff.RefusedError as error:
        assert "do not fit together" not in str(error) or len(error.problems) > 2, "the cause is not named"
        return None
    return result.digest, result.outcome, result.standing, result.claims


def test_fuzz_the_bytes_of_the_ledger(workspace):
    rng, right, paths = random.Random(1), answer("t", workspace), list(entry_files(workspace).values())
    for _ in range(80):
        content = (path := rng.choice(paths)).read_bytes()
        path.write_bytes(damaged(content, rng))
        assert answer("t", workspace) in (None, right)
        path.write_bytes(content)


def test_fuzz_the_bytes_of_a_bundle_and_of_its_files(workspace):
    rng, right = random.Random(2), answer("t.zip", workspace)
    content, files = (workspace / "t.zip").read_bytes(), members(workspace / "t.zip")
    for _ in range(40):
        # Half of the damage goes to the list of files, which no checksum covers.
        split = rng.choice([0, content.index(b"PK\x01\x02")])
        (workspace / "x.zip").write_bytes(content[:split] + damaged(content[split:], rng))
        assert answer("x.zip", workspace) in (None, right)
    for name in [*files, *[list(files)[-1]] * 10]:
        write_zip(workspace / "x.zip", files | {name: damaged(files[name], rng)})
        assert answer("x.zip", workspace) in (None, right)


@pytest.mark.parametrize("part", ["ledger", "lock"])
def test_fuzz_records_that_were_hashed_again(workspace, part):
    """A forger can rewrite history, but cannot make these scores give another verdict under these rules."""
    rng, right = random.Random(3), answer("t", workspace)
    for _ in range(25):
        folder, kind = opened(workspace), rng.choice(KINDS)
        lock = json.loads((path := folder / "registry/t/v1.lock.json").read_text())
        if part == "lock":
            put(lock, rng.choice(list(leaves(lock))), lambda _: rng.choice(ODD))
            path.write_text(json.dumps(lock))

        def change(entry, kind=kind, frozen=digest(lock)):  # noqa: B008
            if "digest" in entry["event"]:
                entry["event"]["digest"] = frozen
            if part == "ledger" and entry["event"]["kind"] == kind:
                put(entry, rng.choice(list(leaves(entry))), lambda _: rng.choice(ODD))

        rehash(folder, change)
        found = answer(closed(folder), workspace)
        assert found is None or found[1:] == right[1:]
        shutil.rmtree(folder)
