"""A failure does not disappear, and honest work is not punished."""

import json
import shutil
import time

import numpy as np
import pytest
from audit_support import closed, members, opened, refusal
from safetensors.numpy import load_file, save_file
from workspaces import Workspace, commit, git, planted, released, tabled, texts

import dyneff

GOOD, BAD = [0.1] * 5, [0.9] * 5
FRESH = {"splits.confirmation.seed": "registration"}
FAILING = {"claims.holds.rank": 1}
X = FRESH | {"name": "x"}


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    space = planted(tmp_path_factory.mktemp("failed"), X | FAILING).register()
    assert space.verify().exit_code == 10
    return space


@pytest.fixture(scope="module")
def supported(tmp_path_factory):
    space = planted(tmp_path_factory.mktemp("supported"), FRESH).register()
    assert space.verify().exit_code == 0
    return space


def after(earlier, folder, changes=None):
    """The study `toy`, in a copy of an earlier study's workspace."""
    return planted(earlier.copy(folder / "w").folder, FRESH | (changes or {}))


def rewrite(space, old, new, file="planted.py"):
    code = (space.folder / file).read_text()
    assert old in code
    (space.folder / file).write_text(code.replace(old, new))


def resave(space, change):
    for name in "ab":
        path = space.folder / f"{name}.safetensors"
        save_file(change(load_file(path)["embedding"]), path)


INIT = "        self.fault = fault\n        self.embedding"
WITH_BUFFER = '        self.register_buffer("spare", torch.zeros(500))\n' + INIT


@pytest.mark.parametrize(
    ("old", "new", "tensors", "standing"),
    [
        pytest.param("self.embedding", "self.layer", lambda w: {"layer": w}, "post_hoc", id="layer-renamed"),
        pytest.param(
            INIT,
            WITH_BUFFER,
            lambda w: {"embedding": w, "spare": np.arange(500.0, dtype="f4")},
            "post_hoc",
            id="buffer",
        ),
        pytest.param(INIT, INIT, lambda w: {"embedding": -w}, "preregistered", id="other-weights"),
    ],
)
def test_a_checkpoint_is_known_by_its_values_and_the_failure_is_listed(failed, tmp_path, old, new, tensors, standing):
    space = after(failed, tmp_path)
    rewrite(space, old, new)
    resave(space, tensors)
    verdict = space.register().verify()
    assert (verdict.outcome, verdict.standing) == ("supported", standing)
    assert [(each.study, each.outcome) for each in verdict.others] == [("x", "not_supported")]
    assert "x: not supported, preregistered" in str(verdict)


def test_the_same_file_under_another_prefix(tmp_path):
    first = planted(tmp_path, X | FAILING | {"panels.p.prefix": "net"})
    resave(first, lambda w: {"net.embedding": w})
    first.register().verify()
    second = Workspace(tmp_path, first.protocol, {"name": "toy", "panels.p.prefix": None, "claims.holds.rank": 2})
    rewrite(second, "self.embedding", "self.net.embedding")
    rewrite(
        second, "        self.net.embedding =", "        self.net = torch.nn.Module()\n        self.net.embedding ="
    )
    assert second.register().verify().exit_code == 12


def test_checkpoints_that_share_only_some_tensors_are_not_the_same(tmp_path):
    def study(changes, sign):
        space = planted(tmp_path, changes)
        rewrite(space, INIT, WITH_BUFFER)
        resave(space, lambda w: {"embedding": sign * w, "spare": np.arange(500.0, dtype="f4")})
        return space.register().verify()

    assert (study(X | FAILING, 1).exit_code, study(FRESH, -1).exit_code) == (10, 0)


def test_a_renamed_field_whose_old_scale_stays(failed, tmp_path):
    space = after(failed, tmp_path, {"edits.push.fields": ["A.u", "B.u"]})
    space.change({"scales": space.protocol["scales"] | {"A.u": 1, "B.u": 1}})
    rewrite(space, '"vx"', '"u"')
    assert space.register().verify().standing == "post_hoc"


