"""Reading scores that were computed elsewhere."""

import json
import math

import duckdb
import numpy as np
import pytest
from synthetic import TABLE_STUDY, protocol_of

from dyneff.core.errors import InputError
from dyneff.core.table import to_rows
from dyneff.judge.claims import judge
from dyneff.store.score_file import read_scores

SMALL = {
    "table/units_per_stratum": 2,
    "panels/all": {"checkpoints": ["007"], "require": 1},
    "thresholds": {"Süd": {"M1": 1}},
}
HEADER = "checkpoint,stratum,route,unit,M1"
ROWS = ["007,Süd,patch,07,0.25", "007,Süd,patch,7,1.5"]
PLAIN = "\n".join([HEADER, *ROWS, ""])
OBJECTS = [
    {"checkpoint": "007", "stratum": "Süd", "route": "patch", "unit": "07", "M1": 0.25},
    {"M1": 1.5, "unit": 7, "route": "patch", "stratum": "Süd", "checkpoint": "007"},
]
LINES = "".join(json.dumps(each) + "\n" for each in OBJECTS)
SERIES = {"panel": "", "checkpoint": "007", "split": "", "route": "patch", "base": "", "carrier": ""}
SERIES |= {"fitted_on": "", "site": "", "rank": 0, "beta": 1.0, "stratum": "Süd", "eligible": True}
EXPECTED = [SERIES | {"unit": "07", "M1": 0.25}, SERIES | {"unit": "7", "M1": 1.5}]


@pytest.fixture
def read(tmp_path):
    def read(content, changes=None, name="scores.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_scores(path, "scores", protocol_of(TABLE_STUDY, SMALL | (changes or {})))

    return read


@pytest.fixture
def parquet(tmp_path):
    def parquet(query):
        duckdb.connect().sql(query).write_parquet(str(tmp_path / "made.parquet"))
        return (tmp_path / "made.parquet").read_bytes()

    return parquet


def with_column(name, *cells):
    return "\n".join(f"{line},{cell}" for line, cell in zip([HEADER, *ROWS], [name, *cells], strict=True))


def with_scores(*cells):
    rows = (f"007;Süd;patch;u{index};{cell}" for index, cell in enumerate(cells))
    return "\n".join([HEADER.replace(",", ";"), *rows])


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(PLAIN, id="plain"),
        pytest.param(PLAIN.rstrip(), id="no-last-line-end"),
        pytest.param("\ufeff" + PLAIN.replace("\n", "\r\n"), id="bom-and-crlf"),
        pytest.param(PLAIN.replace("\n", "\r\n", 2), id="mixed-line-ends"),
        pytest.param(PLAIN.replace(",", "\t"), id="tabs"),
        pytest.param(PLAIN.replace(",", ";"), id="semicolons"),
        pytest.param(PLAIN.replace(",", ";").replace(".", ","), id="decimal-commas"),
        pytest.param("\n" + PLAIN.replace("\n", "\n\n  \n,,,,\n"), id="blank-lines"),
        pytest.param(PLAIN.replace(",", " , "), id="spaces-round-cells"),
        pytest.param('"' + PLAIN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"', id="all-quoted"),
        pytest.param("\n".join([HEADER, *(row + "," for row in ROWS)]), id="separator-after-every-row"),
        pytest.param(PLAIN.replace("ü", "u\u0308"), id="decomposed-accents"),
        pytest.param(PLAIN.replace("checkpoint", "Checkpoint"), id="header-in-another-case"),
        pytest.param(with_column("m1", 9, 9), id="a-column-that-differs-in-case"),
        pytest.param(with_column("note,note", '"a,\nb",c', '#,"a""b"'), id="awkward-extra-columns"),
        pytest.param(with_column("rank,split,gap,anchor", "x,x,x,x", ",,,"), id="optional-columns-unasked"),
        pytest.param("Scores, run 3\n# sep=;\n" + PLAIN, id="lines-above-the-header"),
        pytest.param(PLAIN + '007,,other,,oops\n7,Süd,patch,7,"1,500"', id="unused-rows"),
        pytest.param("\n".join([HEADER, *ROWS[::-1]]), id="row-order"),
        pytest.param(LINES, id="json-lines"),
        pytest.param("\ufeff\n" + LINES.replace("\n", "\r\n\r\n"), id="json-lines-from-windows"),
        pytest.param(LINES.replace("{", '{"m1": [9], "a/b\'": {"M1": 9}, '), id="json-lines-with-more-keys"),
    ],
)
def test_spellings_of_one_table(read, content):
    assert sorted(to_rows(read(content)[0]), key=lambda row: row["unit"]) == EXPECTED


