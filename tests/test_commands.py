"""The command line's contract: exit codes, JSON, and what each command writes."""

import subprocess
import sys

import pytest
from ruamel.yaml import YAML
from workspaces import RECIPE, TRAINED, Workspace, planted, tabled

import dyneff
from dyneff.cli import run
from dyneff.registry.templates import STUDIES

GOOD = [0.1] * 5


def test_verify_prints_the_contract(tmp_path, capsys):
    space = planted(tmp_path)
    checked, frozen = (space.cli(capsys, command, space.file)[1] for command in ("check", "register"))
    code, verdict = space.cli(capsys, "verify", space.file)
    assert (code, verdict["study"], verdict["report"]) == (0, "toy", "reports/toy.html")
    assert checked["digest"] == frozen["digest"] == verdict["digest"]
    assert verdict["claims"]["rank"].items() >= {"outcome": "supported", "selected": 2, "passing": 2}.items()
    assert (tmp_path / verdict["database"]).is_file()
    page = (tmp_path / "reports/toy.html").read_bytes()
    assert space.cli(capsys, "report", "toy")[0] == 0
    assert (tmp_path / "reports/toy.html").read_bytes() == page
    written = [*tmp_path.glob("registry/**/*.json"), *tmp_path.glob("reports/*.html")]
    assert not [path for path in written if str(tmp_path) in path.read_text()]


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        pytest.param(["verify", "nothing"], 3, "is registered", id="unknown-name"),
        pytest.param(["verify", "loose.json"], 3, "not registered", id="unregistered-file"),
        pytest.param(["verify", "absent.yaml"], 2, "no such file", id="absent-file"),
        pytest.param(["verify", "toy"], 2, "--scores", id="table-without-scores"),
        pytest.param(["verify", "toy", "--scores", "absent.csv"], 2, "no such file", id="absent-scores"),
        pytest.param(["verify", "toy", "--scores", "x", "--retrain"], 2, "--retrain needs", id="nothing-to-retrain"),
        pytest.param(["verify", "toy", "--scores", ""], 2, "no such file", id="blank-scores"),
        pytest.param(["verify", "toy", "--force"], 2, "--force", id="no-override"),
        pytest.param(["verify", "toy", "--jobs", "0"], 2, "--jobs", id="no-jobs"),
        pytest.param(["amend", "toy.json", "--reason", "why"], 2, "nothing to amend", id="amend-nothing"),
        pytest.param(["amend", "loose.json", "--reason", "why"], 3, "not registered", id="amend-unregistered"),
        pytest.param(["amend", "toy.json", "--reason", " "], 2, "--reason", id="blank-reason"),
        pytest.param(["register", "toy.json", "--published", "javascript:x"], 2, "web address", id="bad-url"),
        pytest.param(["pilot", "toy.json"], 2, "table study", id="pilot-a-table"),
        pytest.param(["query", "toy", "SELECT 1"], 2, "no finished results", id="query-before-a-run"),
        pytest.param(["report", "toy", "--format", "csv"], 2, "no verdict", id="claims-before-a-run"),
        pytest.param(["init", "../out", "--from", "table"], 2, "cannot name", id="bad-name"),
        pytest.param(["frobnicate"], 2, "frobnicate", id="unknown-command"),
    ],
)
def test_errors_are_one_json_object(tmp_path, capsys, arguments, code, text):
    tabled(tmp_path, {"name": "loose"})
    found, error = tabled(tmp_path).register().cli(capsys, *arguments)
    assert (found, error["exit"]) == (code, code)
    assert text in " ".join(error["problems"])


def test_a_deviation_is_refused_logged_and_leaves_the_verdict(tmp_path, capsys):
    space = tabled(tmp_path).register()
    space.judge(GOOD)
    page = (tmp_path / "reports/toy.html").read_bytes()
    space.change({"coverage": 0.6, "thresholds.all.error": 0.7})
    for command in (["verify", "toy"], ["verify", "toy.json"], ["register", "toy.json"]):
        code, error = space.cli(capsys, *command)
        assert code == 3
        assert {"coverage: 0.8 → 0.6", "thresholds.all.error: 0.5 → 0.7"} <= set(error["problems"])
    assert len(space.events("refused")) == 2
    assert (tmp_path / "reports/toy.html").read_bytes() == page
    assert (tmp_path / "reports/refusals/toy.html").exists()
    assert "coverage: 0.8 → 0.6" in space.cli(capsys, "status")[1]["studies"][0]["drift"]


def test_a_changed_name_is_a_deviation(tmp_path):
    tabled(tmp_path).register()
    (tmp_path / "toy.json").write_text((tmp_path / "toy.json").read_text().replace('"toy"', '"new"'))
    with pytest.raises(dyneff.RefusedError, match="name: toy → new"):
        dyneff.verify("toy.json", workspace=tmp_path)