@pytest.mark.parametrize(
    ("changes", "copy_kept", "standing"),
    [
        pytest.param({}, True, "post_hoc", id="same-test"),
        pytest.param({"edits.push.fields": ["A.vy", "B.vy"]}, True, "preregistered", id="other-edits"),
        pytest.param({"edits.push.fields": ["A.vy", "B.vy"]}, False, "post_hoc", id="run-that-cannot-tell"),
    ],
)
def test_a_run_whose_ledger_went_with_its_branch(failed, tmp_path, changes, copy_kept, standing):
    space = after(failed, tmp_path, changes)
    shutil.rmtree(space.folder / "registry")
    if not copy_kept:
        shutil.rmtree(next(space.folder.glob("runs/x/*/registry")))
    verdict = space.register().verify()
    assert verdict.standing == standing
    assert [each.outcome for each in verdict.others] == (["not_supported"] if copy_kept else [])


def test_a_study_that_failed_on_a_branch_is_not_new_on_main(tmp_path):
    space = tabled(tmp_path).register()
    git(tmp_path, "init", "-b", "main")
    commit(tmp_path)
    git(tmp_path, "checkout", "-b", "try")
    space.judge(BAD)
    commit(tmp_path)
    git(tmp_path, "checkout", "main")
    assert space.amend({"thresholds.all.error": 1}).judge(BAD).standing == "post_hoc"
    commit(tmp_path)
    git(tmp_path, "merge", "--no-edit", "try")
    assert dyneff.audit("toy", workspace=tmp_path).standing == "post_hoc"


def test_a_bundle_lists_every_other_study_and_holds_none_that_is_unrelated(tmp_path):
    other = tabled(tmp_path, {"name": "x", "title": "Unpublished"}).register()
    other.judge(BAD)
    other.amend({"coverage": 0.5})
    tabled(tmp_path).register().judge(GOOD)
    dyneff.export("toy", "toy.zip", workspace=tmp_path)
    assert not any(b"Unpublished" in content for content in members(tmp_path / "toy.zip").values())
    result = dyneff.audit("toy.zip", workspace=tmp_path)
    assert "x: registered, not run (version 1: not supported)" in str(result)
    assert "The outcomes of x, which are the author's word." in result.not_checked
    assert "report.html is the page that these contents give." in result.checked


def test_a_bundle_cannot_misstate_a_study_that_it_holds(tmp_path):
    tabled(tmp_path, {"name": "x"}).register().judge(BAD)
    tabled(tmp_path, {"thresholds.all.error": 1}).register().judge(BAD)
    dyneff.export("toy", "toy.zip", workspace=tmp_path)
    path = opened(tmp_path, "toy.zip") / "bundle.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"others": []}))
    assert "does not list x" in refusal(closed(path.parent), tmp_path)


def test_words_amended_after_the_scores_do_not_pass_for_frozen(tmp_path):
    space = tabled(tmp_path, {"claims.holds.asks": "Draft", "scope": "One model"}).register()
    assert space.amend({"claims.holds.asks": "It moves"}).judge(GOOD).frozen_wording is None
    verdict = space.amend({"claims.holds.asks": "It understands", "scope": "All models"}).judge(GOOD)
    assert (verdict.frozen_wording.asks, verdict.frozen_wording.scope) == ({"holds": "It moves"}, "One model")
    for shown in (str(verdict), (tmp_path / verdict.report).read_text("utf-8")):
        assert "It moves" in shown and "One model" in shown


def test_status_gives_no_standing_beside_a_damaged_ledger(tmp_path):
    tabled(tmp_path, {"name": "x"}).register().judge(GOOD)
    tabled(tmp_path).register().judge(GOOD)
    next(tmp_path.glob("registry/x/ledger/*.json")).write_text("{}")
    (study,) = dyneff.status("toy", workspace=tmp_path).studies
    assert study.state == "supported, standing unknown while x fails its checks"


def test_a_new_title_after_a_later_study_failed(supported, tmp_path):
    space = supported.copy(tmp_path / "w")
    assert planted(space.folder, X | FAILING).register().verify().exit_code == 10
    assert space.amend({"title": "New"}).verify().exit_code == 0


# The first batch of the confirmation split is stored, and the second, of 9 units, then meets this.
SECOND_BATCH = '        if len(state) == 9:\n            {}\n        if self.fault == "lossy":'
IN_TWO_BATCHES = X | {"batch": 11, "panels.p.checkpoints": {"a": "a.safetensors"}, "panels.p.require": 1}


def stopping(folder, how):
    """The study x, with code of its own that does `how` part of the way through its confirmation split."""
    space = planted(folder, IN_TWO_BATCHES)
    shutil.copy(folder / "planted.py", folder / "own.py")
    rewrite(space, '        if self.fault == "lossy":', SECOND_BATCH.format(how), "own.py")
    return space.change({"files": ["own.py"], "world.use": "own:Drift", "panels.p.model.use": "own:Planted"}).register()


