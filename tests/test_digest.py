"""Any changed value changes the digest and is shown. Nothing cosmetic does."""

import hashlib
import json
import random

import pytest
from pydantic import BaseModel, ValidationError
from synthetic import DROP, TABLE_STUDY, WORLD_STUDY, edited, paths_in, protocol_of

from dyneff.protocol.diff import differences
from dyneff.protocol.model import Protocol
from dyneff.protocol.read import read_protocol
from dyneff.registry.lock import Lock, compare, make_lock

# Every field of format 1, none at its default. The parts need not make a study that could run.
SUBJECT = {"panel": "p", "split": "s", "carrier": "c"}
EVERYTHING = {
    "format": 1,
    "name": "everything",
    "title": "Größe ≤ 4 😀",
    "prior_knowledge": "Two\nlines.",
    "scope": 'A "quoted" word.',
    "world": {"use": "two-ball@1", "noise": 0.02, "more": {"list": [1, True, None, "x"]}},
    "table": {
        "columns": {
            name: f"{name}_id"
            for name in (
                "checkpoint",
                "stratum",
                "route",
                "unit",
                "rank",
                "anchor",
                "split",
                "eligible",
                "gap",
            )
        },
        "units_per_stratum": {"s": 3},
        "units": "ids.txt",
    },
    "horizon": 12,
    "visible": [0, 1],
    "actions": {"source": "uniform", "low": [-1], "high": [2.5]},
    "batch": 64,
    "strata": {"S": {"scenes": "wide", "where": {"hit": True, "phase": -1, "gap": {"min": 1e-7, "max": 3}}}},
    "edits": {
        "e": {
            "fields": ["x"],
            "amplitudes": {"x": [0.1]},
            "together": True,
            "reveal": 1,
            "where": {"ok": False},
        }
    },
    "splits": {
        "s": {
            "role": "confirmation",
            "edits": "e",
            "anchors": [5, 7],
            "units_per_stratum": 9,
            "seed": "registration",
            "strata": ["S"],
            "horizon": 24,
        },
        "t": {
            "role": "fit",
            "edits": "e",
            "conditions": [{"anchor": 7, "phase": -1}],
            "units_per_stratum": 8,
            "seed": 2**53 - 1,
        },
    },
    "panels": {
        "p": {
            "model": {"use": "adapter:build", "width": 256},
            "checkpoints": ["1", "2"],
            "require": 2,
            "train": {
                "split": "t",
                "updates": 5,
                "batch": 4,
                "learning_rate": 0.01,
                "final_learning_rate": 0.001,
                "decay_every": 2,
                "weight_decay": 0,
                "clip": 1,
            },
            "weights": "weights",
            "key": "state",
            "prefix": "net.",
            "site": ["h"],
            "probe": {"fit": "t", "ridge": 0.5},
        },
        "q": {"checkpoints": {"a": "a.pt"}, "require": 1},
    },
    "files": ["adapter.py"],
    "carriers": {
        "c": {
            "fit": ["t"],
            "basis": {"of": "d"},
            "map": {"ridge": 0.001, "products": True},
            "refine": {"updates": 3, "batch": 2, "learning_rate": 0.5},
        }
    },
    "metrics": {"mine": {"use": "adapter:score"}},
    "coverage": 0.75,
    "scales": {"x": 0.6472089235448364},
    "thresholds": {"S": {"M1": 0.38875516163789126}},
    "controls": {"list": [{"route": "random", "must": "be_worse", "metrics": ["M1"], "fraction": 0.9}]},
    "claims": {
        "first": SUBJECT | {"role": "exploratory", "route": "oracle", "rank": {"smallest_of": [1, 4]}},
        "second": SUBJECT
        | {
            "asks": "Does it?",
            "needs": ["first"],
            "route": "addressable",
            "rank": {"from": "first"},
            "for_every": [{"where": {"anchor": 5}, "fit": {"anchor": 7}}],
            "controls": ["list", {"route": "sham", "must": "equal", "to": "factual", "tolerance": 1e-7}],
            "beside": ["native"],
            "thresholds": {"S": {"M3": 2}},
        },
    },
    "diagnostics": {"d": SUBJECT | {"kind": "sweep", "rank": 64, "route": "oracle", "betas": [0, 0.5]}},
}
# The same in format 2, with every field that is newer than format 1.
EVERYTHING_2 = edited(
    EVERYTHING,
    {
        "format": 2,
        "confidence": 0.9,
        "lasting": False,
        "cites": ["A paper"],
        "descriptions": {"S": "Wide scenes"},
        **{f"table/columns/{name}": f"{name}_id" for name in ("panel", "site", "carrier", "beta")},
        "edits/flip": {"fields": ["x"], "use": "adapter:flip", "seen": False},
        "panels/r": {"checkpoints": ["r"], "require": 1, "latent": ["h"], "load": "factory", "lead": 1, "samples": 4},
        "sites": {"h": {"leaves": ["h"]}, "L0": {"module": "gpt.h.0", "token": -1, "axis": 1, "call": 0}},
        "carriers/mine": {"fit": ["t"], "method": {"use": "adapter:Mine", "depth": 2}, "ranked": False, "at": [0, 1]},
        "carriers/sae": {"fit": ["t"], "basis": {"file": "sae-{checkpoint}.npy"}, "map": "none"},
        "thresholds/S/gain": {"min": 0.5, "max": 2},
        "controls/own": [{"route": "oracle", "must": "fail", "site": "h", "carrier": "sae", "beta": 2, "rank": 3}],
        "claims/first/site": {"best_of": ["h", "L0"]},
        "claims/first/beta": {"best_of": [1, 2]},
        "claims/second/site": {"from": "first"},
        "claims/second/lasting": False,
        "diagnostics/d/site": "h",
    },
)
FILES = {"adapter.py": b"x = 1\n", "ids.txt": b"a\n", "a.pt": b"\r\n", "weights/1.safetensors": b"1"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "weights").mkdir()
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


