"""Tables in memory, and the digest of their rows."""

import numpy as np
import pytest

from dyneff.core import table
from dyneff.core.coded import coded


def random_table(count=300, seed=0):
    """Few distinct values, so that rows tie in every column and some are repeated."""
    rng = np.random.default_rng(seed)
    return {
        "score": rng.choice([-1.5, 0.0, 0.25, np.nan, np.inf], count),
        "route": table.column(rng.choice(["a", "b", "007", "7", ""], count)),
        "rank": rng.integers(0, 3, count),
        "eligible": rng.random(count) < 0.5,
        "panel": table.broadcast(count, {"panel": "fresh"})["panel"],
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_digest_ignores_the_order_of_rows_and_columns(seed):
    rows = random_table(seed=seed)
    shuffled = table.take(dict(reversed(rows.items())), np.random.default_rng(seed).permutation(300))
    assert table.digest_rows(shuffled) == table.digest_rows(rows)


def test_the_digest_notices_any_changed_cell():
    rows = table.take(random_table(40), np.arange(40))
    others = {"score": 5e-324, "route": "c", "rank": 3, "panel": "Fresh"}
    for name in rows:
        for row in range(40):
            values = rows[name].copy()
            values[row] = others.get(name, not values[row])
            assert table.digest_rows(rows | {name: values}) != table.digest_rows(rows)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        pytest.param({"a": [1, 2], "b": [3, 4]}, {"a": [1, 2], "b": [4, 3]}, False, id="swapped-between-rows"),
        pytest.param({"a": [1], "b": [2]}, {"a": [2], "b": [1]}, False, id="swapped-between-columns"),
        pytest.param({"a": [1]}, {"b": [1]}, False, id="renamed"),
        pytest.param({"a": [1]}, {"a": [1, 1]}, False, id="repeated-row"),
        pytest.param({"a": [1, 1, 2]}, {"a": [1, 2, 2]}, False, id="other-row-repeated"),
        pytest.param({"a": [0.1]}, {"a": [np.nextafter(0.1, 1)]}, False, id="last-bit"),
        pytest.param({"a": ["0"]}, {"a": [0]}, False, id="text-for-a-number"),
        pytest.param({"a": ["a", "b,c"]}, {"a": ["a,b", "c"]}, False, id="text-split-elsewhere"),
        pytest.param({"a": [np.nan]}, {"a": [np.inf]}, False, id="nan-for-infinity"),
        pytest.param({"a": [np.nan, 0.0]}, {"a": [-np.nan, -0.0]}, True, id="signs-of-nan-and-zero"),
        pytest.param({"a": np.float32([0.5])}, {"a": [0.5]}, True, id="width-of-a-float"),
    ],
)
def test_which_tables_are_the_same(first, second, same):
    first, second = ({name: table.column(values) for name, values in each.items()} for each in (first, second))
    assert (table.digest_rows(first) == table.digest_rows(second)) is same


def test_the_digest_of_tables_is_pinned():
    scores = table.from_rows(
        [{"unit": "é", "M1": 0.5, "eligible": True}, {"unit": "a", "M1": np.nan, "eligible": False}]
    )
    expected = "sha256:f794de637feec25c0dca9636591c4176cabcb5c34ab4a05fdf0448cb6f1ea419"
    assert table.digest_tables({"scores": scores, "empty": {}}) == expected
    assert table.digest_tables({"units": scores}) != expected


def test_the_digest_of_a_long_table_is_the_one_that_0_1_0_gives():
    count = np.arange(700_001)
    rows = {
        "a": np.where(count % 3, count * 7919 % 1009 - 500.5, np.nan),
        "b": count * 31 % 65_537,
        "c": count % 2 == 0,
    }
    assert table.digest_rows(rows) == "sha256:334190dbef57c73f1e2d06bfda227356fb895626c68e7dfae1fa2d65250b361a"


@pytest.mark.parametrize("names", [["route"], ["panel"], ["rank", "panel", "route", "eligible"]], ids=str)
def test_group_agrees_with_a_loop(names):
    rows, expected = random_table(), {}
    for number, row in enumerate(table.to_rows(rows)):
        expected.setdefault(tuple(row[name] for name in names), []).append(number)
    found = [(key, numbers.tolist()) for key, numbers in table.group(rows, names).items()]
    assert found == sorted(expected.items())


def test_group_tells_many_values_apart():
    assert len(table.group({"a": np.arange(70_000), "b": np.arange(70_000) % 256}, ["b", "a"])) == 70_000
    assert table.group({}, ["a"]) == table.group({"a": np.empty(0)}, ["a"]) == {}


def test_stack_fills_an_absent_column_with_nan():
    stacked = table.stack([{"a": np.array([1.0])}, {}, {"a": np.array([2.0]), "b": np.array([3.0])}])
    np.testing.assert_equal(stacked, {"a": np.array([1, 2]), "b": np.array([np.nan, 3])})


@pytest.mark.parametrize("seed", range(3))
def test_sums_do_not_depend_on_the_order_of_rows(seed):
    rows = {"route": table.column(["a", "b", "a", "a", "a"]), "x": np.array([1e16, 7, 1, -1e16, 0.1])}
    shuffled = table.take(rows, np.random.default_rng(seed).permutation(5))
    np.testing.assert_equal(table.add_up(shuffled, ["x"]), table.add_up(rows, ["x"]))
    counts = table.add_up(shuffled | {"x": np.ones(5, dtype=int)}, ["x"])
    assert table.to_rows(counts) == [{"route": "a", "x": 4}, {"route": "b", "x": 1}]


def test_coded_text_reads_as_plain_text():
    plain = table.column(["b", "a", "b", "é", "a"])
    text = coded([table.narrow_codes(plain[:2]), table.narrow_codes(plain[2:])])
    assert table.digest_rows({"route": text}) == table.digest_rows({"route": plain})
    assert text.tolist() == list(text) == np.concatenate([text]).tolist() == plain.tolist()
    assert (text == "b").tolist() == [True, False, True, False, False]
    assert not (text != plain).any()
    assert (text[3], text[[0, 1]].tolist()) == ("é", ["b", "a"])


def test_coded_numbers_read_as_plain_numbers():
    ranks = coded([table.narrow_codes(np.array([300, 4])), table.narrow_codes(np.array([4]))])
    assert (ranks.dtype, (ranks * 2).tolist(), (ranks > 4).tolist()) == (np.int64, [600, 8, 8], [True, False, False])
    assert table.digest_rows({"rank": ranks}) == table.digest_rows({"rank": np.array([4, 4, 300])})