@pytest.mark.parametrize(
    ("mend", "code"),
    [
        pytest.param({}, 0, id="mended"),
        pytest.param({"thresholds.all.M1": 0.5}, 12, id="loosened"),
        pytest.param(None, 12, id="abandoned"),
    ],
)
def test_a_study_that_crashed_part_of_the_way(tmp_path, mend, code):
    x = stopping(tmp_path, "raise ValueError")
    with pytest.raises(dyneff.RunError):
        x.verify(compute=dyneff.Compute(1))
    assert x.events("exposed")
    if mend is not None:
        rewrite(x, "len(state) == 9", "False", "own.py")
        assert x.amend(mend).verify().exit_code == code
    assert planted(tmp_path, FRESH).register().verify().exit_code == code


def test_a_running_study_taints_none_until_it_is_killed(tmp_path):
    x = stopping(tmp_path, "signal.pause()")
    with x.spawn("verify", "x", "--jobs", "1") as process:
        try:
            while not x.events("exposed"):
                assert process.poll() is None
                time.sleep(0.05)
            verdict = planted(tmp_path, FRESH).register().verify()
            with pytest.raises(dyneff.RefusedError, match="still running"):
                dyneff.export("toy", "toy.zip", workspace=tmp_path)
        finally:
            process.kill()
    assert (verdict.exit_code, verdict.others[0].state) == (0, "registered, still running")
    assert "may become post hoc" in texts(verdict, "related")
    assert dyneff.status("toy", workspace=tmp_path).studies[0].state == "supported, post hoc"


def eighths(seed):
    return list(np.random.default_rng(seed).permutation(np.arange(45) % 9 / 8))


def floats(seed):
    return list(np.random.default_rng(seed).random(45))


@pytest.mark.parametrize(
    ("first", "second", "standing"),
    [
        pytest.param(eighths(1), eighths(2), "self_reported", id="independent-eighths"),
        pytest.param(floats(1), floats(2), "self_reported", id="independent-floats"),
        pytest.param(eighths(1), [f"{each:.4f}" for each in eighths(1)], "post_hoc", id="eighths-written-otherwise"),
        pytest.param(floats(1), floats(1)[::-1], "post_hoc", id="units-renamed"),
        pytest.param(floats(1)[:12], floats(1), "post_hoc", id="some-units-seen"),
    ],
)
def test_which_tables_are_the_same_scores(tmp_path, first, second, standing):
    tabled(tmp_path, {"name": "x", "table.units_per_stratum": len(first)}).register().judge(first)
    assert tabled(tmp_path, {"table.units_per_stratum": 45}).register().judge(second).standing == standing


def test_only_the_confirmatory_split_of_a_piloted_file_counts_as_seen(tmp_path):
    claims = {"claims.holds.split": "test", "claims.tuned": {"role": "exploratory", "panel": "p", "route": "patched"}}
    space = tabled(tmp_path / "honest", claims | {"claims.tuned.split": "dev", "table.units_per_stratum": 45})
    for name, seeds in {"all": {"dev": 1, "test": 2}, "peek": {"dev": 2}}.items():
        rows = [f"a,all,patched,{split},{i},{x}" for split in seeds for i, x in enumerate(floats(seeds[split]))]
        (space.folder / f"{name}.csv").write_text("\n".join(["checkpoint,stratum,route,split,unit,error", *rows]))
    dyneff.pilot(space.file, scores="all.csv", workspace=space.folder)
    peeked = space.copy(tmp_path / "peeked")
    assert space.register().verify(scores="all.csv").standing == "self_reported"
    dyneff.pilot(space.file, scores="peek.csv", workspace=peeked.folder)
    assert peeked.register().verify(scores="all.csv").standing == "post_hoc"


def test_scores_that_an_earlier_release_saw_are_known_in_another_order(tmp_path):
    released("amended", tmp_path)
    header, *rows = (tmp_path / "example-scores.csv").read_text().splitlines()
    (tmp_path / "again.csv").write_text("\n".join([header, *reversed(rows)]))
    (tmp_path / "y.yaml").write_text((tmp_path / "amended.yaml").read_text().replace('"amended"', "y"))
    dyneff.register("y.yaml", workspace=tmp_path)
    assert dyneff.verify("y", scores="again.csv", workspace=tmp_path).standing == "post_hoc"