def test_columns_have_the_types_that_the_rules_read(read):
    kinds = {name: values.dtype for name, values in read(PLAIN)[0].items() if values.dtype != object}
    assert kinds == {"rank": np.int64, "beta": np.float64, "eligible": np.bool_, "M1": np.float64}


@pytest.mark.parametrize("name", ["s*.csv", "s[1].csv", "it's {a,b}?.gz", "route=other/s.parquet"])
def test_a_path_is_one_literal_file(read, name):
    read(PLAIN.replace("0.25", "9"), name="s1.csv")
    assert to_rows(read(PLAIN, name=name)[0]) == EXPECTED


@pytest.mark.parametrize("kind", ["DOUBLE", "FLOAT", "DECIMAL(4, 2)", "VARCHAR"])
def test_parquet(read, parquet, kind):
    content = parquet(
        f"SELECT {{'M1': [1]}} AS nested, '007' AS checkpoint, 'Süd' AS stratum, 'patch' AS route, unit, "
        f"M1::{kind} AS M1 FROM (VALUES ('07', 0.25), ('7', 1.5)) AS t(unit, M1)"
    )
    assert to_rows(read(content, name="route=other/scores.parquet")[0]) == EXPECTED


def test_parquet_numbers_as_ids_and_nulls(read, parquet):
    rows = "(VALUES (7, NULL::DOUBLE, true), (8, 0.1::DOUBLE + 0.2, NULL)) AS t(unit, M1, eligible)"
    scores, _ = read(parquet(f"SELECT '007' AS checkpoint, 'Süd' AS stratum, 'patch' AS route, * FROM {rows}"))
    np.testing.assert_equal(scores["M1"], [np.nan, 0.1 + 0.2])
    assert (scores["unit"].tolist(), scores["eligible"].tolist()) == (["7", "8"], [True, False])


def test_parquet_problems_name_the_row(read, parquet):
    content = parquet("SELECT '007' AS checkpoint, 'Süd' AS stratum, 'patch' AS route, 1 AS unit, 'x' AS M1")
    with pytest.raises(InputError, match="scores, row 1: M1 is 'x'"):
        read(content)
    with pytest.raises(InputError, match="scores: is damaged"):
        read(content[:-20])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        pytest.param(["1e-4", "+1", ".5", "2.", "1E2", "−3"], [1e-4, 1, 0.5, 2, 100, -3], id="numbers"),
        pytest.param(["", "NaN", "nan", "NA", "n/a", "NULL", "#N/A"], [math.nan] * 7, id="missing"),
        pytest.param(["inf", "-Infinity", "1e999"], [math.inf, -math.inf, math.inf], id="infinite"),
        pytest.param(["0,125", "1,234", "1,5e-3", "2"], [0.125, 1.234, 0.0015, 2], id="decimal-commas"),
        pytest.param(["1.234", "0.5"], [1.234, 0.5], id="decimal-dots"),
        pytest.param(["0.38875516163789126"], [0.38875516163789126], id="every-digit"),
    ],
)
def test_scores(read, cells, expected):
    np.testing.assert_equal(read(with_scores(*cells))[0]["M1"], expected)


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        pytest.param("eligible", ["TRUE", "false"], [True, False], id="words"),
        pytest.param("eligible", ["0", "1.0"], [False, True], id="numbers"),
        pytest.param("eligible", ["yes", ""], [True, False], id="empty"),
        pytest.param("eligible", ["NA", "T"], [False, True], id="missing"),
        pytest.param("Eligible", ["no", "1"], [False, True], id="header-in-another-case"),
    ],
)
def test_eligibility(read, header, cells, expected):
    assert read(with_column(header, *cells))[0]["eligible"].tolist() == expected