def lock_of(plain, folder):
    return make_lock(Protocol.model_validate(plain), folder)


def test_the_digest_of_format_1_is_pinned(folder):
    assert (
        lock_of(EVERYTHING, folder).digest == "sha256:961e1b52d417fdb4a9854019d808f4af0fcb207a7e984bad7934985b2b6bbc7c"
    )


def test_the_digest_of_format_2_is_pinned(folder):
    assert (
        lock_of(EVERYTHING_2, folder).digest
        == "sha256:b5f36f21025a8ecf5b2c0871d044ccad4ed5350f1fdbf1e8825025707ece8907"
    )


def test_the_pinned_fixture_sets_every_field():
    fields, given = set(), set()

    def visit(value):
        if isinstance(value, BaseModel):
            for name, field in type(value).model_fields.items():
                fields.add((type(value), name))
                if getattr(value, name) != field.get_default(call_default_factory=True):
                    given.add((type(value), name))
                visit(getattr(value, name))
        elif isinstance(value, dict | tuple):
            for item in value.values() if isinstance(value, dict) else value:
                visit(item)

    visit(Protocol.model_validate(EVERYTHING_2 | {"lasting": True}))  # its default depends on the format
    assert fields == given


def test_the_digest_can_be_worked_out_from_the_lock_file(tmp_path):
    lock = make_lock(protocol_of(TABLE_STUDY), tmp_path)
    canonical = json.dumps(json.loads(lock.text()), sort_keys=True, separators=(",", ":")).replace(":1.0", ":1")
    assert lock.digest == "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


@pytest.mark.parametrize("plain", [EVERYTHING, EVERYTHING_2], ids=["format-1", "format-2"])
def test_a_lock_reads_back_the_same(folder, plain):
    lock = lock_of(plain, folder)
    assert Lock.model_validate_json(lock.text()).digest == lock.digest


WORDS = ["confirmatory", "exploratory", "fit", "development", "pass", "closure", "addressable", "trained", 7]


def others(value):
    if isinstance(value, bool):
        return [not value, int(value), DROP]
    if isinstance(value, float):
        return [value * (1 + 2**-52) or 5e-324, DROP]
    if isinstance(value, int):
        return [value + 1, value - 1, value == 1, DROP]
    if isinstance(value, str):
        return [value + " ", value.swapcase(), *WORDS, DROP]
    return [value[::-1], value * 2, DROP] if isinstance(value, list) else [0, DROP]


def test_any_changed_value_changes_the_digest_and_is_shown(folder):
    lock = lock_of(EVERYTHING_2, folder)
    registered, plain, changed = lock.digest, lock.protocol.plain(), set()
    rng = random.Random(0)
    for path, value in paths_in(EVERYTHING_2):
        choices = others(value)
        for other in [choices[0], *rng.sample(choices[1:], 1), *choices[1:] * (path.endswith("role"))]:
            try:
                found = lock_of(edited(plain, {path: other}), folder)
            except ValidationError:
                continue
            shown = compare(lock, found)
            assert bool(shown) == (found.digest != registered), (path, other)
            # A list of one reads the same backwards, and the order of ranks means nothing.
            assert shown or other == value or path.endswith("smallest_of"), (path, other)
            stem = path.replace("/", ".").rstrip(".0123456789")
            assert not shown or any(
                stem.startswith(each.path.split("[")[0]) or each.path.startswith(stem) for each in shown
            )
            changed |= {path} if shown else set()
    assert len(changed) > 150


@pytest.mark.parametrize("name", FILES)
def test_a_changed_or_missing_file_changes_the_digest(folder, name):
    lock = lock_of(EVERYTHING, folder)
    (folder / name).write_bytes(b"\n")
    edited_lock = lock_of(EVERYTHING, folder)
    (folder / name).unlink()
    for found in (edited_lock, lock_of(EVERYTHING, folder)):
        assert found.digest != lock.digest
        assert [each.path for each in compare(lock, found)] == [f"file {name}"]


