"""Checkpoints as users have them."""

import argparse
import datetime
import hashlib
import io
import json
import os
import time
from pathlib import Path

import loky
import numpy as np
import pytest
import safetensors.torch
import torch
from own_study import write_study
from torch import nn
from torch.nn.utils import parametrizations

import dyneff
from dyneff import InputError, RefusedError
from dyneff.adapters.weights import load_weights, write_tensors

TENSORS = {"weight": torch.arange(6.0).reshape(2, 3), "bias": torch.tensor([7.0, 8.0])}
TRAINER = {
    "args": argparse.Namespace(rate=0.1, out=Path("logs")),
    "best": np.float32(0.5),
    "step": np.int64(9),
    "random": np.random.RandomState(0).get_state(),
}
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 548105171\n"


def saved(value, **options):
    torch.save(value, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def under(prefix, factor=1):
    return {prefix + name: factor * value for name, value in TENSORS.items()}


@pytest.fixture
def load(tmp_path):
    """Loads a file's bytes, or a value that is saved first, into a model."""

    def load(content, model=None, name="w.pt", key=None, prefix=None):
        model = nn.Linear(3, 2) if model is None else model
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else saved(content))
        load_weights(model, tmp_path / name, name, key, prefix)
        return model

    return load


@pytest.mark.parametrize(
    ("content", "options"),
    [
        pytest.param(TENSORS, {}, id="top-level"),
        pytest.param(TENSORS | {"epoch": 3}, {}, id="beside-a-number"),
        pytest.param(safetensors.torch.save(TENSORS), {"name": "w.safetensors"}, id="safetensors"),
        pytest.param(saved(TENSORS, _use_new_zipfile_serialization=False), {}, id="oldest-format"),
        pytest.param({"state_dict": TENSORS, "epoch": 3}, {"name": "w.ckpt"}, id="state-dict"),
        pytest.param({"state_dict": TENSORS} | TRAINER, {}, id="trainer"),
        pytest.param({"ema": TENSORS, "state_dict": under("", 2)}, {"key": "ema"}, id="key"),
        pytest.param({"agent": {"world": TENSORS}}, {"key": "agent.world"}, id="nested-key"),
        pytest.param({"agent.world": TENSORS}, {"key": "agent.world"}, id="key-with-a-dot"),
        pytest.param(under("wm.") | under("actor.", 2), {"prefix": "wm."}, id="prefix"),
        pytest.param(under("wm.") | under("wm_ema.", 2), {"prefix": "wm"}, id="prefix-is-a-whole-name"),
        pytest.param({"agent": under("wm_")}, {"key": "agent", "prefix": "wm_"}, id="key-and-prefix"),
        pytest.param(under("module."), {}, id="data-parallel"),
        pytest.param(under("_orig_mod.module."), {}, id="compiled-and-parallel"),
        pytest.param(under("module."), {"prefix": "module."}, id="wrapper-given-as-prefix"),
        pytest.param(under("module.wm._orig_mod.") | under("module.pi.", 2), {"prefix": "wm"}, id="prefix-in-wrappers"),
    ],
)
def test_same_weights_from_any_layout(load, content, options):
    torch.testing.assert_close(dict(load(content, **options).state_dict()), TENSORS, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        pytest.param({"weight": TENSORS["weight"]}, {}, "missing: bias", id="missing"),
        pytest.param(TENSORS | {"gain": torch.ones(1)}, {}, "not in the model: gain", id="surplus"),
        pytest.param(TENSORS | under("module.", 2), {}, "not in the model: module.weight", id="wrapped-twin-after"),
        pytest.param(under("module.", 2) | TENSORS, {}, "not in the model: module.weight", id="wrapped-twin-before"),
        pytest.param(TENSORS | {"bias": torch.ones(4)}, {}, "bias is [4], not [2]", id="shape"),
        pytest.param(under("model."), {}, '"model.": add that to the panel\'s `prefix`', id="prefix-needed"),
        pytest.param({"net": TENSORS, "epoch": 3}, {}, "only net, epoch: set the panel's `key`", id="key-needed"),
        pytest.param({"model": TENSORS}, {"key": "modle"}, 'did you mean "model"?', id="wrong-key"),
        pytest.param(TENSORS, {"prefix": "wm."}, "no tensors there, only weight, bias", id="wrong-prefix"),
        pytest.param([1, 2], {}, "no tensors there", id="list"),
        pytest.param(nn.Linear(3, 2), {}, "pickled `torch.nn.modules.linear.Linear`", id="whole-module"),
        pytest.param(TENSORS | {"day": datetime.date(2020, 1, 1)}, {}, "pickled `datetime.date`", id="other-object"),
        pytest.param(TENSORS | {"any": np.array([None])}, {}, "pickled `numpy.dtypes.ObjectDType`", id="object-array"),
        pytest.param(TENSORS | {"bias": torch.ones(2, device="meta")}, {}, "no values for bias", id="meta"),
        pytest.param(saved(TENSORS)[:50], {}, "cannot be read as weights", id="truncated"),
        pytest.param(b"junk", {"name": "w.safetensors"}, "cannot be read as weights", id="not-safetensors"),
    ],
)
def test_mismatch_is_named(load, content, options, message):
    with pytest.raises(InputError) as caught:
        load(content, **options)
    assert message in str(caught.value)


