"""Bad protocols are refused with file, line, field and remedy, and never with a traceback."""

import json
import pickle
import random
import re

import jsonschema
import pytest
from synthetic import DROP, TABLE_STUDY, WORLD_STUDY, edited, paths_in, protocol_of, split

from dyneff.core.errors import InputError
from dyneff.protocol.document import parse_json
from dyneff.protocol.model import Protocol
from dyneff.protocol.read import read_protocol
from dyneff.protocol.values import MAX_BYTES

TEXT = """\
format: 1
name: small
table: {units_per_stratum: 10}
panels:
  all:
    checkpoints: [a, b, c]
    require: 2
coverage: 0.8
thresholds:
  S1: {M1: 1}
claims:
  main:
    panel: all
    route: patch
    controls:
      - {route: sham, must: fail}
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "study.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_protocol(tmp_path / "study.yaml", "study.yaml")

    return read


def problems(call, *arguments):
    with pytest.raises(InputError) as caught:
        call(*arguments)
    assert caught.value.exit_code == 2
    return caught.value.problems


@pytest.mark.parametrize("study", [WORLD_STUDY, TABLE_STUDY], ids=["world", "table"])
def test_good_protocols_meet_the_schema(read, study):
    jsonschema.validate(read(json.dumps(study)).protocol.plain(), Protocol.model_json_schema())


def test_all_problems_at_once_each_with_its_line(read):
    text = TEXT.replace("require: 2", "require: 4").replace("0.8", "80%").replace("controls", "contols")
    text = text.replace("panel: all", "panel: al").replace("{M1: 1}", "{M1: 1}\n  S2: {}") + "name: again\n"
    assert problems(read, text) == [
        "study.yaml:7: panels.all.require: is 4, but the panel has 3 checkpoints",
        'study.yaml:8: coverage: is "80%", but must be a number, with a dot for decimals',
        "study.yaml:11: thresholds.S2: is empty: give at least one item",
        'study.yaml:14: claims.main.panel: "al" is not in `panels` (did you mean "all"?)',
        'study.yaml:16: claims.main.contols: unknown key "contols" (did you mean "controls"?)',
        "study.yaml:18: name: repeats the key on line 2: remove one",
    ]


def test_a_broken_claim_does_not_hide_the_problems_of_a_panel(read):
    found = problems(read, TEXT.replace("require: 2", "require: 4").replace("must: fail", "must: lose"))
    assert [problem.split(": ")[:2] for problem in found] == [
        ["study.yaml:7", "panels.all.require"],
        ["study.yaml:16", "claims.main.controls[0].must"],
    ]


RANK, CLAIM = "claims/rank/rank", "claims/replication"
RANK_FORMS = "but must be a whole number or {smallest_of: …} or {from: …}"
WORSE = {"route": "no_patch", "must": "be_worse", "metrics": ["M1"], "fraction": 0.8}
EQUAL = {"route": "full_hidden", "must": "equal", "to": "native", "tolerance": 0}


def case(name, path, value, text, field=None, also=None):
    """Setting `path` gives one problem, at `field` if that is another place."""
    return pytest.param({path: value} | (also or {}), field or path.replace("/", "."), text, id=name)


@pytest.mark.parametrize(
    ("changes", "field", "text"),
    [
        case("no-ranks", f"{RANK}/smallest_of", [], "is empty: give at least one"),
        case("no-subsets", f"{CLAIM}/for_every", [], "is empty: give at least one"),
        case(
            "empty-subset",
            f"{CLAIM}/for_every",
            [{"where": {}}],
            "is empty",
            "claims.replication.for_every[0].where",
        ),
        case("no-claims", "claims", {}, "is empty"),
        case("no-checkpoints", "panels/fresh/checkpoints", [], "is empty"),
        case("stratum-without-thresholds", "thresholds/S2", DROP, 'none for the stratum "S2"', "thresholds"),
        case("empty-thresholds", "thresholds/S2", {}, "is empty"),
        case("thresholds-without-stratum", "thresholds/S3", {"M1": 1}, '"S3" is not in `strata`'),
        case("unknown-metric", "thresholds/S1/M9", 1, "is not a metric"),
        case("coverage-zero", "coverage", 0, "is 0, but must be above 0"),
        case("coverage-above-one", "coverage", 1.01, "is 1.01, but must be at most 1"),
        case("coverage-true", "coverage", True, "is true, but must be a number"),
        case("coverage-nan", "coverage", "nan", "must be a finite number"),
        case("coverage-missing", "coverage", DROP, "is missing: add it"),
        case(
            "fraction-zero",
            "controls/negative",
            [WORSE | {"fraction": 0}],
            "above 0",
            "controls.negative[0].fraction",
        ),
        case(
            "fraction-missing",
            "controls/negative",
            [WORSE | {"fraction": None}],
            "needs `fraction`",
            "controls.negative[0]",
        ),
        case("stray-argument", "controls/negative/0/tolerance", 1, "does not apply", "controls.negative[0]"),
        case("same-id-twice", "panels/fresh/checkpoints", [1, "1"], "lists 1 twice"),
        case("require-above-the-panel", "panels/fresh/require", 4, "is 4, but the panel has 3"),
        case("require-zero", "panels/fresh/require", 0, "at least 1"),
        case("no-weights", "panels/fresh/train", DROP, "has no weights", "panels.fresh"),
        case("seed-not-a-number", "panels/fresh/checkpoints", [1, "007"], '"007" is a training seed'),
        case("batch-above-the-units", "panels/fresh/train/batch", 21, "an anchor has 20 units"),
        case(
            "confirmatory-selects",
            "claims/rank/role",
            "confirmatory",
            "may not select",
            "claims.rank.rank",
            {"claims/rank/split": "confirmation"},
        ),
        case("confirms-on-development", f"{CLAIM}/split", "development", "is not a confirmation split"),
        case("selects-on-confirmation", "claims/rank/split", "confirmation", "may not select a rank"),
        case("trains-on-confirmation", "panels/fresh/train/split", "confirmation", "may not be trained on"),
        case("fits-on-confirmation", "carriers/velocity/fit", ["fit", "confirmation"], "may not be fitted on"),
        case(
            "probes-on-confirmation",
            "panels/fresh/probe",
            {"fit": "confirmation"},
            "fitted on",
            "panels.fresh.probe.fit",
        ),
        case("fits-on-judged-units", "carriers/velocity/fit", "development", "may not be fitted on"),
        case("judges-fitted-units", "claims/rank/split", "fit", "may not be judged"),
        case("shares-a-seed", "splits/confirmation/seed", 2, 'is also the seed of "fit"'),
        case(
            "late-seed-for-a-fit",
            "splits/fit/seed",
            "registration",
            "only a confirmation split",
            "splits.fit",
        ),
        case("misspelt-seed", "splits/fit/seed", "register", "must be a whole number or `registration`"),
        case("anchor-without-history", "splits/fit/anchors", [0], "use anchors above 0", "splits.fit"),
        case("too-many-units", "splits/fit/units_per_stratum", 10**6, "above the limit of 2,000,000", "splits"),
        case("unknown-panel", f"{CLAIM}/panel", "frsh", 'did you mean "fresh"'),
        case("unknown-split", f"{CLAIM}/split", "confirm", 'did you mean "confirmation"'),
        case("unknown-carrier", f"{CLAIM}/carrier", "x", "choose from: velocity"),
        case("unknown-edits", "splits/fit/edits", "x", "is not in `edits`"),
        case("unknown-need", f"{CLAIM}/needs", ["x"], "is not in `claims`"),
        case(
            "unknown-control-list",
            f"{CLAIM}/controls",
            "x",
            "is not in `controls`",
            "claims.replication.controls[0]",
        ),
        case("unknown-route", f"{CLAIM}/beside", "natve", 'did you mean "native"'),
        case(
            "claims-a-control",
            f"{CLAIM}/route",
            "random",
            "not a route that can be claimed",
            also={f"{CLAIM}/controls": []},
        ),
        case("needs-itself", f"{CLAIM}/needs", "replication", "cycle (replication → replication)"),
        case("cycle-through-from", "claims/rank/needs", "replication", "cycle"),
        case("from-a-fixed-rank", RANK, 4, '"rank" selects no rank', "claims.replication.rank"),
        case("patch-without-a-rank", f"{CLAIM}/rank", DROP, "is missing: the route addressable needs it"),
        case("rank-as-text", RANK, "four", RANK_FORMS),
        case("rank-as-a-list", RANK, [1, 2], RANK_FORMS),
        case("rank-misspelt", RANK, {"form": "x"}, RANK_FORMS),
        case("rank-both-ways", RANK, {"from": "x", "smallest_of": [1]}, RANK_FORMS),
        case("rank-zero", RANK, 0, "must be at least 1"),
        case("rank-zero-in-a-list", RANK, {"smallest_of": [0]}, "at least 1", "claims.rank.rank.smallest_of[0]"),
        case("equals-itself", f"{CLAIM}/controls", [EQUAL | {"route": "native"}], "with itself"),
        case("equals-two-routes", f"{CLAIM}/controls", [EQUAL, EQUAL | {"to": "sham"}], "two different routes"),
        case("too-many-controls", f"{CLAIM}/controls", ["negative"] * 101, "limit of 100"),
        case(
            "one-object",
            "edits/velocity/fields",
            ["A.vx"],
            "wrong_object needs",
            "claims.rank.controls",
            {"claims/rank/controls": [WORSE | {"route": "wrong_object"}]},
        ),
        case(
            "other-slots",
            "splits/fit/edits",
            "shift",
            "other fields",
            "claims.rank.carrier",
            {"edits/shift": {"fields": "A.x", "amplitudes": [1]}, CLAIM: DROP},
        ),
        case("range-upside-down", "strata/S2/where/divergence", {"min": 2, "max": 1}, "swap them"),
        case(
            "range-as-text",
            "strata/S2/where/divergence",
            "big",
            "true or false or a number or {min: …, max: …}",
        ),
        case("basis-misspelt", "carriers/velocity/basis", "pca", "`probe` or {of: …} or {file: …}"),
        case(
            "basis-borrowed-from-itself",
            "carriers/velocity/basis",
            {"of": "velocity"},
            "`basis: svd`",
            "carriers.velocity.basis.of",
        ),
        case("no-version", "world", "two-ball", "write `NAME@VERSION`"),
        case("no-factory", "panels/fresh/model", "adapter:", "`module:name`"),
        case("a-file-for-a-module", "panels/fresh/model", "adapter.py:build", "no `.py`"),
        case("use-not-text", "world/use", [1], "must be text"),
        case("use-missing", "world/use", DROP, "is missing"),
        case("metric-named-as-built-in", "metrics", {"m1": "mine:f"}, "choose another", "metrics.m1"),
        case("world-and-table", "table", {"units_per_stratum": 1}, "give either", "protocol"),
        case("no-horizon", "horizon", DROP, "is missing"),
        case("absolute-file", "files", "/home/me/a.py", "relative to the protocol", "files[0]"),
        case("name-with-a-path", "name", "../x", "letters, digits"),
        case("another-format", "format", 3, "must be `1` or `2`"),
        case("blank-key", "splits/", split("fit", 9), "is not a name", "splits."),
    ],
)
def test_bad_world_study(changes, field, text):
    found = problems(protocol_of, WORLD_STUDY, changes)
    assert any(problem.startswith(f"study.yaml:1: {field}: ") and text in problem for problem in found), found
    assert len(found) == 1 or text == "may not select", found


SELECTOR = {"role": "exploratory", "panel": "all", "route": "patch", "rank": {"smallest_of": [1]}}


@pytest.mark.parametrize(
    ("changes", "field", "text"),
    [
        case("confirmatory-selects", "claims/main/rank", {"smallest_of": [1]}, "may not select a rank"),
        case(
            "selects-and-confirms-on-one-split",
            "claims/x",
            SELECTOR,
            "also used to select",
            "claims.main.split",
        ),
        case("some-name-a-split", "claims/x", SELECTOR | {"split": "dev"}, "all must", "claims.main.split"),
        case(
            "no-count-for-the-split",
            "claims/main/split",
            "x",
            "units_per_stratum",
            also={"table/units_per_stratum": {"y": 1}},
        ),
        case("no-thresholds", "thresholds", {}, "is empty"),
        case("too-many-claims", "claims", dict.fromkeys(map(str, range(201)), SELECTOR), "limit of 200"),
        case("a-run-setting", "horizon", 12, "does not apply to a table study"),
        case("a-model", "panels/all/model", "belief-gru@1", "does not apply to a table study"),
        case("weight-files", "panels/all/checkpoints", {"a": "a.pt", "b": "b.pt"}, "list the ids"),
        case("a-taken-name", "thresholds/S1/Gap", 1, "that name is taken", "claims.main"),
        case("names-alike-but-for-case", "thresholds/S1/m1", 1, "differ only in case", "claims"),
        case("absolute-unit-list", "table/units", "C:\\ids.txt", "relative to the protocol"),
    ],
)
def test_bad_table_study(changes, field, text):
    (problem,) = problems(protocol_of, TABLE_STUDY, changes)
    assert problem.startswith(f"study.yaml:1: {field}: ") and text in problem


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        pytest.param("", ":1: protocol: is empty, but must be a mapping", id="empty"),
        pytest.param("- a", ":1: protocol: is [a], but must be a mapping", id="a-list"),
        pytest.param(TEXT.encode("utf-16"), ": is not UTF-8 text", id="utf-16"),
        pytest.param(TEXT.replace("    require", "\trequire"), "indent with spaces", id="a-tab"),
        pytest.param(TEXT.replace("name: ", "name:\xa0"), "no-break space", id="a-no-break-space"),
        pytest.param(TEXT.replace("c]", "c"), ":7: not valid YAML or JSON", id="an-open-bracket"),
        pytest.param(TEXT + "\0", ": not valid YAML or JSON", id="a-nul"),
        pytest.param(TEXT + 'title: "\\ud800"', ": not valid YAML or JSON", id="half-a-character"),
        pytest.param(TEXT + "---\nname: x", ":17: holds a second document", id="two-documents"),
        pytest.param(TEXT.replace("{M1: 1}", "{M1: 1, M1: 2}"), ":10: thresholds.S1.M1: repeats", id="repeated-key"),
        pytest.param(json.dumps(TABLE_STUDY)[:-1] + ',\n"coverage": 1}', ":2: coverage: repeats", id="in-json"),
        pytest.param(TEXT.replace("{M1: 1}", "{<<: {M1: 2}, M1: 1}"), ":10: merge keys", id="merge-key"),
        pytest.param(TEXT.replace("0.8", "!!python/name:os.system x"), ":8: YAML tags are not read", id="a-tag"),
        pytest.param(TEXT.replace("0.8", "*x"), ":8: *x refers to no finished anchor", id="unknown-alias"),
        pytest.param("a: &a [*a]", ":1: *a refers to no finished anchor", id="endless-alias"),
        pytest.param(TEXT + "[a]: 1", ":17: a key must be a plain name", id="a-list-for-a-key"),
        pytest.param(TEXT.replace("M1: 1", "M1: .inf"), ':10: thresholds.S1.M1: is ".inf"', id="infinity"),
        pytest.param(TEXT.replace("M1: 1", "M1: 1e16"), ":10: thresholds.S1.M1: is too large", id="past-2^53"),
        pytest.param(TEXT.replace("M1: 1", "M1: " + "9" * 5000), "is too large", id="endless-digits"),
        pytest.param("%YAML 1.1\n---\n" + TEXT.replace("0.8", "1:30"), 'coverage: is "1:30"', id="old-yaml"),
        pytest.param("#" * (MAX_BYTES + 1), ": is larger than the limit of", id="too-large"),
        pytest.param(BOMB, "more than the limit of 10,000 values", id="aliases-that-multiply"),
        pytest.param("{a: " * 5000, "nested deeper than the limit of 32", id="too-deep"),
    ],
)
def test_bad_text(read, content, expected):
    (problem,) = problems(read, content)
    assert problem.startswith("study.yaml:") and expected in problem


def test_a_file_that_is_not_there(tmp_path):
    assert problems(read_protocol, tmp_path / "x", "x") == ["x: cannot be read: No such file or directory"]


def test_the_list_of_problems_ends(read):
    found = problems(read, TEXT + "".join(f"key{index}: 1\n" for index in range(500)))
    assert (len(found), found[-1]) == (101, "study.yaml: has more problems than these")


def test_ids_are_read_as_they_are_written(read):
    protocol = read(TEXT.replace("a, b, c", "007, 7, 1.10, 1.1, 12e3, +7, no, 2024-01-02")).protocol
    assert protocol.panels["all"].checkpoints == ("007", "7", "1.10", "1.1", "12e3", "+7", "no", "2024-01-02")


def test_a_factory_gets_plain_values(read):
    arguments = {"whole": 3, "real": 0.5, "nested": {"list": [1, 2.5, None, True, "x"]}}
    protocol = read(json.dumps(edited(WORLD_STUDY, {"world": {"use": "my.worlds:Arm"} | arguments}))).protocol
    assert protocol.world.arguments == arguments
    assert b"dyneff.protocol.document" not in pickle.dumps(protocol)


@pytest.mark.parametrize("text", ['{"a": 1, "a": 2}', '{"a": NaN}', "[-Infinity]"])
def test_strict_json(text):
    with pytest.raises(ValueError, match=r"repeated|not JSON"):
        parse_json(text)


ODD = [
    None,
    True,
    0,
    -1,
    2.5,
    10**15,
    "",
    "x",
    "a\nb",
    [],
    [[]],
    [None],
    ["x"],
    {},
    {"x": 1},
    {"use": {}},
    DROP,
]


def refused_or_sound(call, *arguments):
    try:
        protocol = call(*arguments)
    except InputError as error:
        assert error.problems
        assert all(re.match(r"study\.yaml(:\d+)?: .+$", problem) for problem in error.problems), error.problems
    else:
        assert Protocol.model_validate(protocol.plain()) == protocol
        assert sorted(protocol.claim_order) == sorted(protocol.claims)


@pytest.mark.parametrize("study", [WORLD_STUDY, TABLE_STUDY], ids=["world", "table"])
def test_any_value_anywhere_is_refused_or_sound(study):
    rng, plain = random.Random(0), protocol_of(study).plain()
    for path, _ in paths_in(plain):
        for value in rng.sample(ODD, 4):
            refused_or_sound(protocol_of, plain, {path: value})


def test_any_damage_to_the_text_is_refused_or_sound(read):
    rng = random.Random(0)
    marks = [
        *"{}[]:,&*!|>'\"%@`#?-\\\t\n ",
        "",
        "\n---\n",
        "<<: ",
        "\x85",
        "\ufeff",
        "é",
        '"\\U99999999"',
        "%YAML 2.0\n",
    ]
    for _ in range(400):
        text = list(rng.choice([TEXT, json.dumps(TABLE_STUDY, indent=1)]))
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(marks)
        refused_or_sound(lambda text: read(text).protocol, "".join(text))