def test_line_ends_of_pinned_text_do_not_matter(folder):
    lock = lock_of(EVERYTHING, folder)
    (folder / "adapter.py").write_bytes(b"x = 1\r\n")
    assert lock_of(EVERYTHING, folder).digest == lock.digest


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param({"a": {"b": 0.8}}, {"a": {"b": 0.7}}, ["a.b: 0.8 → 0.7"], id="a-number"),
        pytest.param({"a": [1, 2]}, {"a": [1, 3]}, ["a[1]: 2 → 3"], id="an-item"),
        pytest.param({"a": [1, 2]}, {"a": [1]}, ["a: [1, 2] → [1]"], id="a-shorter-list"),
        pytest.param({"a": 1}, {"b": 1}, ["a: 1 → absent", "b: absent → 1"], id="a-key"),
        pytest.param({"a": 1}, {"a": True}, ["a: 1 → true"], id="one-is-not-true"),
        pytest.param({"a": 1}, {"a": "1"}, ["a: 1 → 1 (a number → text)"], id="one-is-not-text"),
        pytest.param({"a": None}, {}, ["a: absent → absent (null or absent)"], id="null-is-not-absent"),
        pytest.param({"a": 1, "b": 0.0}, {"b": -0.0, "a": 1.0}, [], id="the-same"),
    ],
)
def test_differences(before, after, expected):
    assert [str(each) for each in differences(before, after)] == expected


def spell(value, rng, indent=""):
    """YAML for a value, with every cosmetic choice made at random."""
    if isinstance(value, dict):
        items = rng.sample(list(value.items()), len(value))
        if indent is None or not items or (indent and rng.random() < 0.3):
            return "{" + ", ".join(f"{spell(key, rng)}: {spell(item, rng, None)}" for key, item in items) + "}"
        inner = indent + " " * rng.randint(1, 4)
        gaps = ["\n", "\n\n", "  # a: comment\n"]
        return "".join(f"{rng.choice(gaps)}{indent}{spell(key, rng)}: {spell(item, rng, inner)}" for key, item in items)
    if isinstance(value, list):
        if indent and value and rng.random() < 0.5:
            return "".join(f"\n{indent}- {spell(item, rng, None)}" for item in value)
        return "[" + ", ".join(spell(item, rng, None) for item in value) + "]"
    if isinstance(value, str):
        return rng.choice([f"'{value}'", json.dumps(value), value or '""'])
    if isinstance(value, bool) or value is None:
        return rng.choice([json.dumps(value), json.dumps(value).title()])
    return rng.choice([repr(value), f"{value:.17e}", f"{value:+.17E}", repr(float(value))])


STUDY = edited(WORLD_STUDY, {"title": "Größe 😀", "panels/fresh/checkpoints": ["1", "2", "3"]})


@pytest.fixture
def digest_of(tmp_path):
    def digest_of(text):
        (tmp_path / "study.yaml").write_bytes(text.encode())
        return make_lock(read_protocol(tmp_path / "study.yaml", "study.yaml").protocol, tmp_path).digest

    return digest_of


@pytest.mark.parametrize("seed", range(12))
def test_no_spelling_changes_the_digest(digest_of, seed):
    rng = random.Random(seed)
    text = rng.choice(["", "---", "%YAML 1.1\n---"]) + spell(protocol_of(STUDY).plain() if seed % 2 else STUDY, rng)
    text = rng.choice(["", "\ufeff"]) + text.replace("\n", rng.choice(["\n", "\r\n"]))
    assert digest_of(text) == digest_of(json.dumps(STUDY))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(json.dumps(STUDY, indent="\t"), id="indented-with-tabs"),
        pytest.param(json.dumps(STUDY, separators=(",", ":"), sort_keys=True), id="packed-and-sorted"),
        pytest.param(json.dumps(STUDY, separators=("\n,", "\n:\t")), id="broken-before-each-colon"),
        pytest.param(json.dumps(STUDY, ensure_ascii=False).replace("ö", "o\u0308"), id="decomposed-accents"),
        pytest.param(json.dumps(STUDY).replace("1e-06", "0.000001"), id="no-exponent"),
        pytest.param(json.dumps(STUDY).replace("0.8", '"0.80"'), id="a-quoted-number"),
        pytest.param(json.dumps(edited(STUDY, {"carriers/velocity/map": {"ridge": 1e-4}})), id="a-default-written"),
        pytest.param(json.dumps(edited(STUDY, {"carriers/velocity/fit": ["fit"]})), id="a-list-of-one"),
    ],
)
def test_no_json_layout_changes_the_digest(digest_of, text):
    assert digest_of(text) == digest_of(json.dumps(STUDY))