def test_pickle_with_code_is_refused_unrun(load, tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(InputError, match=r"pickled `_?io.open`"):
        load(TENSORS | {"hook": Opens()})
    assert not (tmp_path / "ran").exists()


class Scaled(nn.Linear):
    scale = 1.0

    def get_extra_state(self):
        return {"scale": self.scale}

    def set_extra_state(self, state):
        self.scale = state["scale"]

    def forward(self, inputs):
        return self.scale * super().forward(inputs)


class Versioned(nn.Linear):
    """Its first version stored the weight negated."""

    _version = 2

    def _load_from_state_dict(self, state, prefix, metadata, *rest):
        if metadata.get("version", 1) < 2:
            state[prefix + "weight"] = -state[prefix + "weight"]
        super()._load_from_state_dict(state, prefix, metadata, *rest)


def scaled():
    model = Scaled(3, 2)
    model.scale = 3.0
    return model


def tied(device="cpu"):
    model = nn.Sequential(nn.Linear(3, 3, device=device), nn.Linear(3, 3, device=device))
    model[1].weight = model[0].weight
    return model


def plain():
    return nn.Linear(3, 2)


@pytest.mark.filterwarnings("ignore:.*weight_norm.* is deprecated")
@pytest.mark.parametrize(
    ("trained", "built"),
    [
        pytest.param(scaled, lambda: Scaled(3, 2), id="extra-state"),
        pytest.param(lambda: nn.utils.weight_norm(plain()), lambda: parametrizations.weight_norm(plain()), id="norm"),
        pytest.param(lambda: nn.DataParallel(Versioned(3, 2)), lambda: Versioned(3, 2), id="version-is-kept"),
        pytest.param(plain, lambda: nn.LazyLinear(2), id="lazy"),
        pytest.param(tied, lambda: tied("meta"), id="built-on-meta"),
        pytest.param(lambda: nn.GRU(3, 2), lambda: nn.GRU(3, 2, device="meta"), id="gru-built-on-meta"),
        pytest.param(plain, lambda: nn.Sequential(nn.Identity(), plain()), id="held-by-the-adapter"),
        pytest.param(plain, lambda: nn.DataParallel(plain()), id="model-is-wrapped"),
    ],
)
def test_loaded_model_computes_what_the_trained_one_did(load, trained, built):
    original, inputs = trained(), torch.arange(12.0).reshape(4, 3)
    torch.testing.assert_close(load(original.state_dict(), built())(inputs), original(inputs))


def test_compiled_submodule_in_the_file_or_in_the_model(load):
    compiled = nn.Sequential(torch.compile(plain(), backend="eager"))
    assert torch.equal(load(under("0."), compiled)[0].weight, TENSORS["weight"])
    assert torch.equal(load(compiled.state_dict(), nn.Sequential(plain()))[0].weight, TENSORS["weight"])


def test_placeholder_on_meta_is_nan_beside_the_real_weights(load):
    def ensemble():
        return nn.ModuleDict({"real": plain(), "shape": nn.Linear(3, 2, device="meta")})

    model = load((original := ensemble()).state_dict(), ensemble()).to("cpu")
    assert torch.equal(model["real"].weight, original["real"].weight)
    assert model["shape"].weight.isnan().all()


def test_meta_buffer_that_no_file_holds_is_named(load):
    model = plain()
    model.register_buffer("mask", torch.ones(2, device="meta"), persistent=False)
    with pytest.raises(InputError, match="cannot give values to mask"):
        load(TENSORS, model)


def test_tied_weights_need_only_one_name(load):
    state = tied().state_dict()
    expected = state.pop("1.weight")
    assert torch.equal(load(state, tied())[1].weight, expected)


def test_trained_file_keeps_extra_state(load):
    assert load(write_tensors(scaled()), Scaled(3, 2), name="w.safetensors").scale == 3.0


def tiny_gpt():
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    return GPT2LMHeadModel(config)


@pytest.mark.parametrize(("shard", "files"), [pytest.param("1GB", 1, id="whole"), pytest.param("3KB", 2, id="sharded")])
def test_save_pretrained_folder(tmp_path, shard, files):
    (trained := tiny_gpt()).save_pretrained(tmp_path, max_shard_size=shard)
    assert len(list(tmp_path.glob("*.safetensors"))) == files
    load_weights(adapter := nn.ModuleDict({"gpt": tiny_gpt()}), tmp_path, "runs/a", None, None)
    torch.testing.assert_close(adapter["gpt"].state_dict(), trained.state_dict(), rtol=0, atol=0)


def test_gpt2_as_the_hub_has_it_with_no_head_and_with_its_masks(load):
    published = (trained := tiny_gpt()).transformer.state_dict() | {"h.0.attn.bias": torch.ones(1, 1, 8, 8)}
    torch.testing.assert_close(load(published, tiny_gpt()).state_dict(), trained.state_dict(), rtol=0, atol=0)


def folder_study(tmp_path, files):
    """The checkpoint is a folder of links to nameless files, as in a Hugging Face cache."""
    for name in ("blobs", "snapshot"):
        (tmp_path / name).mkdir()
    for number, (name, content) in enumerate(files.items()):
        (tmp_path / f"blobs/{number}").write_bytes(content)
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{number}")
    return write_study(tmp_path, panel={"checkpoints": {"a": "snapshot"}})


SPREAD = safetensors.torch.save({"spread": torch.full((3,), 0.002)})


def test_factory_may_read_its_checkpoint_but_not_a_hidden_file_beside_it(tmp_path):
    code = """
        def load(checkpoint, name):
            model = Model()
            model.spread.data.fill_(float(open(f"{checkpoint}/{name}").read()))
            return model
    """

    def check(name):
        panel = {"model": {"use": "adapter:load", "name": name}, "load": "factory", "checkpoints": {"a": "run"}}
        write_study(tmp_path, code, panel=panel, beside={"run/spread": "0.002", "run/.spread": "0.002"})
        return dyneff.check("own.json", workspace=tmp_path)

    assert check("spread").problems == ()
    with pytest.raises(InputError, match=r"run/\.spread was read, but is not pinned"):
        check(".spread")


def test_folder_is_pinned_whole(tmp_path):
    folder_study(tmp_path, {"config.json": b"{}", "model.safetensors": SPREAD})
    frozen = dyneff.register("own.json", workspace=tmp_path)
    (tmp_path / "snapshot/.download.lock").touch()
    verdict = dyneff.verify("own", workspace=tmp_path)
    assert (verdict.digest, verdict.outcome) == (frozen.digest, "supported")
    for changed, text in (("blobs/0", "[]"), ("snapshot/added.json", "{}")):
        (tmp_path / "blobs/0").write_text("{}")
        (tmp_path / changed).write_text(text)
        with pytest.raises(RefusedError, match="file snapshot"):
            dyneff.verify("own", workspace=tmp_path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        pytest.param({"model.safetensors": POINTER}, "snapshot/model.safetensors is a Git LFS pointer", id="pointer"),
        pytest.param({"config.json": b"{}"}, "It holds config.json", id="no-weights"),
        pytest.param({"a.safetensors": SPREAD, "b.safetensors": SPREAD}, "a.safetensors, b.safetensors", id="two"),
        pytest.param({"model.safetensors.index.json": b"[]"}, "has no `weight_map`", id="bad-index"),
        pytest.param(
            {"model.safetensors.index.json": b'{"weight_map": {"spread": "../a.pt"}}'},
            "lacks shards that model.safetensors.index.json lists: ../a.pt",
            id="shard-elsewhere",
        ),
    ],
)
def test_bad_folder_is_named(tmp_path, files, message):
    with pytest.raises(InputError) as caught:
        dyneff.check("own.json", workspace=folder_study(tmp_path, files))
    assert message in str(caught.value)


