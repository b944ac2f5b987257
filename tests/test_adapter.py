"""A user's own world, model and metric: what `check` says of them, and what `verify` makes of them."""

from textwrap import indent

import numpy as np
import pytest
from own_study import CAMERA, problems_of, write_study

import dyneff
from dyneff import InputError
from dyneff.store.database import read_database


def model(*lines, base="Model"):
    return f"class Model({base}):\n" + indent("\n".join(lines), "    ")


def stepping(*lines):
    """A model that does these between its own step, which gives `new`, and returning that."""
    head = "def step(self, state, action, observation, noise):"
    body = ["new = super().step(state, action, observation, noise)", *lines, "return new"]
    return model(head, *(f"    {line}" for line in body))


def case(name, code, message, **panel):
    return pytest.param(code, panel, message, id=name)


READ = "def read(self, state): return state['mean']"
WRITE = "def write(self, state, vector): return state | {'mean': vector}"


@pytest.mark.parametrize(
    ("code", "panel"),
    [
        pytest.param("", {}, id="site-and-redraw"),
        pytest.param("Model = Decoding", {"site": None}, id="all-float-leaves"),
        pytest.param(model(READ, WRITE), {"site": None}, id="read-and-write"),
        pytest.param(
            stepping("from tensordict import TensorDict", "new = TensorDict(new, [len(noise)])"),
            {},
            id="tensordict",
        ),
        pytest.param(stepping("state['sample'] += 1", "noise *= 2"), {}, id="in-place"),
        pytest.param(stepping("new['time'] = state.get('time', 0) + 1"), {}, id="not-only-tensors"),
        pytest.param(
            stepping("new['sample'] += torch.randn_like(noise)").replace("(Model)", "(Decoding)"),
            {"site": ["sample"]},
            id="global-generator",
        ),
        pytest.param(model("make = classmethod(lambda cls: cls())"), {"model": "adapter:Model.make"}, id="classmethod"),
        pytest.param(
            stepping("new['sample'] = nn.functional.dropout(new['sample'], 0.5, self.training)"),
            {},
            id="dropout-that-eval-turns-off",
        ),
    ],
)
def test_sound_adapter_has_no_problem(tmp_path, code, panel):
    assert problems_of(write_study(tmp_path, code, panel)) == []


@pytest.mark.parametrize(
    ("code", "panel", "message"),
    [
        case("no-module", "", 'no module "adaptor" beside the protocol', model="adaptor:Model"),
        case("no-factory", "", '"Modle" (did you mean "Model"?)', model="adapter:Modle"),
        case("arguments", "", "unexpected keyword argument 'width'", model={"use": "adapter:Model", "width": 3}),
        case("not-a-module", "def Model(): return 3", "must return a torch.nn.Module"),
        case("not-a-world", "def World(): return 3", "must return a dyneff.World"),
        case(
            "unknown-field",
            "World.fields = ('x', 'vx')",
            '"v" is not a field of the world (did you mean "vx"?)',
        ),
        case("observe", "World.observe = lambda self, state, noise: state.T", "put the unit first"),
        case("no-decoder", "Model = Plain", "no `decode`: add it, or give the panel a `probe`"),
        case(
            "signature",
            model("def step(self, state, observation): ..."),
            "(state, action, observation, noise)",
        ),
        case("unit-not-first", stepping("new['mean'] = new['mean'].T"), "shape [3, 8]: put the 8 units first"),
        case("no-copy", stepping("new['file'] = (each for each in ())"), "state cannot be deep-copied"),
        case("no-state", stepping("new = None"), "`step` must return the state"),
        case("decode", model("def decode(self, state): return state['sample']"), "[8, 3]: make it [8, 2]"),
        case(
            "decode-array",
            model("def decode(self, state): return np.zeros((8, 2))"),
            "ndarray: return one tensor",
        ),
        case("read-alone", model(READ), "both `read` and `write`", site=None),
        case("read", model(READ + "[:, 0]", WRITE), "[8]: make it a tensor [unit, hidden]", site=None),
        case("site", "", 'no float leaf "means" (did you mean "mean"?)', site=["means"]),
    ],
)
def test_wrong_form_is_named(tmp_path, code, panel, message):
    with pytest.raises(InputError) as caught:
        problems_of(write_study(tmp_path, code, panel))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("code", "panel", "message"),
    [
        case(
            "decode-in-place",
            model("def decode(self, state): return state['sample'].mul_(2)[:, :2]"),
            "`decode` changes its inputs in place",
        ),
        case(
            "own-generator",
            stepping("new['sample'] += torch.tensor(np.random.default_rng().normal(size=noise.shape))"),
            "draw only from `noise` or the global generators",
        ),
        case(
            "state-on-the-model",
            stepping("self.count = getattr(self, 'count', 0) + 1", "new['sample'] += 1e-3 * self.count"),
            "keep all that changes in the state and not on the model",
        ),
        case("one-draw-for-all", stepping("new['sample'] += torch.randn(3)"), "draw one for each unit"),
        case("reads-another-row", stepping("new['sample'] += 0.1 * state['sample'][-1]"), "keep rows apart"),
        case(
            "world-generator",
            "World.observe = lambda self, state, noise: np.random.normal(state)",
            "in the world's `observe`",
        ),
        case(
            "dropout",
            model("def train(self, mode):", "    self.drop = nn.Dropout()", "    return self"),
            "dropout is left on in drop: let `eval()` turn it off",
        ),
        case("not-finite", stepping("new['sample'] /= 0"), "not finite: check the weights"),
        case("batch-statistics", stepping("new['mean'] -= new['mean'].mean(0)"), "use no batch statistics"),
        case(
            "write-changes",
            model(READ, WRITE.replace(": vector", ": 2 * vector")),
            "write(read(state)) changes mean, sample: make `write` and `redraw` undo `read`",
            site=None,
        ),
        case(
            "redraw-without-noise",
            model("def redraw(self, state, noise): return state | {'sample': state['mean']}"),
            "write(read(state)) changes sample",
        ),
        case(
            "write-ignored",
            model(READ, "def write(self, state, vector): return state"),
            "`read` must give back what was written",
            site=None,
        ),
        case("velocity-in-an-image", CAMERA, "set the edit's `reveal`"),
        case(
            "site-out-of-reach",
            stepping("new['belief'] = state['sample']"),
            "add the leaves that an observation changes to `site`",
            site=["belief"],
        ),
        case(
            "no-redraw",
            "Model = Decoding",
            "changes nothing downstream: if it holds a distribution, give the model `redraw`",
        ),
        case(
            "site-too-small",
            stepping("new['copy'] = new['mean']")
            + "\n    def decode(self, state): return (state['sample'] + state['copy'])[:, :2] / 2",
            "as copy would differ: add to `site`",
        ),
    ],
)
def test_wrong_behaviour_gets_one_remedy(tmp_path, code, panel, message):
    (problem,) = problems_of(write_study(tmp_path, code, panel))
    assert message in problem


