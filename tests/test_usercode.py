"""Only pinned code runs, as it was pinned, and its errors are its own."""

import json
import os
import py_compile
import re
import site
import subprocess
import sys
import zipfile
from importlib.util import spec_from_file_location

import pytest
from own_study import ADAPTER, problems_of, write_study
from workspaces import ROOT

import dyneff
from dyneff import InputError
from dyneff.cli import run
from dyneff.engine.usercode import UserCodeError

IN_DECODE = """
class Model(Model):
    def decode(self, state):
        {}
        return super().decode(state)
"""
UNLISTED = "{} was read, but is not pinned: add it to `files`"
UNPINNED = "{} was loaded, but is neither pinned nor installed: add it to `files`"


def install(folder, name, version, files):
    """A distribution as an installer leaves it."""
    (info := folder / f"{name}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "RECORD").write_text("".join(f"{each},,\n" for each in files))
    for each, text in files.items():
        (folder / each).write_text(text)
    return info


def unpinned(folder):
    with pytest.raises(InputError) as caught:
        problems_of(folder)
    return caught.value.problems


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        pytest.param("import helper", "helper.py", UNPINNED, id="at-the-top"),
        pytest.param(IN_DECODE.format("import helper"), "helper.py", UNPINNED, id="inside-a-function"),
        pytest.param("import runpy; runpy.run_path('helper.py')", "helper.py", UNPINNED, id="by-path"),
        pytest.param("from parts import helper", "parts/helper.py", UNPINNED, id="in-a-folder"),
        pytest.param("np.loadtxt('data/offset.txt')", "data/offset.txt", UNLISTED, id="data-by-a-library"),
        pytest.param(IN_DECODE.format("open('offset', 'r+').close()"), "offset", UNLISTED, id="data-in-a-function"),
        pytest.param("open(__file__.replace('adapter.py', '.offset')).close()", ".offset", UNLISTED, id="hidden-data"),
        pytest.param("import sqlite3; sqlite3.connect('levels.db').close()", "levels.db", UNLISTED, id="database"),
    ],
)
def test_unpinned_file_is_named_until_it_is_pinned(tmp_path, code, name, message):
    assert unpinned(write_study(tmp_path, code, beside={name: "1"})) == [message.format(name)]
    assert problems_of(write_study(tmp_path, code, files=["adapter.py", name])) == []


def test_bytecode_and_archives_must_be_pinned_too(tmp_path):
    code = "import sys; sys.path.append('parts.zip'); import compiled, zipped"
    write_study(tmp_path, code, beside={"compiled.py": ""})
    py_compile.compile(tmp_path / "compiled.py", tmp_path / "compiled.pyc")
    (tmp_path / "compiled.py").unlink()
    with zipfile.ZipFile(tmp_path / "parts.zip", "w") as archive:
        archive.writestr("zipped.py", "")
    assert unpinned(tmp_path) == [UNPINNED.format("compiled.pyc"), UNPINNED.format("parts.zip")]


@pytest.mark.parametrize("style", ["path", "finder"])
def test_editable_install_must_be_pinned(tmp_path, monkeypatch, style):
    source = tmp_path / "src/mylab/__init__.py"

    class Finder:
        def find_spec(self, name, path, target=None):
            return spec_from_file_location(name, source) if name == "mylab" else None

    info = install(tmp_path / "site", "mylab", "1.0", {"__editable__.mylab.pth": str(tmp_path / "src")})
    (info / "top_level.txt").write_text("mylab\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    if style == "path":
        monkeypatch.syspath_prepend(tmp_path / "src")
    else:
        monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, Finder()])
    folder = write_study(tmp_path / "study", "import mylab", beside={"../src/mylab/__init__.py": ""})
    assert unpinned(folder) == [UNPINNED.format("../src/mylab/__init__.py")]
    leave_stale_bytecode(source, "SIZE = 2")
    write_study(folder, "import mylab; assert mylab.SIZE == 2", files=["adapter.py", "../src/mylab"])
    assert problems_of(folder) == []


def test_installed_module_needs_no_pin_but_a_stray_one_beside_it_does(tmp_path, monkeypatch):
    info = install(tmp_path / "site", "lab", "1.0", {"lab_core.py": "", "lab_undeclared.py": ""})
    (tmp_path / "site/lab_core.py").symlink_to((tmp_path / "site/lab_core.py").rename(tmp_path / "cached.py"))
    (info / "top_level.txt").write_text("lab_core\n")
    (tmp_path / "site/stray.py").touch()
    monkeypatch.syspath_prepend(tmp_path / "site")
    folder = write_study(tmp_path / "study", "import colorsys, lab_core, lab_undeclared, stray")
    assert unpinned(folder) == [UNPINNED.format("../site/stray.py")]


