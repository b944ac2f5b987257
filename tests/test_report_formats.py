"""The claims table as Markdown, LaTeX and CSV."""

import csv
import io
import re

import pytest
from markdown_it import MarkdownIt
from report_support import data_of, table_study, world_protocol, world_tables

from dyneff.core.verdict import Caveat
from dyneff.report.formats import claims_table

VERDICT = data_of(*table_study()).verdict


def saying(text):
    claim = VERDICT.claims["full"].changed(reason=text)
    return VERDICT.changed(claims={text: claim}, caveats=[Caveat(kind="related", text=text + ".")])


@pytest.mark.parametrize("style", ["markdown", "latex", "csv"])
def test_each_style_carries_standing_and_digest(style):
    text = claims_table(VERDICT, style)
    assert VERDICT.digest in text and re.search("self.reported", text)
    assert text.index("full") < text.index("bare")
    pilot = VERDICT.changed(version=None, frozen=None, standing="exploratory")
    assert "confirmatory" not in claims_table(pilot, style)


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("markdown", "| again | confirmatory | supported | 4 | 3 | 240 | 0.89 (0.89, 0.89) | 1.00 | 0.02 |"),
        ("latex", "again & supported & 4 & 3 & 240 & 0.89 (0.89, 0.89) & 1.00 & 0.02 \\\\"),
        ("csv", ",240,0.8888888888888888,0.8888888888888888,0.8888888888888888,1.0,1.0,1.0,0.02,0.02,0.02,"),
    ],
)
def test_each_style_carries_effects_with_intervals(style, expected):
    protocol = world_protocol()
    assert expected in claims_table(data_of(protocol, world_tables(protocol)).verdict, style)


def test_a_table_study_gives_coverage_with_its_interval():
    data = data_of(*table_study())
    assert "| 2 | 50 | 1.00 (0.93, 1.00) |" in claims_table(data.verdict, "markdown", data.judgement)


@pytest.mark.parametrize(
    "text",
    [
        "a|b\\|c",
        "<img src=x>",
        "![x](https://a.example) *b* _c_ `d` ~~e~~",
        "&amp; $x$",
        "# a",
        "1. a",
        "- a",
    ],
)
def test_markdown_keeps_text_as_text(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(claims_table(saying(text), "markdown"))
    plain = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert plain.count([("text", text)]) == 2
    assert plain[-1] == [("text", text + ".")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("a_b & 5% #1 $", r"a\_b \& 5\% \#1 \$"),
        ("^^5c~", r"\textasciicircum{}\textasciicircum{}5c\textasciitilde{}"),
        ("[1] a--b", "{[}1{]} a-{}-b"),
        ("a\n\nb", "a b"),
    ],
)
def test_latex_keeps_text_as_text(text, expected):
    assert f"  {expected} & supported & 2 & 50 \\\\\n" in claims_table(saying(text), "latex")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t =1", "'=1"),
        ("a;=1", "a;'=1"),
        ('a, "b"=c', 'a, "b"=c'),
    ],
)
def test_csv_holds_no_formula(text, expected):
    (row,) = csv.DictReader(io.StringIO(claims_table(saying(text), "csv")))
    assert (row["claim"], row["reason"], row["standing"]) == (expected, expected, "self_reported")
