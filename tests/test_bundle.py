"""What `export` writes, and what `audit` makes of a zip that comes from anyone."""

import json
import shutil
import tempfile
import zipfile

import duckdb
import numpy as np
import pytest
from audit_support import (
    CODE,
    closed,
    draft,
    finished,
    members,
    only,
    opened,
    refusal,
    rehash,
    run_study,
    snapshot,
    write_zip,
)

import dyneff
from dyneff.auditing import bundle
from dyneff.core.record import digest, digest_bytes
from dyneff.store import parquet


@pytest.fixture
def workspace(tmp_path):
    return finished(tmp_path)


def test_layout(workspace):
    files = members(workspace / "t.zip")
    assert list(files)[:2] == ["report.html", "bundle.json"]
    assert files["report.html"] == (workspace / "reports/t.html").read_bytes()
    assert json.loads(files["bundle.json"])["format"] == 1
    folder = opened(workspace)
    assert only(folder, "registry/t/files/*/code.py").read_text() == CODE
    assert len(list(folder.glob("registry/t/ledger/*.json"))) == 6
    scores = duckdb.connect().read_parquet(str(only(folder, "runs/t/*/scores.parquet")))
    assert scores.aggregate("count(*), min(error)").fetchall() == [(6, 0.1)]
    assert dyneff.audit(closed(folder), workspace=workspace).outcome == "supported"


def test_export_is_repeatable_and_a_bundle_may_have_any_name(workspace):
    before = (workspace / "t.zip").read_bytes()
    for output in ("t.zip", "for/review"):
        dyneff.export("t", output, workspace=workspace)
        assert (workspace / output).read_bytes() == before
    assert dyneff.audit("for/review", workspace=workspace).study == "t"


@pytest.mark.parametrize("output", ["t.json", "runs", "other.zip"])
def test_export_replaces_nothing_but_a_bundle(workspace, output):
    write_zip(workspace / "other.zip", {"report.html": "mine"})
    before = snapshot(workspace)
    with pytest.raises(dyneff.InputError, match="is not a bundle"):
        dyneff.export("t", output, workspace=workspace)
    assert snapshot(workspace) == before


def test_export_refuses_a_study_that_fails_its_checks(workspace):
    (workspace / "code.py").write_text("edited")
    with pytest.raises(dyneff.RefusedError, match=r"file code\.py"):
        dyneff.export("t", "new.zip", workspace=workspace)
    assert not (workspace / "new.zip").exists()


def test_before_the_run_the_page_is_the_preregistration(tmp_path):
    dyneff.register(draft(tmp_path), workspace=tmp_path)
    dyneff.export("t", "t.zip", workspace=tmp_path)
    page = tmp_path / dyneff.render("t", workspace=tmp_path).report
    assert members(tmp_path / "t.zip")["report.html"] == page.read_bytes()
    assert "no verdict yet" in str(dyneff.audit("t.zip", workspace=tmp_path))


def test_without_scores_the_page_is_not_vouched_for(workspace):
    shutil.rmtree(workspace / "runs")
    dyneff.export("t", "t.zip", workspace=workspace)
    assert any("report.html" in each for each in dyneff.audit("t.zip", workspace=workspace).not_checked)


def test_a_page_drawn_from_a_repeat_is_checked(workspace):
    shutil.rmtree(workspace / "runs")
    for _ in range(2):
        dyneff.verify("t", scores="scores.csv", workspace=workspace)
    dyneff.export("t", "t.zip", workspace=workspace)
    assert "report.html is the page that these contents give." in dyneff.audit("t.zip", workspace=workspace).checked


def test_only_the_studies_that_bear_on_it_come_along(workspace):
    dyneff.register(draft(workspace, "private"), workspace=workspace)
    assert run_study(workspace, "u").standing == "post_hoc"
    assert dyneff.export("u", "u.zip", workspace=workspace).other_studies == ("t",)
    assert dyneff.audit("u.zip", workspace=workspace).standing == "post_hoc"
    folder = opened(workspace, "u.zip")
    assert sorted(path.name for path in (folder / "registry/t").iterdir()) == ["ledger", "v1.lock.json"]
    shutil.rmtree(folder / "registry/t")
    assert "standing as post_hoc, and the contents give self_reported" in refusal(closed(folder), workspace)