@pytest.mark.parametrize(
    ("code", "message"),
    [
        pytest.param("def drift(rollout): ...", "the arguments do not fit adapter:drift", id="arguments"),
        pytest.param("def drift(rollout, step): return 0.0", "give one value for each unit", id="shape"),
    ],
)
def test_wrong_metric_is_named(tmp_path, code, message):
    with pytest.raises(InputError, match=message):
        problems_of(write_study(tmp_path, code, metrics={"drift": {"use": "adapter:drift", "step": 1}}))


def verified(folder):
    dyneff.register("own.json", workspace=folder)
    verdict = dyneff.verify("own", workspace=folder)
    scores = read_database(folder / verdict.database, "results")["scores"]
    order = np.lexsort([scores[name].astype(str) for name in ("unit", "route")])
    return verdict, {name: values[order] for name, values in scores.items()}


def test_stochastic_scores_do_not_depend_on_the_batch(tmp_path):
    (verdict, whole), (_, parts) = (verified(write_study(tmp_path / str(n), batch=n)) for n in (256, 7))
    assert (verdict.outcome, verdict.standing) == ("supported", "preregistered")
    assert list(whole["unit"]) == list(parts["unit"])
    # The sampling noise is a thousand times the tolerance, so other draws would show.
    assert np.median(whole["M3"][whole["route"] == "native"]) > 1e-3
    for metric in ("M1", "M3", "M4"):
        np.testing.assert_allclose(parts[metric], whole[metric], rtol=0, atol=1e-6)


def test_probe_stands_in_for_a_decoder(tmp_path):
    verdict, scores = verified(write_study(tmp_path, "del Decoding.decode", {"probe": {"fit": "fit"}}))
    assert verdict.outcome == "supported"
    assert scores["M3"][scores["route"] == "addressable"].max() < 0.02


def test_images_show_a_velocity_edit_that_is_revealed(tmp_path):
    edits = {"v": {"fields": ["v"], "amplitudes": [1], "reveal": 1}}
    verdict, scores = verified(write_study(tmp_path, CAMERA, edits=edits))
    assert verdict.outcome == "supported"
    assert scores["M1"][scores["route"] == "no_patch"].min() > 0.8


def test_own_metric_is_stored_and_judged(tmp_path):
    code = "def late(rollout, step): return abs(rollout.decoded - rollout.truth)[:, step, 0]"
    metrics = {"late": {"use": "adapter:late", "step": 3}}
    verdict, scores = verified(write_study(tmp_path, code, metrics=metrics, thresholds={"all": {"late": 1e-5}}))
    assert verdict.outcome != "supported"
    np.testing.assert_allclose(scores["late"][scores["route"] == "no_patch"], 0.3, atol=0.02)


def test_check_reports_a_problem_at_its_panel(tmp_path):
    write_study(tmp_path, "Model = Decoding")
    with pytest.raises(InputError, match=r"own\.json.*panels\.p\.model.*give the model `redraw`"):
        dyneff.check("own.json", workspace=tmp_path)