def test_large_file_is_hashed_once_and_a_change_that_hides_its_time_is_still_refused(tmp_path, monkeypatch):
    code = "import hashlib; hashlib.file_digest = None"  # so that a worker which hashed the weights would raise
    weights = write_study(tmp_path, code) / "a.pt"
    time.sleep(2.1)  # a file that was written just now is never taken on trust
    hashed, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, kind: hashed.append(file.name) or file_digest(file, kind))
    try:
        dyneff.register("own.json", workspace=tmp_path)
    finally:
        loky.get_reusable_executor().shutdown()
    assert hashed == [str(weights)]
    before, content = weights.stat(), weights.read_bytes()
    weights.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(RefusedError, match=r"file a\.pt"):
        dyneff.verify("own", workspace=tmp_path)


def test_checkpoint_that_changes_after_it_is_loaded_is_refused(tmp_path):
    code = """
        class Model(Model):
            def decode(self, state):
                open("a.pt", "ab").write(b"more")
                return super().decode(state)
    """
    with pytest.raises(RefusedError, match=r"a\.pt is not the pinned file"):
        dyneff.check("own.json", workspace=write_study(tmp_path, code))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        pytest.param("weights\\a.pt", "separates folders only on Windows: write weights/a.pt", id="backslash"),
        pytest.param("empty", "the folder empty holds no file", id="empty-folder"),
        pytest.param("link.pt", "link.pt is a link to gone.pt, which is not there", id="dead-link"),
        pytest.param("b.pt", "the file b.pt is not there", id="absent"),
    ],
)
def test_why_a_checkpoint_is_not_found(tmp_path, path, message):
    write_study(tmp_path, panel={"checkpoints": {"a": path}}, beside={"weights/a.pt": "", "empty/.gitkeep": ""})
    (tmp_path / "link.pt").symlink_to("gone.pt")
    with pytest.raises(InputError) as caught:
        dyneff.check("own.json", workspace=tmp_path)
    assert message in str(caught.value)


def test_clone_without_git_lfs_is_told_so(tmp_path):
    dyneff.register("own.json", workspace=write_study(tmp_path))
    (tmp_path / "a.pt").write_bytes(POINTER)
    with pytest.raises(RefusedError, match=r"a\.pt is a Git LFS pointer"):
        dyneff.verify("own", workspace=tmp_path)


def test_folder_around_the_protocol_is_no_checkpoint(tmp_path):
    with pytest.raises(InputError, match="takes in the protocol"):
        dyneff.check("own.json", workspace=write_study(tmp_path, panel={"checkpoints": {"a": "."}}))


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