def test_another_page_fails_or_is_listed(workspace):
    files = members(workspace / "t.zip")
    files["report.html"] += b"<h1>preregistered</h1>"
    write_zip(workspace / "t.zip", files)
    assert "report.html was edited" in refusal("t.zip", workspace)
    files["bundle.json"] = json.dumps(json.loads(files["bundle.json"]) | {"page": digest_bytes(files["report.html"])})
    write_zip(workspace / "t.zip", files)
    result = dyneff.audit("t.zip", workspace=workspace)
    assert any("report.html differs" in each for each in result.not_checked)
    assert not any("report.html" in each for each in result.checked)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        pytest.param("../escaped", "no part of a bundle", id="parent"),
        pytest.param("{tmp}/escaped", "no part of a bundle", id="absolute"),
        pytest.param("registry/../../escaped", "no part of a bundle", id="inner-parent"),
        pytest.param("registry/t/files/0123456789abcdef/..", "no part of a bundle", id="parent-as-copy"),
        pytest.param("registry/t/files/0123456789abcdef/..\\..\\x", "no part of a bundle", id="backslashes"),
        pytest.param("runs/t/v1-a/results.duckdb", "no part of a bundle", id="database"),
        pytest.param("report.html\n", "no part of a bundle", id="line-end"),
        pytest.param("report.html", "more than once", id="repeated"),
        pytest.param("registry/t/files/0123456789abcdef/" + "é" * 200, "damaged", id="name-too-long"),
        pytest.param("registry/t/files/0123456789abcdef/code.py", "no lock or ledger entry", id="unpinned-code"),
        pytest.param("registry/t/v2.lock.json", "no lock or ledger entry", id="unknown-lock"),
        pytest.param("runs/t/v1-a/scores.parquet", "the ledger does not know", id="unknown-run"),
    ],
)
def test_a_foreign_name_is_refused(workspace, tmp_path, monkeypatch, name, expected):
    files = members(workspace / "t.zip")
    write_zip(workspace / "t.zip", [*files.items(), (name.format(tmp=tmp_path), "x")])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = snapshot(tmp_path)
    assert expected in refusal("t.zip", workspace)
    assert snapshot(tmp_path) == before


def test_other_faults_of_the_zip(workspace):
    path, files = workspace / "t.zip", members(workspace / "t.zip")
    link = zipfile.ZipInfo("registry/t/v2.lock.json")
    link.external_attr = 0o120777 << 16
    newer = json.dumps(json.loads(files["bundle.json"]) | {"format": 2})
    for expected, content, method in [
        ("is a link", [*files.items(), (link, "v1.lock.json")], zipfile.ZIP_STORED),
        ("another method", files, zipfile.ZIP_BZIP2),
        ("not of a format", files | {"bundle.json": newer}, zipfile.ZIP_STORED),
        ("has no bundle.json", {"report.html": ""}, zipfile.ZIP_STORED),
        ("holds no registration", {"bundle.json": files["bundle.json"]}, zipfile.ZIP_STORED),
        ("report.html was removed", list(files.items())[1:], zipfile.ZIP_STORED),
    ]:
        write_zip(path, content, method)
        assert expected in refusal("t.zip", workspace)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        pytest.param(bundle, "MAX_FILES", 5, id="files"),
        pytest.param(bundle, "MAX_BYTES", 10_000, id="bytes"),
        pytest.param(bundle, "MAX_OTHER_BYTES", 10_000, id="bytes-besides-scores"),
        pytest.param(parquet, "MAX_VALUES", 20, id="values"),
        pytest.param(parquet, "MAX_TEXT_BYTES", 20, id="text"),
    ],
)
def test_limits_hold_both_ways(workspace, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    assert "limit of" in refusal("t.zip", workspace)
    with pytest.raises(dyneff.InputError, match="limit of"):
        dyneff.export("t", "new.zip", workspace=workspace)
    assert not list(workspace.glob("new.zip")) + list(workspace.glob(".*"))


@pytest.mark.parametrize(
    ("query", "codec"),
    [
        pytest.param("SELECT [1, 2] AS nested", "uncompressed", id="nested"),
        pytest.param("SELECT 1 AS plain", "zstd", id="compressed"),
        pytest.param("SELECT NULL::VARCHAR AS unit", "uncompressed", id="null-text"),
    ],
)
def test_only_flat_tables_are_read(tmp_path, query, codec):
    duckdb.connect().sql(query).write_parquet(str(tmp_path / "x.parquet"), compression=codec)
    with pytest.raises(ValueError, match=r"flat table|NULL"):
        parquet.Reader().read(tmp_path / "x.parquet")


def test_parquet_keeps_every_value(tmp_path):
    table = {
        'x"); DROP': np.array(["", "é\n", "'"], dtype=object),
        "float": np.array([np.nan, np.inf, 5e-324]),
        "single": np.array([0.1, -np.inf, np.nan], dtype=np.float32),
        "flag": np.array([True, False, True]),
        "count": np.array([0, -1, 2**53]),
    }
    parquet.write_tables(tmp_path, {"x": table})
    found = parquet.Reader().read(tmp_path / "x.parquet")
    for name, values in table.items():
        np.testing.assert_array_equal(found[name], values, strict=True)


def test_paths_in_a_lock_or_ledger_are_not_followed(workspace, monkeypatch):
    """Were the file outside read, it would differ from its pin, and as a protocol it is bad input."""
    folder, outside = opened(workspace), workspace / "outside.json"
    outside.write_text("not what was pinned")
    monkeypatch.setattr(tempfile, "tempdir", str(workspace))
    lock = json.loads((folder / "registry/t/v1.lock.json").read_text())
    lock["protocol"]["files"].append("../outside.json")
    lock["files"] |= dict.fromkeys([str(outside), "../outside.json", "..", "x" * 999], digest_bytes(b""))
    (folder / "registry/t/v1.lock.json").write_text(json.dumps(lock))

    def repoint(entry):
        hostile = {"digest": digest(lock), "source": str(outside)}
        entry["event"].update({key: value for key, value in hostile.items() if key in entry["event"]})

    rehash(folder, repoint)
    manifest = json.loads((folder / "bundle.json").read_text()) | {"digest": digest(lock), "dyneff": "0.0.1"}
    (folder / "bundle.json").write_text(json.dumps(manifest))
    assert any("../outside.json" in each for each in dyneff.audit(closed(folder), workspace=workspace).not_checked)