def test_libraries_are_installed_where_the_prefix_is_listed_as_a_site(tmp_path, monkeypatch):
    """As on Windows."""
    install(tmp_path / "python/Lib/site-packages", "lab", "1.0", {"lab_on_windows.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "python/Lib/site-packages")
    sites = [str(tmp_path / "python"), sys.prefix, sys.base_prefix, *site.getsitepackages()]
    monkeypatch.setattr(site, "getsitepackages", lambda: sites)
    assert problems_of(write_study(tmp_path / "study", "import lab_on_windows, sched")) == []


@pytest.mark.parametrize(
    ("cache", "variable"),
    [
        pytest.param(".triton/cache", None, id="triton"),
        pytest.param("torchinductor_me", None, id="inductor"),
        pytest.param("kernels", "TRITON_CACHE_DIR", id="triton-moved"),
        pytest.param("kernels", "TORCHINDUCTOR_CACHE_DIR", id="inductor-moved"),
    ],
)
def test_compiled_kernels_need_no_pin(tmp_path, monkeypatch, cache, variable):
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / cache))
    code = f"import runpy; runpy.run_path('{cache}/ab/launcher.py'); open('{cache}/ab/kernel.json').close()"
    beside = {f"{cache}/ab/launcher.py": "", f"{cache}/ab/kernel.json": "{}"}
    assert problems_of(write_study(tmp_path, code, beside=beside)) == []


def test_study_that_lies_in_a_cache_is_not_excused(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    code, beside = "import helper; open('offset.txt').close()", {"helper.py": "", "offset.txt": "1"}
    found = unpinned(write_study(tmp_path / ".cache/study", code, beside=beside))
    assert found == [UNPINNED.format("helper.py"), UNLISTED.format("offset.txt")]


def test_data_behind_a_link_in_the_workspace_must_be_pinned(tmp_path):
    folder = write_study(tmp_path / "study", "open('data/offset.txt').close()", beside={"../disk/offset.txt": "1"})
    (folder / "data").symlink_to(tmp_path / "disk")
    assert unpinned(folder) == [UNLISTED.format("data/offset.txt")]


def test_weights_logs_and_caches_are_no_unpinned_data(tmp_path):
    code = """
        import os, tempfile
        torch.load("a.pt"), open("own.json").close(), open(".cache/lab/index").close()
        open("log.txt", "a").close(), tempfile.TemporaryFile(dir=".").close()
        np.save(made := f"made-{os.getpid()}.npy", np.ones(2)), np.load(made)
    """
    assert (
        dyneff.check("own.json", workspace=write_study(tmp_path, code, beside={".cache/lab/index": ""})).problems == ()
    )


def leave_stale_bytecode(path, text):
    """A cache that Python takes for fresh: its source had the same size and time, and raised."""
    path.write_text("1 / 0".ljust(len(text)))
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_stale_bytecode_never_runs(tmp_path):
    leave_stale_bytecode(write_study(tmp_path) / "adapter.py", ADAPTER)
    assert problems_of(tmp_path) == []


def test_helper_in_a_plain_folder_is_loaded_afresh(tmp_path):
    for size in (1, 2):
        code, beside = (
            f"from bits import helper; assert helper.SIZE == {size}",
            {"bits/helper.py": f"SIZE = {size}"},
        )
        assert problems_of(write_study(tmp_path, code, beside=beside, files=["adapter.py", "bits"])) == []


def test_code_reads_files_relative_to_the_protocol(tmp_path):
    code = "assert open('arm.xml').read() == '<arm/>'"
    before = os.getcwd(), list(sys.path)  # noqa: PTH109
    assert problems_of(write_study(tmp_path, code, beside={"arm.xml": "<arm/>"}, files=["adapter.py", "arm.xml"])) == []
    assert (os.getcwd(), sys.path) == before  # noqa: PTH109


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        pytest.param(IN_DECODE.format("state['belief']"), "KeyError: 'belief'", id="in-a-method"),
        pytest.param(IN_DECODE.format("nn.Linear(5, 1)(state['mean'])"), "(8x3 and 5x1)", id="inside-torch"),
        pytest.param("import no_such_library", "No module named 'no_such_library'", id="import"),
        pytest.param("def broken(:", "SyntaxError: invalid syntax", id="syntax"),
        pytest.param("raise SystemExit('usage')", "SystemExit: usage", id="exit"),
    ],
)
def test_traceback_starts_in_the_users_file(tmp_path, code, ending):
    with pytest.raises(UserCodeError) as caught:
        problems_of(write_study(tmp_path, code))
    text = str(caught.value)
    assert text.startswith("Your code raised an exception") and text.endswith(ending)
    assert re.findall(r'File "(.*)"', text)[0].endswith("adapter.py")


