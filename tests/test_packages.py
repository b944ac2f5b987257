"""One's own installed packages are pinned by content. Libraries are known by their versions."""

import json
import shutil
import sys

import loky
import pytest
from own_study import problems_of, write_study

import dyneff

FOLDER = {"url": "file:///src/mylab", "dir_info": {}}
GIT = {"url": "https://example.invalid/mylab.git", "vcs_info": {"vcs": "git", "commit_id": "0" * 40}}
PURE = {"url": "https://example.invalid/mylab-1.0-py3-none-any.whl", "archive_info": {}}
COMPILED = {"url": "file:///wheels/mylab-1.0-cp311-cp311-linux_x86_64.whl", "archive_info": {}}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a package as pip leaves it, where this process and new workers find it."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    loky.get_reusable_executor().shutdown()

    def install(origin, text="SIZE = 1", version="1.0", name="mylab", installer="pip"):
        for old in site.glob(f"{name}*"):
            shutil.rmtree(old)
        info = f"{name}-{version}.dist-info"
        files = {f"{name}/__init__.py": text, f"{info}/INSTALLER": installer}
        files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        if origin:
            files[f"{info}/direct_url.json"] = json.dumps(origin)
        files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in [*files, f"../../bin/{installer}-script"])
        for each, content in files.items():
            (site / each).parent.mkdir(exist_ok=True)
            (site / each).write_text(content)

    yield install
    loky.get_reusable_executor().shutdown()
    sys.modules.pop("mylab", None)


def pins_of(folder):
    return sorted(
        json.loads((folder / "registry/own/v1.lock.json").read_text())["files"].keys() - {"a.pt", "adapter.py"}
    )


def test_reinstall_under_the_same_version_is_refused_until_it_is_amended(tmp_path, install):
    install(FOLDER)
    code = "import mylab; open('size.log', 'w').write(str(mylab.SIZE))"
    dyneff.register("own.json", workspace=(folder := write_study(tmp_path / "study", code)))
    install(FOLDER, "SIZE = 20")
    with pytest.raises(dyneff.RefusedError, match=r"<installed>/mylab==1\.0"):
        dyneff.verify("own", workspace=folder)
    dyneff.amend("own.json", reason="a fix", workspace=folder)
    assert dyneff.verify("own", workspace=folder).outcome == "supported"
    assert (folder / "size.log").read_text() == "20", "a worker ran the package as it first imported it"


def test_what_is_pinned(tmp_path, install):
    install(GIT, "import mylab_folder, mylab_pure, mylab_compiled, mylab_index, mylab_conda", name="lab")
    install(FOLDER, name="mylab_folder")
    install(PURE, name="mylab_pure")
    install(COMPILED, name="mylab_compiled")
    install(None, name="mylab_index")
    install(FOLDER, name="mylab_conda", installer="conda")
    install(FOLDER, name="mylab_unused")
    folder = write_study(tmp_path / "study", "import importlib; importlib.import_module('lab')")
    dyneff.register("own.json", workspace=folder)
    assert pins_of(folder) == [f"<installed>/{name}==1.0" for name in ("lab", "mylab_folder", "mylab_pure")]


def test_same_content_or_another_release_is_no_deviation(tmp_path, install):
    install(PURE)
    frozen = dyneff.register("own.json", workspace=(folder := write_study(tmp_path / "study", "import mylab")))
    install(PURE, "SIZE = 2", version="1.1")
    verdict = dyneff.verify("own", workspace=folder)
    assert verdict.digest == frozen.digest
    assert "Changed since registration: mylab 1.0 → 1.1." in [each.text for each in verdict.caveats]
    install(None, installer="uv")
    assert dyneff.verify("own", workspace=folder).digest == frozen.digest
    for origin, version in ((None, "1.0"), (FOLDER, "1.1")):
        install(origin, "SIZE = 2", version=version)
        with pytest.raises(dyneff.RefusedError, match="<installed>/mylab"):
            dyneff.verify("own", workspace=folder)


def test_lock_that_pins_no_package_still_verifies(tmp_path, install):
    """As every lock of 0.1.0 is."""
    install(None)
    frozen = dyneff.register("own.json", workspace=(folder := write_study(tmp_path / "study", "import mylab")))
    install(FOLDER)
    assert pins_of(folder) == []
    assert dyneff.verify("own", workspace=folder).digest == frozen.digest


def test_package_that_changes_during_a_job_is_refused(tmp_path, install):
    install(FOLDER)
    code = "import mylab, pathlib; pathlib.Path(mylab.__file__).write_text('SIZE = 2')"
    with pytest.raises(dyneff.RefusedError, match="mylab is not the pinned package"):
        problems_of(write_study(tmp_path / "study", code))