def test_register_twice_does_nothing_and_the_lock_can_stand_in(tmp_path):
    space = tabled(tmp_path).register()
    assert not dyneff.register(space.file, workspace=tmp_path).created
    assert dyneff.render("toy", workspace=tmp_path).report == "reports/preregistrations/toy.html"
    (tmp_path / space.file).unlink()
    assert space.judge(GOOD).outcome == "supported"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM scores",
        "COPY scores TO 'out.csv'",
        "FROM read_text('toy.json')",
        "SET enable_external_access = true",
        "SELECT 1; SELECT 2",
        "SELEKT",
    ],
)
def test_query_only_reads(tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    space = tabled(tmp_path).register()
    space.judge(GOOD)
    with pytest.raises(dyneff.InputError):
        space.query(sql)


def test_pinned_unit_ids(tmp_path):
    (tmp_path / "units.txt").write_text("\ufeff0\r\n1\r\n2\r\n3\r\n9\r\n\r\n")
    verdict = tabled(tmp_path, {"table.units": "units.txt"}).register().judge(GOOD)
    assert (verdict.exit_code, "unit 9" in verdict.claims["holds"].reason) == (11, True)


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        pytest.param(
            {"thresholds.all": {"M1": 2}, "claims.holds.controls": []}, "does nothing would win", id="idle-wins"
        ),
        pytest.param({"thresholds.all": {"M1": 2}}, "perfect patch would lose", id="control-cannot-fail"),
        pytest.param({"thresholds.all.M3": -1}, "perfect patch would lose", id="threshold-cannot-be-met"),
        pytest.param({"claims.holds.rank": 13}, "hidden width is 12", id="rank-above-width"),
        pytest.param({"claims.holds.rank": 12}, "no direction", id="random-has-no-room"),
        pytest.param({"panels.p.checkpoints.b": "a.safetensors"}, "same tensors", id="twin-checkpoints"),
        pytest.param({"panels.p.checkpoints.b": "z.safetensors"}, "is not there", id="absent-weights"),
        pytest.param({"edits.push.fields": ["A.vz"]}, "not a field", id="unknown-field"),
        pytest.param({"scales": {"A.vz": 1}}, "is not an output", id="misspelt-scale"),
        pytest.param({"thresholds.all.M5": 1}, "needs a World with", id="metric-that-the-world-lacks"),
        pytest.param({"claims.holds.for_every": [{"where": {"anchor": 9}}]}, "no unit has", id="empty-subset"),
        pytest.param({"strata.all": {"where": {"speed": 1}}}, "not a unit feature", id="unknown-feature"),
        pytest.param({"world": "three-ball@1"}, "two-ball@1", id="unknown-built-in"),
    ],
)
def test_register_refuses_a_design_that_cannot_work(tmp_path, capsys, changes, text):
    space = planted(tmp_path, changes)
    code, error = space.cli(capsys, "register", space.file)
    assert (code, space.events("registered")) == (2, [])
    assert text in " ".join(error["problems"])


def test_check_finds_the_papers_two_facts(tmp_path):
    dyneff.init("mine", "paper", workspace=tmp_path)
    assert (tmp_path / "mine.yaml").read_text().count("seed: registration") == 2
    checked = dyneff.check("mine.yaml", workspace=tmp_path)
    ignored = {(each.split, each.stratum): each.ignore for each in checked.baselines if each.amplitude is None}
    for stratum in ("S1", "S2"):
        assert ignored["confirmation", stratum] == pytest.approx(0.67, abs=0.02)
        assert ignored["position-development", stratum] > 0.95
    assert (checked.claims["position-raw"].can_fail, checked.claims["position"].can_pass) == (False, False)
    assert not checked.problems
    assert not (tmp_path / "registry").exists()


def test_train_fills_the_weights_folder_once(tmp_path):
    space = planted(tmp_path, TRAINED | {"panels.p.weights": "w"})
    assert dyneff.check(space.file, workspace=tmp_path).digest is None
    first = dyneff.train(space.file, workspace=tmp_path).checkpoints
    assert [each.file for each in first] == ["w/1.safetensors", "w/2.safetensors"]
    assert [each.loss for each in dyneff.train(space.file, workspace=tmp_path).checkpoints] == [None, None]
    assert space.register().verify().exit_code == 0


@pytest.mark.parametrize("model", ["belief-gru@1", "lstm@1"])
def test_small_built_in_models_train_and_keep_integrity(tmp_path, model):
    paper = YAML(typ="safe").load(STUDIES / "paper/paper.yaml")
    keep = {name: paper["splits"][name] | {"units_per_stratum": 12} for name in ("training", "fit", "development")}
    panel = {"model": {"use": model, "width": 24}, "checkpoints": [1], "require": 1, "train": RECIPE}
    changes = {
        "splits": keep,
        "panels": {"development": panel},
        "carriers": {"velocity": paper["carriers"]["velocity"]},
        "claims": {"rank": paper["claims"]["rank"] | {"needs": [], "rank": 2}},
        "diagnostics": None,
    }
    space = Workspace(tmp_path, paper, changes)
    assert space.pilot().outcome == "not_supported"  # three updates teach nothing, and nothing is inconclusive
    assert space.query("SELECT max(gap) FROM controls") == [(0.0,)]