def test_changed_file_is_refused_and_its_copy_named(tmp_path, capsys):
    dyneff.register("own.json", workspace=write_study(tmp_path))
    write_study(tmp_path, "open('ran', 'w')")
    assert run(["verify", "own", "-C", str(tmp_path)]) == 3
    copy = re.search(r"file adapter\.py: .*the registered copy is (\S+)\)", capsys.readouterr().err)[1]
    assert (tmp_path / copy).read_text() == ADAPTER
    assert not (tmp_path / "ran").exists()


def test_line_ends_and_bytecode_are_no_deviation(tmp_path):
    beside = {"lab/helper.py": "A = 1\nB = 2\n"}
    write_study(tmp_path, "import lab.helper", beside=beside, files=["adapter.py", "lab"])
    frozen = dyneff.register("own.json", workspace=tmp_path)
    for path in (tmp_path / "adapter.py", tmp_path / "lab/helper.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        py_compile.compile(path)
    verdict = dyneff.verify("own", workspace=tmp_path)
    assert (verdict.digest, verdict.outcome) == (frozen.digest, "supported")


def test_two_modules_named_adapter_stay_apart(tmp_path):
    folders = (
        write_study(tmp_path / "good"),
        write_study(tmp_path / "bad", IN_DECODE.format("return -state['mean'][:, :2]")),
    )
    for folder in folders:
        dyneff.register("own.json", workspace=folder)
    assert [dyneff.verify("own", workspace=each).outcome == "supported" for each in folders] == [True, False]
    assert "adapter" not in sys.modules


@pytest.mark.parametrize(
    ("use", "message"),
    [
        pytest.param("import helper", UNPINNED.format("helper.py"), id="module"),
        pytest.param("open('helper.py').close()", UNLISTED.format("helper.py"), id="data"),
    ],
)
def test_unpinned_file_stops_verify_and_check(tmp_path, capsys, use, message):
    """It is used on a path that `register` did not take."""
    code = "import os" + IN_DECODE.format(f"if os.path.exists('switch'): {use}")
    dyneff.register("own.json", workspace=write_study(tmp_path, code, beside={"helper.py": ""}))
    (tmp_path / "switch").touch()
    for command in ("verify", "check"):
        assert run([command, "own.json", "-C", str(tmp_path)]) == 2
        assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("runs/own/*/results.duckdb"))


SCRIPT = """\
import pathlib
import sys

import dyneff
from dyneff.cli import run

dyneff.register("own.json")
pathlib.Path("site/lab.dist-info/METADATA").write_text("Name: lab\\nVersion: 1.1\\n")
pathlib.Path("cell.html").write_text(dyneff.verify("own.json")._repr_html_(), encoding="utf-8")
sys.exit(run(["verify", "own", "--json"]))
"""


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    """A script with no main guard, whose model prints and whose library is upgraded after it registers."""
    code = "import lab, os" + IN_DECODE.format("print('decoding', flush=True); os.write(1, b'from C')")
    folder = write_study(tmp_path_factory.mktemp("script"), code, beside={"script.py": SCRIPT})
    install(folder / "site", "lab", "1.0", {"lab.py": ""})
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder / "site"), str(ROOT)])}
    command = [sys.executable, "script.py"]
    return folder, subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def test_plain_script_gets_a_verdict_that_displays(script):
    folder, finished = script
    assert finished.returncode == 0, finished.stderr
    assert (folder / "cell.html").read_text("utf-8").startswith("<strong>own: supported, preregistered")


def test_printing_model_leaves_json_whole(script):
    _, finished = script
    assert json.loads(finished.stdout)["outcome"] == "supported"
    assert "decoding" in finished.stderr and "from C" in finished.stderr


def test_changed_library_is_in_the_verdict(script):
    caveat = {"kind": "library", "text": "Changed since registration: lab 1.0 → 1.1."}
    assert caveat in json.loads(script[1].stdout)["caveats"]
