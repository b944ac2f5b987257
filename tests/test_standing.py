"""Binding attempts, repeats, amendments and standings."""

import shutil

import pytest
from workspaces import TRAINED, Workspace, planted, tabled, texts

import dyneff

GOOD, BAD = [0.1] * 5, [0.9] * 5
EXPLORATORY = {
    "role": "exploratory",
    "panel": "p",
    "split": "confirmation",
    "route": "oracle",
    "carrier": "c",
    "rank": 1,
}
WITH_MEANS = EXPLORATORY | {"route": "addressable", "carrier": "means", "rank": None}
FAILING = {"claims.holds.rank": 1}


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    space = planted(tmp_path_factory.mktemp("verified")).register()
    assert space.verify().exit_code == 0
    return space


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"title": "Another title"}, id="new-title"),
        pytest.param({"claims.extra": EXPLORATORY}, id="added-exploratory-claim"),
        pytest.param({"claims.holds.asks": "In words", "batch": 7}, id="wording-and-batch"),
        pytest.param({"cites": ["A paper"], "descriptions": {"all": "Every scene"}}, id="cites-and-descriptions"),
        pytest.param(
            {"carriers.means": {"fit": "fit", "basis": "mean_difference"}, "claims.extra": WITH_MEANS},
            id="carrier-of-an-exploratory-claim",
        ),
    ],
)
def test_honest_late_amendments_keep_the_standing(verified, tmp_path, changes):
    verdict = verified.copy(tmp_path / "w").amend(changes).verify()
    assert (verdict.version, verdict.standing, verdict.exit_code) == (2, "preregistered", 0)
    assert verdict.amendments[0].late
    assert "verdict on version 1 (supported)" in texts(verdict, "amendment")


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"thresholds.all.M1": 0.06}, id="threshold"),
        pytest.param({"confidence": 0.9}, id="confidence"),
        pytest.param({"claims.holds.beta": 1.001}, id="beta"),
        pytest.param({"claims.holds.controls": ["integrity"]}, id="dropped-control"),
        pytest.param({"claims.extra": EXPLORATORY | {"role": "confirmatory", "rank": 2}}, id="added-claim"),
        pytest.param({"splits.fit.seed": 99}, id="fit-split"),
        pytest.param({"splits.confirmation.seed": 99}, id="new-confirmation-units"),
        pytest.param({"panels.p.checkpoints.b": "c.safetensors"}, id="swapped-weights"),
        pytest.param({"claims.rank.rank": {"smallest_of": [3, 4]}}, id="claim-that-it-needs"),
    ],
)
def test_late_changes_to_confirmatory_claims_are_post_hoc(verified, tmp_path, changes):
    verdict = verified.copy(tmp_path / "w").amend(changes).verify()
    assert (verdict.outcome, verdict.standing, verdict.exit_code) == ("supported", "post_hoc", 12)


def test_removing_a_failed_claim_is_post_hoc_and_shows_the_original(tmp_path):
    space = planted(tmp_path, {"claims.extra": EXPLORATORY | {"role": "confirmatory"}}).register()
    assert space.verify().exit_code == 10
    verdict = space.amend({"claims.extra": None}).verify()
    assert (verdict.outcome, verdict.standing, verdict.original.outcome) == ("supported", "post_hoc", "not_supported")
    assert [each.path for each in verdict.amendments[0].differences] == ["claims.extra"]
    assert space.amend({"title": "Laundered"}).verify().standing == "post_hoc"


@pytest.mark.parametrize(
    ("old", "new", "keep_runs", "standing"),
    [
        pytest.param("import os\n", "import os  # tidied\n", True, "preregistered", id="reproduces"),
        pytest.param(".get(self.fault, 1)", ".get(self.fault, 1.001)", True, "post_hoc", id="moves-the-scores"),
        pytest.param("import os\n", "import os  # tidied\n", False, "preregistered", id="comment-in-a-clone"),
        pytest.param(".get(self.fault, 1)", ".get(self.fault, 1.001)", False, "post_hoc", id="old-scores-deleted"),
    ],
)
def test_a_code_fix_must_reproduce_the_stored_scores(verified, tmp_path, old, new, keep_runs, standing):
    space = verified.copy(tmp_path / "w")
    code = space.folder / "planted.py"
    code.write_text(code.read_text().replace(old, new))
    if not keep_runs:
        shutil.rmtree(space.folder / "runs")
    assert space.amend({}).verify().standing == standing


def test_a_claim_that_a_fading_effect_would_win_is_marked(verified, tmp_path):
    at_the_anchor = {"thresholds.all": {"M1": 0.05}}
    verdict = planted(tmp_path, at_the_anchor).register().verify()
    assert (verdict.claims["holds"].lasting, "holds" in texts(verdict, "not lasting")) == (False, True)
    assert not dyneff.audit("toy", workspace=tmp_path).claims["holds"].lasting
    assert dyneff.audit("toy", workspace=verified.folder).claims["holds"].lasting


