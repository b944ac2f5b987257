"""Weight files as users have them."""

import io
import json

import pytest
import safetensors.torch
import torch
from own_study import write_study
from torch import nn

import dyneff
from dyneff import InputError, RefusedError
from dyneff.adapters.weights import digest_tensors, load_tensors, read_tensors

TENSORS = {"weight": torch.arange(6.0).reshape(2, 3), "bias": torch.tensor([7.0, 8.0])}


def saved(value):
    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()


def under(prefix, factor=1):
    return {prefix + name: factor * value for name, value in TENSORS.items()}


def loaded(content, name="w.pt", key=None, prefix=None):
    load_tensors(model := nn.Linear(3, 2), read_tensors(content, name, key, prefix), name)
    return model


@pytest.mark.parametrize(
    ("content", "options"),
    [
        pytest.param(saved(TENSORS), {}, id="top-level"),
        pytest.param(safetensors.torch.save(TENSORS), {"name": "w.safetensors"}, id="safetensors"),
        pytest.param(saved({"state_dict": TENSORS, "epoch": 3}), {"name": "w.ckpt"}, id="state-dict"),
        pytest.param(saved({"ema": TENSORS, "state_dict": under("", 2)}), {"key": "ema"}, id="key"),
        pytest.param(saved({"agent": {"world": TENSORS}}), {"key": "agent.world"}, id="nested-key"),
        pytest.param(saved({"agent.world": TENSORS}), {"key": "agent.world"}, id="key-with-a-dot"),
        pytest.param(saved(under("wm.") | under("actor.", 2)), {"prefix": "wm."}, id="prefix"),
        pytest.param(saved(under("wm.") | under("wm_ema.", 2)), {"prefix": "wm"}, id="prefix-is-a-whole-name"),
        pytest.param(saved({"agent": under("wm_")}), {"key": "agent", "prefix": "wm_"}, id="key-and-prefix"),
    ],
)
def test_same_weights_from_any_layout(content, options):
    expected = nn.Linear(3, 2)
    expected.load_state_dict(TENSORS)
    assert digest_tensors(loaded(content, **options)) == digest_tensors(expected)


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        pytest.param({"weight": TENSORS["weight"]}, {}, "missing: bias", id="missing"),
        pytest.param(TENSORS | {"gain": torch.ones(1)}, {}, "not in the model: gain", id="surplus"),
        pytest.param(TENSORS | {"bias": torch.ones(4)}, {}, "bias is [4], not [2]", id="shape"),
        pytest.param(under("module."), {}, '"module.": add that to the panel\'s `prefix`', id="prefix-needed"),
        pytest.param({"net": TENSORS, "epoch": 3}, {}, "only net, epoch: set the panel's `key`", id="key-needed"),
        pytest.param({"model": TENSORS}, {"key": "modle"}, 'did you mean "model"?', id="wrong-key"),
        pytest.param(TENSORS, {"prefix": "wm."}, "no tensors there, only weight, bias", id="wrong-prefix"),
        pytest.param([1, 2], {}, "no tensors there", id="list"),
        pytest.param(nn.Linear(3, 2), {}, "save `model.state_dict()`", id="whole-module"),
    ],
)
def test_mismatch_is_named(value, options, message):
    with pytest.raises(InputError) as caught:
        loaded(saved(value), **options)
    assert message in str(caught.value)


@pytest.mark.parametrize("name", ["w.pt", "w.safetensors"])
def test_truncated_file_is_bad_input(name):
    with pytest.raises(InputError, match="cannot be read as weights"):
        loaded(saved(TENSORS)[:50], name)


def test_pickle_with_code_is_refused_unrun(tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(InputError, match="must hold only tensors and plain values"):
        loaded(saved(TENSORS | {"hook": Opens()}))
    assert not (tmp_path / "ran").exists()


def test_tied_weights_need_only_one_name():
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(3, 2))
    model[1].weight = model[0].weight
    load_tensors(model, under("0.") | {"1.bias": torch.zeros(2)}, "w.safetensors")
    assert torch.equal(model[1].weight, TENSORS["weight"])


def test_lazy_module_takes_its_shape_from_the_file():
    load_tensors(model := nn.LazyLinear(2), TENSORS, "w.pt")
    assert torch.equal(model.weight, TENSORS["weight"])


def test_weights_anywhere_on_disk_are_pinned_by_content(tmp_path):
    def study(disk, spread=0.002):
        (tmp_path / disk).mkdir(exist_ok=True)
        path = tmp_path / disk / "last.ckpt"
        path.write_bytes(saved({"agent": {"wm.spread": torch.full((3,), spread)}, "step": 9}))
        panel = {"checkpoints": {"a": str(path)}, "key": "agent", "prefix": "wm."}
        return write_study(tmp_path / "study", panel=panel)

    frozen = dyneff.register("own.json", workspace=study("first"))
    lock = json.loads((tmp_path / "study" / frozen.lock).read_text())
    assert sorted(lock["files"]) == ["<outside>/p/a/last.ckpt", "adapter.py"]
    verdict = dyneff.verify("own", workspace=study("moved"))
    assert (verdict.digest, verdict.outcome) == (frozen.digest, "supported")
    for path in [*(tmp_path / "study").glob("registry/**/*.json"), tmp_path / "study" / verdict.report]:
        assert str(tmp_path) not in path.read_text()
    with pytest.raises(RefusedError, match=r"last\.ckpt"):
        dyneff.verify("own", workspace=study("moved", spread=0.003))
