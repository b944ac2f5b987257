"""Worlds as people have them: discrete, small, with a policy, or only recorded."""

import numpy as np
import pytest
from drifting_study import PATCH, TRIAL, drifting, means, split

import dyneff
from dyneff import InputError

BOARD = """
CELLS = 12


class Board(dyneff.World):
    '''Lights on a ring move on by one cell, or by two while an even number are on. The turn is not judged.'''

    fields = (*(f"cell{k}" for k in range(CELLS)), "turn")
    outputs = fields[:-1]

    def start(self, scenes, rng):
        return np.c_[rng.integers(0, 2, (scenes.count, CELLS)), np.zeros(scenes.count)]

    def act(self, state, rng):
        return 2 - state[:, :-1].sum(axis=1, keepdims=True).astype(int) % 2

    def step(self, state, action):
        return np.c_[np.take_along_axis(state[:, :-1], (np.arange(CELLS) - action) % CELLS, 1), state[:, -1] + 1]

    def readout(self, state):
        return state[:, :-1]

    def observe(self, state, noise):
        return state[:, :-1]


def flip(state, rng):
    rows, cells = np.arange(len(state)), rng.integers(0, 3, len(state))
    state[rows, cells] = 1 - state[rows, cells]
    return state


class Player(Layers):
    def initial(self, batch):
        return torch.zeros(batch, CELLS)

    def step(self, state, action, observation, noise):
        if observation is None:
            assert action.dtype == torch.int64
            return self.memory(state.gather(1, (torch.arange(CELLS) - action) % CELLS))
        return self.memory(8 * observation - 4)

    def decode(self, logits):
        return logits


def mistakes(rollout):
    return ((rollout.decoded > 0) != (rollout.truth > 0.5))[:, 1:].sum(axis=(1, 2))
"""
ON_A_BOARD = {
    "world": "drifting:Board",
    "actions": {"source": "policy"},
    "edits.push": {"fields": ["cell0", "cell1", "cell2"], "use": "drifting:flip"},
    "panels.p.model": "drifting:Player",
    "metrics": {"mistakes": "drifting:mistakes"},
    "thresholds.all": {"mistakes": 0},
    "claims": {
        "scan": TRIAL | {"rank": {"smallest_of": [1, 2, 3]}},
        "confirm": PATCH
        | {"split": "confirmation", "rank": {"from": "scan"}, "controls": [{"route": "no_patch", "must": "fail"}]},
    },
}


def test_a_board_with_a_flip_a_policy_and_a_metric_on_logits(tmp_path):
    space = drifting(tmp_path, ON_A_BOARD, BOARD).register()
    verdict = space.verify()
    assert (verdict.exit_code, verdict.claims["confirm"].selected) == (0, 3)
    # A flip changes the parity. If the edited branch chose its own actions, more than the one light would differ.
    found = means(space, "mistakes", where="split = 'confirmation'")
    assert found == {"factual": 0, "native": 0, "addressable": 0, "no_patch": 4}
    assert space.query("SELECT count(DISTINCT (edited_field, sign)) FROM units") == [(6,)]


def test_an_edit_may_change_only_its_fields(tmp_path):
    with pytest.raises(InputError, match="changes cell2, which its `fields` leave out"):
        drifting(tmp_path, ON_A_BOARD | {"edits.push.fields": ["cell0", "cell1"]}, BOARD).register()


def small(histories):
    return f"Ball.start = lambda self, scenes, rng: rng.integers(0, {histories}, (scenes.count, 1)) * [0.1, 0.01]"


def test_a_small_world_gives_each_history_to_one_judged_unit(tmp_path):
    space = drifting(tmp_path, code=small(100))
    space.pilot()
    piloted = space.query("SELECT fingerprint FROM units WHERE split = 'development' ORDER BY unit")
    assert space.register().verify().exit_code == 0
    assert space.query("SELECT fingerprint FROM units WHERE split = 'development' ORDER BY unit") == piloted
    repeated = "SELECT count(*) FROM units GROUP BY fingerprint HAVING count(*) > 1 AND bool_or(split != 'fit')"
    assert space.query(repeated) == []


@pytest.mark.parametrize("histories", [1, 80])
def test_a_world_that_runs_out_is_refused_before_freezing(tmp_path, histories):
    with pytest.raises(InputError, match="the world has run out of histories"):
        drifting(tmp_path, code=small(histories)).register()