def test_an_amendment_before_any_score_is_not_late(tmp_path):
    verdict = planted(tmp_path).register().amend({"thresholds.all.M1": 0.06}).verify()
    assert (verdict.standing, verdict.amendments[0].late, verdict.amendments[0].seen) == (
        "preregistered",
        False,
        "no scores",
    )
    assert (tmp_path / "registry/toy/v1.lock.json").exists()


@pytest.mark.parametrize("name", ["toy", "earlier"])
def test_piloting_the_confirmation_units_is_post_hoc(tmp_path, name):
    swapped = {"splits.development.seed": 4, "splits.confirmation.seed": 3, "edits.push.amplitudes": [0.9]}
    planted(tmp_path, swapped | {"name": name}).pilot()
    verdict = planted(tmp_path).register().verify()
    assert (verdict.standing, verdict.exit_code) == ("post_hoc", 12)
    assert f"a pilot of {name}" in verdict.standing_reasons[0]


def test_another_study_on_the_same_confirmation_units_is_post_hoc(verified, tmp_path):
    space = verified.copy(tmp_path / "w").change({"name": "again"})
    assert space.register().verify().standing == "post_hoc"


@pytest.mark.parametrize(
    ("first", "second", "standing"),
    [
        pytest.param(FAILING, {}, "post_hoc", id="failed-on-the-same-edits"),
        pytest.param(FAILING | TRAINED, TRAINED, "post_hoc", id="same-recipe"),
        pytest.param({}, {}, "preregistered", id="was-supported"),
        pytest.param(FAILING, {"edits.push.fields": ["A.vy", "B.vy"]}, "preregistered", id="other-edits"),
    ],
)
def test_an_earlier_confirmatory_test_of_the_checkpoints(tmp_path, first, second, standing):
    fresh = {"splits.confirmation.seed": "registration"}
    planted(tmp_path, fresh | first | {"name": "first"}).register().verify()
    verdict = planted(tmp_path, fresh | second).register().verify()
    assert (verdict.outcome, verdict.standing) == ("supported", standing)
    assert "The study first uses" in texts(verdict, "related")


def test_a_pilot_is_exploratory_and_its_dropped_checkpoints_are_listed(tmp_path):
    pilot = planted(tmp_path, {"panels.p.checkpoints.c": "c.safetensors"}).pilot()
    assert (pilot.standing, list(pilot.claims), pilot.report) == ("exploratory", ["rank"], "reports/pilots/toy.html")
    space = planted(tmp_path)
    assert "confirmation" not in {each["split"] for each in space.events("drew")[0]["units"]}
    verdict = space.register().verify()
    assert verdict.standing == "preregistered"
    assert "checkpoint c." in texts(verdict, "dropped")
    assert "1 pilot of toy" in texts(verdict, "related")


def test_a_study_with_no_confirmatory_claim_is_exploratory(tmp_path):
    verdict = planted(tmp_path, {"claims.holds": None}).register().verify()
    assert (verdict.outcome, verdict.standing, verdict.exit_code) == ("supported", "exploratory", 12)


def test_the_registration_seed_follows_the_first_digest(tmp_path):
    def confirmation(space):
        space.verify()
        return next(each["digest"] for each in space.events("drew")[-1]["units"] if each["split"] == "confirmation")

    seed = {"splits.confirmation.seed": "registration"}
    space = planted(tmp_path / "a", seed).register()
    first = confirmation(space)
    assert '"seed": "registration"' in (space.folder / "registry/toy/v1.lock.json").read_text()
    assert confirmation(space.amend({"title": "New"})) == first
    assert confirmation(planted(tmp_path / "b", seed | {"title": "New"}).register()) != first


def test_retraining_is_a_repeat_and_never_binds(tmp_path):
    space = planted(tmp_path, TRAINED).register()
    verdict = space.verify(retrain=True)
    assert [(each["purpose"], each["retrain"]) for each in space.events("started")] == [
        ("first", False),
        ("repeat", True),
    ]
    assert len(space.events("trained")) == 4
    assert space.events("started")[0]["attempt"] in verdict.database
    space.verify()
    assert len(space.events("trained")) == 4


def test_a_clone_without_runs_keeps_the_binding_outcome(verified, tmp_path):
    space = verified.copy(tmp_path / "w")
    shutil.rmtree(space.folder / "runs")
    verdict = space.verify()
    assert (verdict.exit_code, len(verdict.repeats)) == (0, 1)
    assert "taken from the ledger" in texts(verdict, "storage")


@pytest.mark.parametrize("differs", [False, True])
def test_a_repeat_says_if_its_training_gave_other_weights(tmp_path, differs):
    space = planted(tmp_path, TRAINED)
    with (tmp_path / "planted.py").open("a") as file:
        file.write(
            "\nfrom pathlib import Path\nloss = Planted.loss\n"
            "Planted.loss = lambda *given: loss(*given) * (-1 if Path('elsewhere').exists() else 1)\n"
        )
    space.register().verify()
    shutil.rmtree(tmp_path / "runs")
    if differs:
        (tmp_path / "elsewhere").touch()
    assert ("on retrained weights that differ" in texts(space.verify(), "storage")) == differs