def test_calibrate_prints_yaml_that_works(tmp_path):
    split = {"role": "calibration", "edits": "push", "anchors": [2], "units_per_stratum": 500, "seed": 9}
    space = planted(tmp_path, {"splits.calibration": split, "scales": None, "thresholds": None})
    found = YAML(typ="safe").load(str(dyneff.calibrate(space.file, workspace=tmp_path)))
    assert found["thresholds"] == {"all": {"M1": 0.1, "M3": 0.1, "M4": 0.1}}
    assert found["scales"]["A.vy"] == pytest.approx(1 / 1.349, rel=0.1)  # uniform on ±1
    assert [each["split"] for each in space.events("drew")[0]["units"]] == ["calibration"]
    assert space.change(found).register().verify().exit_code == 0


def test_init_runs_as_printed_and_replaces_nothing(tmp_path):
    commands = dyneff.init("007", "table", workspace=tmp_path).commands
    assert [each.split()[1] for each in commands if "example-scores.csv" in each] == ["pilot"]
    header, *rows = (tmp_path / "example-scores.csv").read_text().splitlines()
    own = [f"{start}1,{last}1" for start, last in (row.rsplit(",", 1) for row in rows)]
    (tmp_path / "YOUR-SCORES.csv").write_text("\n".join([header, *own]))
    assert [run(["-C", str(tmp_path), *each.split()[1:]]) for each in commands] == [0, 0, 12]
    (tmp_path / "007.yaml").write_text("mine")
    with pytest.raises(dyneff.InputError, match="other content"):
        dyneff.init("007", "table", workspace=tmp_path)


def test_a_terminal_is_not_driven_by_users_text(tmp_path, capsys):
    space = tabled(tmp_path).register().change({"title": "\x1b[2J"})
    assert run(["-C", str(tmp_path), "verify", space.file]) == 3
    assert "\x1b" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        pytest.param(["--help"], "torch numpy duckdb pydantic", id="help"),
        pytest.param(["status"], "torch numpy duckdb", id="status"),
        pytest.param(["register", "toy.json"], "torch numpy duckdb", id="register"),
        pytest.param(["verify", "toy", "--scores", "scores.csv"], "torch", id="verify-a-table"),
    ],
)
def test_light_commands_stay_light(tmp_path, arguments, unwanted):
    tabled(tmp_path).register().judge(GOOD)
    command = [sys.executable, "-X", "importtime", "-m", "dyneff", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode in (0, 12)
    assert not {line.split("|")[-1].strip() for line in done.stderr.splitlines()} & set(unwanted.split())


def test_a_recipe_must_be_the_one_that_made_the_weights(tmp_path):
    space = planted(tmp_path, TRAINED | {"panels.p.weights": "w"})
    dyneff.train(space.file, workspace=tmp_path)
    with (tmp_path / "planted.py").open("a") as code:
        code.write("# a comment changes no setting\n")
    assert not dyneff.check(space.file, workspace=tmp_path).problems
    space.change({"panels.p.train.updates": 500})
    for command in (dyneff.train, dyneff.register):
        with pytest.raises(dyneff.InputError, match="was trained otherwise"):
            command(space.file, workspace=tmp_path)


def test_an_absolute_weights_folder(tmp_path):
    planted(tmp_path / "elsewhere")
    space = planted(tmp_path / "w", {"panels.p.checkpoints": ["a", "b"], "panels.p.weights": f"{tmp_path}/elsewhere"})
    assert space.register().verify().exit_code == 0
    assert str(tmp_path) not in (tmp_path / "w/registry/toy/v1.lock.json").read_text()


def test_a_pinned_folder_follows_links(tmp_path):
    for name in ("assets", "big"):
        (tmp_path / name).mkdir()
    (tmp_path / "assets/data").symlink_to(tmp_path / "big")
    (tmp_path / "big/back").symlink_to(tmp_path / "assets")
    (tmp_path / "big/k.txt").write_text("1")
    space = tabled(tmp_path, {"files": ["assets"]}).register()
    (tmp_path / "big/k.txt").write_text("2")
    with pytest.raises(dyneff.RefusedError, match=r"file assets/data/k\.txt"):
        space.judge(GOOD)


def test_a_workspace_cannot_pin_itself(tmp_path):
    with pytest.raises(dyneff.InputError, match="what dyneff writes"):
        tabled(tmp_path, {"files": ["."]}).register()


def test_the_protocols_place_is_recorded_within_the_workspace(tmp_path):
    space = tabled(tmp_path / "real")
    (tmp_path / "link").symlink_to(space.folder)
    dyneff.register(tmp_path / "link/toy.json", workspace=tmp_path / "link")
    assert space.events("registered")[0]["source"] == "toy.json"
    (space.folder / "toy.json").unlink()
    assert "toy.json is gone" in dyneff.status(workspace=space.folder).studies[0].drift[0]