def test_optional_columns_are_read_when_claims_ask(read):
    claim = {"panel": "all", "route": "patch", "split": "test", "rank": 4}
    claim |= {"for_every": [{"where": {"anchor": 7, "hit": True}}], "controls": ["same"]}
    changes = {"claims/main": claim, "table/columns": {"anchor": "frame", "unit": "id"}}
    changes["controls"] = {"same": [{"route": "twin", "must": "equal", "to": "patch", "tolerance": 0}]}
    content = """checkpoint,stratum,route,id,M1,split,rank,frame,hit,gap
        007,Süd,patch,a,1,test,4.0,7,true,
        007,North,twin,#b,1,test,,7,1,0.5
        008,Süd,patch,a,x,test,4,7,true,x
        007,Süd,patch,a,x,dev,4,7,true,x
        007,Süd,sham,a,x,test,x,x,x,x
        007,Süd,sham,b,x,test,x,x,x,x
        007,Süd,patch,a,x,test,8,7,true,x
        007,Süd,patch,a,x,test,4,7,false,x"""
    scores, notes = read(content, changes)
    columns = ("stratum", "unit", "split", "rank", "anchor", "hit", "gap")
    np.testing.assert_equal(
        [[row[name] for name in columns] for row in to_rows(scores)],
        [["Süd", "a", "test", 4, 7, 1, math.nan], ["North", "#b", "test", 0, 7, 1, 0.5]],
    )
    assert notes == [
        "1 row of checkpoints that no claim uses: 008 (1)",
        "1 row of splits that no claim uses: dev (1)",
        "2 rows of routes that no claim uses: sham (2)",
        "1 row of ranks that no claim uses: 8 (1)",
        "1 row whose anchor and hit no `for_every` selects",
    ]


def test_notes_name_unread_lines_and_columns(read):
    assert read(PLAIN)[1] == []
    assert read("A title\n\n" + with_column("is_eligible", 0, 0))[1] == [
        "1 line above the header on line 3: not read",
        "columns that no claim reads: is_eligible",
    ]