def test_a_condition_must_be_a_feature_of_the_world(tmp_path):
    conditions = [{"anchor": 2, "mass": 1}, {"anchor": 2, "mass": 1000}]
    changes = {"splits.confirmation.anchors": None, "splits.confirmation.conditions": conditions}
    with pytest.raises(InputError, match='"mass" is not a unit feature'):
        drifting(tmp_path, changes).register()


def test_an_edit_that_is_never_seen_has_no_native_and_takes_a_probe(tmp_path):
    unseen = {"edits.push.seen": False}
    with pytest.raises(InputError, match="use `basis: probe`"):
        drifting(tmp_path, unseen).register()
    claim = {key: value for key, value in PATCH.items() if key != "rank"} | {"split": "confirmation"}
    unseen |= {"carriers.svd.basis": "probe", "claims": {"confirm": claim}}
    with pytest.raises(InputError, match="oracle needs the model to see the edit"):
        drifting(tmp_path, unseen | {"claims.confirm.beside": ["oracle"]}).register()
    space = drifting(tmp_path, unseen).register()
    assert space.verify().exit_code == 0
    assert means(space, "recovery") == pytest.approx({"factual": None, "addressable": 1}, abs=1e-3)


def record(folder, groups=120, each=2, changes=None, signs=None, **arrays):
    """`each` pairs of a group have starts of their own. An array that is None is left out."""
    rng, count = np.random.default_rng(0), groups * each
    start, edit = rng.uniform(-1, 1, (count, 1, 2)), rng.choice([-1, 0, 1], (count, 1), p=[0.48, 0.04, 0.48])
    edit = edit if signs is None else signs[:, None]
    time = np.arange(7)[:, None]
    states = start + 0.5 * time * start[..., 1:] * [1, 0]
    edited = states + edit[:, None] * (time >= 2) * np.c_[0.5 * (time - 2), np.ones(7)]
    found = {"observations": states, "edited_observations": edited, "states": states, "edited_states": edited}
    found |= {"edit": edit, "group": np.arange(count) // each} | arrays
    recorded = {
        "world": {"use": "recorded@1", "file": "pairs.npz", "fields": ["x", "v"]},
        "edits.push.amplitudes": None,
    }
    space = drifting(folder, recorded | (changes or {}))
    np.savez(folder / "pairs.npz", **{name: values for name, values in found.items() if values is not None})
    return space


def test_recorded_pairs_are_split_by_group_and_pinned(tmp_path):
    space = record(tmp_path).register()
    verdict = space.verify()
    assert (verdict.exit_code, verdict.claims["confirm"].recovery.median) == (0, pytest.approx(1, abs=1e-3))
    assert "existed before" in str(verdict)
    assert space.query("SELECT \"group\" FROM units GROUP BY 1 HAVING count(*) > 1 AND bool_or(split != 'fit')") == []
    assert space.query("SELECT min(amplitude) FROM units") == [(1,)]
    record(tmp_path, groups=121)
    with pytest.raises(dyneff.RefusedError, match=r"pairs\.npz"):
        space.verify()


def test_pairs_saved_in_another_form_give_the_same_scores(tmp_path):
    plain = record(tmp_path / "plain")
    with np.load(plain.folder / "pairs.npz") as file:
        arrays = {name: np.asfortranarray(each.astype(each.dtype.newbyteorder(">"))) for name, each in file.items()}
    other = record(tmp_path / "other", **arrays | {"edit": arrays["edit"][:, 0]})
    for space in (plain, other):
        space.pilot()
    assert plain.query("SELECT * FROM scores ORDER BY ALL") == other.query("SELECT * FROM scores ORDER BY ALL")


def test_recorded_pairs_may_name_their_splits_and_have_no_states(tmp_path):
    names = np.repeat(["confirmation", "fit", "development"], 80)
    changes = {"panels.p.latent": ["memory"], "claims.confirm.controls": [{"route": "held", "must": "fail"}]}
    space = record(tmp_path, changes=changes, split=names, states=None, edited_states=None).register()
    assert space.verify().exit_code == 0
    found = space.query("SELECT DISTINCT split, pair // 80 FROM units ORDER BY 2")
    assert found == [("confirmation", 0), ("fit", 1), ("development", 2)]


def test_a_rehearsal_shows_the_model_no_confirmation_pair(tmp_path):
    names = np.repeat(["confirmation", "fit", "development"], 80)
    space = record(tmp_path, split=names)
    with np.load(tmp_path / "pairs.npz") as file:
        arrays = dict(file)
    for name in ("observations", "edited_observations"):
        arrays[name][:80] += 1000
    np.savez(tmp_path / "pairs.npz", **arrays)
    code = (
        "\nhonest = Layers.step\ndef step(self, s, a, seen, n):\n    assert seen is None or seen.max() < 500, 'shown'\n"
    )
    (tmp_path / "drifting.py").write_text(
        (tmp_path / "drifting.py").read_text() + code + "    return honest(self, s, a, seen, n)\nLayers.step = step\n"
    )
    space.register()
    with pytest.raises(dyneff.RunError, match="shown"):
        space.verify()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        pytest.param({"groups": 70}, "ran out after", id="too-few-groups"),
        pytest.param({"edit": None}, 'has no array "edit"', id="no-edit"),
        pytest.param({"edit": np.ones((239, 1))}, r"make it \(240, 1\)", id="an-edit-short"),
        pytest.param({"edit": np.ones((240, 2))}, "has 2 columns in `edit`", id="too-many-slots"),
        pytest.param({"edit": np.full((240, 1), np.nan)}, "not finite", id="nan"),
        pytest.param({"group": None, "gruop": np.arange(240)}, 'did you mean "group"', id="misspelt"),
        pytest.param({"observations": np.zeros((7, 240, 2))}, "swap the first two axes", id="time-first"),
        pytest.param({"group": np.array([{}] * 240)}, "cannot be read", id="pickled"),
        pytest.param({"split": np.array(["train"] * 240)}, "whose `split` is ", id="other-split-names"),
        pytest.param({"states": None, "edited_states": None}, "give panels.p `latent`", id="nothing-to-judge-by"),
        pytest.param({"changes": {"horizon": 5}}, "needs 8 frames of `states`", id="too-short"),
        pytest.param(
            {"changes": {"splits.fit": split("fit", 1) | {"anchors": [1]}}}, "first differ at frame 2", id="anchor"
        ),
    ],
)
def test_a_bad_recording_is_named(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        record(tmp_path, **given).register()


@pytest.mark.parametrize(("groups", "each", "piloted"), [(1000, 1, 900), (120, 60, 80)], ids=["pairs", "groups"])
def test_confirming_on_recorded_pairs_that_a_pilot_scored_is_post_hoc(tmp_path, groups, each, piloted):
    space = record(tmp_path, groups, each, {"splits.development.units_per_stratum": piloted})
    space.pilot()
    space.change({"splits.development.units_per_stratum": 32, "splits.development.seed": 23})
    verdict = space.change({"splits.confirmation.seed": 3}).register().verify()
    assert (verdict.outcome, verdict.standing) == ("supported", "post_hoc")


def test_a_pilot_of_the_same_splits_leaves_recorded_pairs_unseen(tmp_path):
    space = record(tmp_path)
    space.pilot()
    assert space.register().verify().standing == "preregistered"


def test_a_recording_that_runs_out_only_with_the_registered_seed_is_refused_before_freezing(tmp_path):
    """One group has a pair of each sign. If the first stratum takes it, the second is one pair short."""
    signs = np.r_[np.resize([1, -1], 128), np.ones(64), -np.ones(32)]
    groups = np.r_[np.arange(192), np.arange(191, 223)]
    names = np.repeat(["fit", "development", "confirmation"], [64, 64, 96])
    changes = {"strata": {"a-up": {"where": {"sign": 1}}, "b-down": {"where": {"sign": -1}}}}
    changes["thresholds"] = {name: {"recovery": {"min": 0.5}} for name in changes["strata"]}
    found = set()
    for title in "abcdef":
        space = record(tmp_path / title, 224, 1, changes | {"title": title}, signs=signs, group=groups, split=names)
        try:
            space.register()
        except InputError as error:
            assert "ran out after 31 pairs" in str(error)
            found.add("refused")
        else:
            found.add(space.verify().outcome)
    assert found == {"refused", "supported"}