def test_no_rerun_changes_a_verdict(tmp_path):
    space = tabled(tmp_path).register()
    assert space.judge(BAD).exit_code == 10
    verdict = space.judge(GOOD)
    assert (verdict.exit_code, verdict.repeats[0].outcome) == (10, "supported")
    assert "disagrees" in texts(verdict, "repeat")
    assert space.query("SELECT DISTINCT error FROM scores") == [(0.9,)]
    shutil.rmtree(tmp_path / "runs")
    assert space.judge(GOOD).exit_code == 10


def test_a_new_title_does_not_buy_a_second_try(tmp_path):
    space = tabled(tmp_path).register()
    space.judge(BAD)
    assert space.amend({"title": "Again"}).judge(GOOD).standing == "post_hoc"


def test_imported_scores_are_self_reported(tmp_path):
    space = tabled(tmp_path).register()
    assert (space.judge(GOOD).standing, space.amend({"title": "New"}).judge(GOOD).exit_code) == ("self_reported", 12)
    assert space.events("started")[0]["scores_file"].startswith("sha256:")
    assert Workspace(tmp_path, space.protocol, {"name": "again"}).register().judge(GOOD).standing == "post_hoc"


def test_a_completion_keeps_every_stored_score(tmp_path):
    space = tabled(tmp_path).register()
    assert space.judge([0.9, 0.9, 0.1, 0.1, None]).exit_code == 11
    verdict = space.judge(GOOD)
    assert (verdict.exit_code, verdict.repeats) == (10, ())
    assert space.query("SELECT error FROM scores ORDER BY unit") == [(0.9,), (0.9,), (0.1,), (0.1,), (0.1,)]
    assert "differs in 2 rows" in texts(verdict, "imported")


def test_a_completion_is_refused_when_the_stored_scores_are_gone(tmp_path):
    space = tabled(tmp_path).register()
    space.judge([0.9, 0.9, 0.1, 0.1, None])
    shutil.rmtree(tmp_path / "runs")
    with pytest.raises(dyneff.RefusedError, match="a completion must keep"):
        space.judge(GOOD)


def test_a_damaged_neighbour_cannot_hide_a_failed_study(tmp_path):
    tabled(tmp_path, {"name": "other"}).register()
    space = tabled(tmp_path).register()
    next(tmp_path.glob("registry/other/ledger/*.json")).write_text("{}")
    with pytest.raises(dyneff.RefusedError, match="that of other fails"):
        space.judge(GOOD)


def test_a_completion_cannot_unsettle_a_complete_claim(tmp_path):
    space = tabled(tmp_path, {"claims.extra": {"role": "exploratory", "panel": "p", "route": "absent"}}).register()
    assert not texts(space.judge(BAD), "attempts")
    with pytest.raises(dyneff.InputError, match="whose evidence is complete"):
        space.judge([None] * 5 + GOOD)
    assert space.judge(BAD).exit_code == 10


def test_the_same_file_completes_in_a_clone(tmp_path):
    space = tabled(tmp_path).register()
    space.judge([*GOOD[:4], None])
    shutil.rmtree(tmp_path / "runs")
    assert space.judge([*GOOD[:4], None]).exit_code == 11


@pytest.mark.parametrize(("corrected", "code"), [pytest.param(BAD, 10, id="same"), pytest.param(GOOD, 11, id="other")])
def test_a_misspelt_stratum_can_be_corrected_but_not_its_scores(tmp_path, corrected, code):
    space = tabled(tmp_path).register()
    assert space.judge(BAD, stratum="All").exit_code == 11
    assert space.judge(corrected).exit_code == code


def test_the_same_scores_in_another_order_were_seen(tmp_path):
    errors = [0.51, 0.52, 0.53, 0.54, 0.55]
    tabled(tmp_path, {"name": "first"}).register().judge(errors)
    assert tabled(tmp_path, {"thresholds.all.error": 0.6}).register().judge(errors[::-1]).standing == "post_hoc"


def test_the_runs_of_a_deleted_study_are_reported(tmp_path):
    tabled(tmp_path, {"name": "first"}).register().judge(BAD)
    shutil.rmtree(tmp_path / "registry/first")
    (tmp_path / "runs/tensorboard/one").mkdir(parents=True)
    (problem,) = dyneff.status(workspace=tmp_path).problems
    assert problem.startswith("runs/first/")
    assert texts(tabled(tmp_path).register().judge(GOOD), "storage") == problem


def test_a_changed_reveal_does_not_make_piloted_units_new(tmp_path):
    planted(tmp_path, {"splits.development.seed": 4, "splits.confirmation.seed": 3}).pilot()
    assert planted(tmp_path, {"edits.push.reveal": 1}).register().verify().standing == "post_hoc"


def test_a_weight_file_is_the_same_checkpoint_under_another_adapter(tmp_path):
    fresh = {"splits.confirmation.seed": "registration"}
    planted(tmp_path, fresh | FAILING | {"name": "first"}).register().verify()
    space, code = planted(tmp_path, fresh), tmp_path / "planted.py"
    code.write_text(code.read_text().replace("float32", "float64").replace("[0].contiguous()", "[0].double()"))
    assert space.register().verify().standing == "post_hoc"