@pytest.mark.parametrize(
    ("content", "changes", "expected"),
    [
        pytest.param("\n \n", {}, ["scores: is empty"], id="empty"),
        pytest.param(PLAIN.encode("utf-16"), {}, ["scores: is not UTF-8 text: save"], id="utf-16"),
        pytest.param(PLAIN.encode("latin-1"), {}, ["scores: is not UTF-8 text: save"], id="latin-1"),
        pytest.param(
            PLAIN.replace("unit,M1", "unit_id,score"),
            {},
            [
                'no column "M1": add it',
                'no column "unit": add it, or name another in `table.columns.unit` (did',
            ],
            id="missing-columns",
        ),
        pytest.param(PLAIN, {"table/columns": {"eligible": "ok"}}, ['no column "ok"'], id="named-eligible"),
        pytest.param(PLAIN, {"claims/main/rank": 4}, ['no column "rank"'], id="rank-asked-for"),
        pytest.param(with_column("M1", 0, 0), {}, ['the column "M1" 2 times: keep one'], id="repeated-column"),
        pytest.param(LINES.replace("{", '{"M1": 0, ', 1), {}, ['the column "M1" 2 times'], id="repeated-key"),
        pytest.param(
            with_scores("oops", 1, "true", "1.2.3").replace("\n", "\n\n", 2),
            {},
            [
                "scores:3: M1 is 'oops', but it must be a number: write",
                "scores:6: M1 is 'true'",
                "scores:7: M1",
            ],
            id="text-for-scores",
        ),
        pytest.param(
            with_column("note", '"a\nb"', "c").replace("1.5", "x"),
            {},
            ["scores:4: M1 is 'x'"],
            id="after-a-long-cell",
        ),
        pytest.param("\n" + LINES.replace("1.5", '"x"'), {}, ["scores:3: M1 is 'x'"], id="text-in-json"),
        pytest.param(with_scores("1,234"), {}, ["scores:2: M1 is '1,234', but its mark"], id="lone-comma"),
        pytest.param(with_scores("0.5", "0,5", "1,234"), {}, ["scores:4: M1 is '1,234'"], id="comma-among-dots"),
        pytest.param(with_scores("0,5", "1.234"), {}, ["scores:3: M1 is '1.234', but its"], id="dot-among-commas"),
        pytest.param(with_scores("1,234.5"), {}, ["M1 is '1,234.5', but it must be a number"], id="thousands"),
        pytest.param(
            PLAIN.replace(",07,", ", ,") + ",Süd,patch,8,1\n007,,,9,1",
            {},
            [
                "scores:2: unit is blank",
                "scores:4: checkpoint is blank",
                "scores:5: stratum is",
                "scores:5: route is",
            ],
            id="blank-ids",
        ),
        pytest.param(
            with_column("eligible", 2, "maybe"),
            {},
            ["scores:2: eligible is '2', but it must be true or false", "scores:3: eligible is 'maybe'"],
            id="eligible-neither",
        ),
        pytest.param(
            with_column("rank", "four", 4),
            {"claims/main/rank": 4},
            ["scores:2: rank is 'four'"],
            id="text-for-a-rank",
        ),
        pytest.param(
            PLAIN + "007,Süd,patch,8\n007,Süd,patch,9,0,5\n007,Süd,patch,10,x",
            {},
            ["scores:4: has 4 cells, but the header has 5", "scores:5: has 6 cells", "scores:6: M1 is 'x'"],
            id="ragged-rows-among-other-problems",
        ),
        pytest.param(PLAIN + "007,Süd,patch,8,1,2,3,4\n", {}, ["scores:4: has 8 cells"], id="far-too-many-cells"),
        pytest.param(
            with_column("note", "", "").replace("1.5", "1,5"),
            {},
            ["scores:3: has 7 cells"],
            id="shifted-by-a-comma",
        ),
        pytest.param(PLAIN.replace("07,0", '"07,0'), {}, ["scores:2: opens a quote"], id="open-quote"),
        pytest.param(
            with_column("note", '"a\nb"', '"c') + "\n" + ROWS[0],
            {},
            ["scores:4: opens a quote"],
            id="open-quote-in-the-last-cell",
        ),
        pytest.param(LINES + "[1]\n", {}, ["scores:3: is not a JSON object"], id="not-an-object"),
        pytest.param(LINES + '{"unit": \n', {}, ["scores:3: is not a JSON object"], id="cut-off-json"),
        pytest.param(with_scores(*"x" * 50), {}, ["M1 is 'x'"] * 20 + ["scores: and 30 more problems"], id="capped"),
    ],
)
def test_bad_files(read, content, changes, expected):
    with pytest.raises(InputError) as caught:
        read(content, changes)
    assert len(caught.value.problems) == len(expected), caught.value.problems
    for problem, part in zip(caught.value.problems, expected, strict=True):
        assert part in problem


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(InputError, match="scores: cannot be read"):
        read_scores(tmp_path / name, "scores", protocol_of(TABLE_STUDY))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(HEADER, id="no-rows"),
        pytest.param(PLAIN.replace("007,", "7,"), id="another-checkpoint"),
        pytest.param(PLAIN.replace("patch,7", "Patch,7"), id="a-misspelt-route"),
        pytest.param(PLAIN + ROWS[0], id="a-repeated-row"),
        pytest.param(PLAIN + "007,North,patch,8,0", id="an-unregistered-stratum"),
    ],
)
def test_what_is_readable_but_incomplete_is_left_to_the_rules(read, content):
    scores, _ = read(content)
    assert judge(protocol_of(TABLE_STUDY, SMALL), {"scores": scores}).outcome == "inconclusive"


def test_a_long_file_keeps_each_row_together(read):
    count = 150_000
    rows = "".join(f"007,Süd,patch,{index},{index if index % 7 else ''}\n" for index in range(count))
    scores, _ = read(f"{HEADER}\n{rows}")
    units = scores["unit"].astype(int)
    np.testing.assert_equal(scores["M1"], np.where(units % 7, units, np.nan))
    assert len(units) == count


@pytest.mark.parametrize("content", [PLAIN, LINES], ids=["csv", "json-lines"])
def test_a_damaged_file_is_read_or_refused_by_name(read, content):
    rng = np.random.default_rng(0)
    for _ in range(25):
        text = list(content)
        for place in rng.integers(len(text) // 3, len(text), 2):
            text[place] = ["", '"', ",", "\n", "\0", "{", "'", "\\"][rng.integers(8)]
        try:
            read("".join(text))
        except InputError as error:
            assert all(problem.startswith("scores") for problem in error.problems)