@pytest.mark.parametrize("keep_runs", [True, False])
def test_reordered_controls_a_renamed_adapter_and_a_comment(supported, tmp_path, keep_runs):
    space = supported.copy(tmp_path / "w")
    (space.folder / "planted.py").rename(space.folder / "mine.py")
    rewrite(space, "import os\n", "import os  # tidied\n", "mine.py")
    if not keep_runs:
        shutil.rmtree(space.folder / "runs")
    renamed = {"files": ["mine.py"], "world.use": "mine:Drift", "panels.p.model.use": "mine:Planted"}
    # With another claim the rows are not the very same, so the code itself is compared.
    renamed["claims.extra"] = {"role": "exploratory", "panel": "p", "split": "confirmation", "route": "oracle"}
    renamed["claims.extra"] |= {"carrier": "c", "rank": 1}
    assert space.amend(renamed | {"claims.holds.controls": ["negative", "integrity"]}).verify().exit_code == 0


def test_restoring_the_old_scores_clears_a_true_code_fix(supported, tmp_path):
    space = supported.copy(tmp_path / "w")
    shutil.rmtree(space.folder / "runs")
    rewrite(space, ".get(self.fault, 1)", ".get(self.fault, 1.000001)")
    assert "restore runs/toy" in space.amend({}).verify().standing_reasons[0]
    assert space.verify().exit_code == 12
    shutil.copytree(supported.folder / "runs", space.folder / "runs", dirs_exist_ok=True)
    assert space.verify().exit_code == 0
    assert dyneff.audit("toy", workspace=space.folder).standing == "preregistered"


def test_a_repeat_of_the_old_scores_does_not_clear_a_second_try(tmp_path):
    space = tabled(tmp_path).register()
    space.judge(BAD)
    space.amend({"title": "Again"}).judge(GOOD)
    assert space.judge(BAD).standing == "post_hoc"


def test_amend_says_the_cost_first_and_can_be_taken_back(tmp_path, capsys):
    space = tabled(tmp_path).register()
    amend = ("amend", space.file, "--reason", "Looser.")
    space.change({"coverage": 0.6})
    assert "leaves the standing as it is" in space.cli(capsys, *amend, "--dry-run")[1]["cost"]
    space.change({"coverage": 0.8}).judge(GOOD)
    space.change({"coverage": 0.6})
    assert space.cli(capsys, *amend, "--dry-run")[1]["post_hoc"]
    assert len(space.events("registered")) == 1
    space.amend({})
    assert "makes the verdict post hoc" in capsys.readouterr().err
    assert space.judge(GOOD).standing == "post_hoc"
    verdict = space.amend({"coverage": 0.8}).judge(GOOD)
    assert (verdict.version, verdict.standing) == (3, "self_reported")


@pytest.mark.parametrize("side", ["ours", "theirs"])
@pytest.mark.parametrize(("earlier", "standing"), [(None, "self_reported"), (BAD, "post_hoc")])
def test_two_amendments_merged_in_git_become_two_versions(tmp_path, side, earlier, standing):
    here = tabled(tmp_path / "here").register()
    git(here.folder, "init")
    commit(here.folder)
    git(tmp_path, "clone", "here", "there")
    there = Workspace(tmp_path / "there", here.protocol)
    here.amend({"title": "Here"})
    if earlier:
        here.judge(earlier)
    there.amend({"title": "There"}).judge(GOOD)
    commit(here.folder)
    commit(there.folder)
    git(here.folder, "pull", "--no-rebase", "--no-edit", "-X", side, "../there")
    verdict = here.change({"title": "There"}).judge(GOOD)
    assert (verdict.version, verdict.outcome, verdict.standing) == (3, "supported", standing)
    dyneff.export("toy", "toy.zip", workspace=here.folder)
    assert dyneff.audit("toy.zip", workspace=here.folder).version == 3
    assert here.amend({"title": "Both"}).judge(GOOD).version == 4


def test_a_lock_that_was_lost_in_a_merge_can_be_put_back(tmp_path):
    here, there = (tabled(tmp_path / title, {"title": title}).register() for title in ("here", "there"))
    shutil.copytree(there.folder / "registry/toy/ledger", here.folder / "registry/toy/ledger", dirs_exist_ok=True)
    place = here.folder / refusal("toy", here.folder).rpartition(" as ")[2]
    place.parent.mkdir()
    shutil.copy(there.folder / "registry/toy/v1.lock.json", place)
    assert here.change({"title": "there"}).judge(GOOD).version == 2
