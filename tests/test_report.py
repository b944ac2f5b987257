"""What the pages say, read without a browser."""

import dataclasses
import html
import re
import subprocess
import sys

import numpy as np
import pytest
from report_support import (
    as_released,
    data_of,
    post_hoc,
    refusal_of,
    registration_of,
    scan_study,
    table_study,
    with_facts,
    world_protocol,
    world_tables,
)
from workspaces import ROOT

from dyneff.core import table
from dyneff.core.verdict import OtherStudy, Summary, Wording
from dyneff.registry.lock import Lock
from dyneff.report import pages, wording
from dyneff.report.data import Listing
from dyneff.report.notices import render_index, render_refusal
from dyneff.report.pages import render_preregistration, render_report
from dyneff.store.database import run_query, write_database

PROTOCOL = world_protocol()
TABLES = world_tables(PROTOCOL)


def text(page):
    page = re.sub(r'<a class="term"[^>]*>(.*?)</a>', r"\1", page)
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.S)).split())


def first_screen(data):
    return text(render_report(data).split("</header>")[0])


def without(**values):
    rows = np.all([TABLES["scores"][name] == value for name, value in values.items()], axis=0)
    return TABLES | {"scores": table.take(TABLES["scores"], ~rows)}


@pytest.fixture(scope="module")
def data():
    return data_of(PROTOCOL, TABLES)


@pytest.fixture(scope="module")
def page(data):
    return render_report(data)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        pytest.param(
            lambda: data_of(PROTOCOL, TABLES),
            [
                "Supported, preregistered",
                "2027-01-02 10:20:30 UTC, version 1",
                "None recorded",
                "A pilot passed.",
            ],
            id="supported",
        ),
        pytest.param(
            lambda: data_of(PROTOCOL, world_tables(PROTOCOL, weak="ab")),
            [
                "Not supported, preregistered",
                "The patch (addressable) fell short on 2 of 3 checkpoints. On checkpoint a,",
                "of 120 units of stratum S2 met the thresholds, where 96 must",
            ],
            id="a-failure-names-its-condition",
        ),
        pytest.param(
            lambda: data_of(PROTOCOL, without(split="confirm", checkpoint="b", unit="S1-3")),
            ["Inconclusive, preregistered", "missing unit S1-3"],
            id="inconclusive",
        ),
        pytest.param(
            lambda: post_hoc(PROTOCOL, TABLES),
            [
                "Supported, but post hoc",
                "original rules : ✕ not supported",
                "changed a threshold after the scores were seen",
                "a repeat disagrees",
                "time-stamped 2027-01-02 10:20:30 UTC",
                "On the author's word",
            ],
            id="post-hoc",
        ),
        pytest.param(lambda: data_of(*table_study()), ["Supported, but self-reported"], id="imported"),
    ],
)
def test_first_screen(make, expected):
    data = make()
    said = first_screen(data)
    assert [part for part in (*expected, data.verdict.digest) if part not in said] == []


def test_a_pilot_calls_no_claim_confirmatory():
    page = render_report(data_of(PROTOCOL, TABLES, version=None, frozen=None, standing="exploratory"))
    assert "exploratory pilot" in page
    assert "Confirmatory claims" not in text(page) and 'neutral">confirmatory<' not in page
    assert "registered protocol" not in page


def test_deviations_and_the_original_verdict_are_tabled():
    said = text(render_report(post_hoc(PROTOCOL, TABLES)))
    assert "after the first confirmation score Why M1 was too tight. What had been seen every" in said
    assert "thresholds.S1.M1 a number 0.2 0.25" in said
    assert "The study ✕ not supported ✓ supported" in said
    assert "repeat 1 ✕ not supported again ✕ not supported" in said


def test_a_pass_that_doing_nothing_shares_is_flagged_whatever_it_is_called():
    def backwards(name):
        return name[::-1]

    protocol = world_protocol(backwards)
    page = render_report(data_of(protocol, world_tables(protocol, backwards), backwards))
    assert page.count("but doing nothing passes too") == 1
    section = text(page.split("<h3>esool</h3>")[1].split("</dl>")[0])
    assert "Under the controls of tcirts , the same rollouts are not supported" in section
    assert "meets the same thresholds on 3 of 3" in section


@pytest.mark.parametrize(
    ("idle", "flag"),
    [
        pytest.param(0.9, None, id="the-control-fails"),
        pytest.param(0.2, "but rest passes too", id="the-control-passes"),
    ],
)
def test_an_imported_pass_is_flagged_from_the_other_claims(idle, flag):
    said = first_screen(data_of(*table_study(idle=idle)))
    assert flag in said if flag else "but rest" not in said


def test_a_pass_is_flagged_when_only_a_paired_control_undoes_it():
    protocol, tables = table_study(idle=0.1)
    plain = protocol.plain()
    del plain["claims"]["full"]["controls"][0]
    assert "but it fails the controls of full" in first_screen(data_of(protocol.changed(**plain), tables))


def test_a_pass_stays_flagged_when_only_another_claim_beats_doing_nothing():
    plain = PROTOCOL.plain()
    plain["claims"]["strict"]["controls"][-1] |= {"must": "be_worse", "metrics": ["M1"], "fraction": 0.6}
    data = data_of(PROTOCOL.changed(**plain), TABLES)
    assert data.verdict.claims["strict"].outcome == "supported"
    said = text(render_report(data))
    assert said.count("but doing nothing passes too") == 1 and "The evidence that it did is in strict" in said


def test_a_failure_that_native_shares_is_laid_to_the_model(page):
    scores = dict(TABLES["scores"])
    scores["M3"] = np.where(scores["split"] == "confirm", 9.0, scores["M3"])
    assert first_screen(data_of(PROTOCOL, TABLES | {"scores": scores})).count("the model itself fails here") == 2
    assert "the model itself fails here" not in page


def test_a_patch_that_misses_by_far_more_than_native_is_not_excused():
    scores = dict(TABLES["scores"])
    unit = np.array([int(name.split("-")[1]) for name in scores["unit"]])
    missing = {"native": 26, "addressable": 90}  # of 120, where 24 may
    misses = np.any([(scores["route"] == route) & (unit < count) for route, count in missing.items()], axis=0)
    scores["M3"] = np.where(misses & (scores["split"] == "confirm"), 9.0, scores["M3"])
    said = text(render_report(data_of(PROTOCOL, TABLES | {"scores": scores})))
    assert (
        "The control native should have passed, but fell short on every checkpoint. On checkpoint a, 94 of 120" in said
    )
    assert "the model itself fails here" not in said.split("anywhere")[0]


def test_every_control_that_failed_gets_a_plain_sentence():
    protocol, tables = table_study(idle=0.1)
    steer, rest = tables["scores"]["error"][:100].reshape(2, 50)
    page = render_report(data_of(protocol, tables))
    said = text(page.split("<dt>What failed</dt>")[1].split("</dd>")[0])
    assert said == (
        "The control rest should have failed, but passed too on every checkpoint. "
        "On checkpoint a, 50 of its 50 units met the thresholds, where at most 39 may. "
        "The control rest should have done worse than steer, unit by unit, but kept up with it too well on every "
        f"checkpoint. On checkpoint a, it was worse on error in only {sum(rest > steer)} of 50 units, "
        "where 40 are needed."
    )
    assert "must fail, and does not" not in page


@pytest.mark.parametrize("name", ["paper", "beyond", "beyond-lstm"])
def test_a_bundled_study_cites_its_paper_and_describes_its_strata_outside_its_lock(name):
    lock = Lock.model_validate_json((ROOT / f"registry/{name}/v1.lock.json").read_text("utf-8"))
    page = render_preregistration(registration_of(lock.protocol, lock=lock, digest=lock.digest))
    assert 'href="https://arxiv.org/abs/2608.15156"' in page and "no part of what was frozen" in page
    assert all(re.search(f"<dfn>{stratum}</dfn> the two discs [^<]* †", page) for stratum in lock.protocol.strata)
    assert "arxiv.org" not in render_preregistration(registration_of(lock.protocol))


def test_a_mended_judge_is_shown_beside_the_recorded_verdict():
    today = data_of(PROTOCOL, world_tables(PROTOCOL, weak="ab"))
    recorded = data_of(PROTOCOL, TABLES).verdict
    beside = Summary(label="today", outcome=today.verdict.outcome, claims=today.verdict.claims)
    page = render_report(dataclasses.replace(today, verdict=recorded.changed(rejudged=beside)))
    said = text(page.split("</header>")[0])
    assert "Recorded as supported" in said and "on the same scores: ✕ not supported" in said
    assert "again ✓ supported ✕ not supported" in said and 'class="verdict weakened"' in page


def test_a_claims_line_gives_units_and_recovery_beside_native_and_the_factual_error(data, page):
    assert "again ✓ supported 3 of 3 4 240 0.89 (0.89 to 0.89) 1.00 0.020 It holds" in first_screen(data)
    assert "The patch is 2.50 (2.50 to 2.50) times as long" in text(page)
    assert (
        "is 0.75 (0.75 to 0.75) from the nearest natural states, where the state after seeing the edit is 0.25"
        in text(page)
    )


def test_results_without_effects_still_render_and_claim_none():
    page = render_report(data_of(PROTOCOL, as_released(TABLES)))
    assert "could not be drawn" not in page and "What happened to a typical unit" in page.split("</header>")[0]
    assert "Recovery" not in text(page) and "How natural" not in page


def test_a_held_patch_and_one_that_need_not_last_are_marked(data):
    claims = data.verdict.claims | {"again": data.verdict.claims["again"].changed(held=True, lasting=False)}
    said = first_screen(dataclasses.replace(data, verdict=data.verdict.changed(claims=claims)))
    assert "new units. held: patched at several steps not lasting" in said and said.count("held:") == 1


def test_the_error_bound_is_in_words_and_the_level_is_the_cells(data):
    assert "the chance of passing by luck has no bound" in first_screen(data)
    said = text(render_report(data_of(*scan_study())))
    assert "gets it supported at most 5% of the time" in said
    assert "what a cell needs: 87 of 100 units" in said and "what a cell needs: 80 of 100 units" in said
    assert (
        "selects site late, carrier svd, rank 2" in said
        and "It holds. with site late, carrier svd" in said
        and "score ≥ 0.5" in said
    )
    assert "steer (carrier probe) must be worse on score" in said


def test_an_authors_words_and_citations_are_shown():
    page = render_report(data_of(*scan_study()))
    assert "<dfn>all</dfn> every scene" in page and "<dfn>score</dfn> 1 for a hit" in page
    assert '<a href="https://example.org/a" rel="noreferrer">https://example.org/a</a>.' in page
    said = text(render_report(data_of(PROTOCOL.changed(descriptions={"random": "a useless patch"}), TABLES)))
    assert "random a useless patch: a random patch of the same length" in said


def test_a_world_describes_a_stratum_that_has_no_words_of_its_own():
    words = {"near": "two discs side by side", "contact": "contact", "speed": "the top speed"}
    strata = {name: {"scenes": "near", "where": {"contact": False, "speed": {"max": 2}}} for name in PROTOCOL.strata}
    said = text(render_report(data_of(PROTOCOL.changed(strata=strata), with_facts(TABLES, descriptions=words))))
    assert "S1 two discs side by side. Only units with: no contact; the top speed at most 2" in said


def test_words_that_were_amended_after_the_scores_are_not_shown_as_frozen():
    frozen = Wording(
        version=1, title=PROTOCOL.title, scope="One disc.", prior_knowledge="", asks={"again": "A little."}
    )
    others = [OtherStudy(study="earlier", outcome="not_supported", state="not supported, preregistered")]
    said = text(render_report(data_of(PROTOCOL, TABLES, frozen_wording=frozen, others=others)))
    mark = "Reworded after the scores were seen, and not preregistered:"
    assert f"A little. {mark} It holds on new units." in said and "confirmatory A little." in said
    assert f"One disc. {mark} Two discs." in said
    assert "Other studies in this workspace: earlier not supported, preregistered" in said


def test_a_figure_that_could_not_be_computed_is_named():
    failed = table.from_rows([{"figure": "the examples of again", "error": "MemoryError"}])
    assert "Computing the examples of again failed" in render_report(data_of(PROTOCOL, TABLES | {"failures": failed}))


def test_a_repeat_gives_the_effects_that_the_ledger_lacks_and_the_page_says_so():
    recorded = data_of(PROTOCOL, as_released(TABLES)).verdict.claims
    claims = {name: claim.changed(units=None) for name, claim in recorded.items()}
    data = data_of(PROTOCOL, TABLES, binding=False, claims=claims)
    assert "240 0.89 (0.89 to 0.89)" in first_screen(data) and "are those of a repeat" in text(render_report(data))


def test_a_model_that_predicts_ahead_or_is_sampled_is_said_to():
    panels = {name: panel.plain() | {"lead": 1, "samples": 16} for name, panel in PROTOCOL.panels.items()}
    said = text(render_report(data_of(PROTOCOL.changed(panels=panels), TABLES)))
    assert "It predicts the next frame" in said and "the mean of 16 rollouts" in said
    assert "steps after the first prediction" in said.split("Each claim")[0]


def test_the_same_rows_in_any_order_give_the_same_bytes(data, page):
    rng = np.random.default_rng(1)
    shuffled = {name: table.take(rows, rng.permutation(table.size(rows))) for name, rows in TABLES.items()}
    assert render_report(data) == page
    assert render_report(dataclasses.replace(data, tables=shuffled)) == page


@pytest.mark.parametrize(
    "absent", ["effects", "steps", "spectrum", "measures", "trajectories", "facts", "checks", "units"]
)
def test_any_table_but_the_scores_may_be_absent(absent):
    page = render_report(data_of(PROTOCOL, {k: v for k, v in TABLES.items() if k != absent}))
    assert "</html>" in page and "could not be drawn" not in page


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("value", "every"), [(np.nan, 1), (np.inf, 3), (1e308, 2), (0.0, 1), (-1.0, 2)])
def test_wild_numbers_never_reach_a_coordinate(value, every):
    tables = {name: dict(rows) for name, rows in TABLES.items()}
    columns = {
        "scores": ["M1", "M3", "recovery", "patch_length"],
        "effects": ["effect", "true_effect"],
        "trajectories": ["value", "score"],
        "measures": ["value"],
    }
    for name, names in (columns | {"spectrum": ["share"], "steps": ["squared"]}).items():
        for column in names:
            tables[name][column] = tables[name][column].copy()
            tables[name][column][::every] = abs(value) if name == "steps" else value
    for kept in (tables, {name: rows for name, rows in tables.items() if name != "facts"}):
        page = render_report(data_of(PROTOCOL, kept))
        assert "could not be drawn" not in page
        assert not re.findall(r"""(?:[xy][12]?|d|r|transform)="[^"]*(?:nan|inf)[^"]*"|\b(?:nan|inf)\b""", page)


def test_the_sql_gives_the_numbers_that_are_shown(data, page, tmp_path):
    write_database(tmp_path / "results.duckdb", data.tables, data.judgement)
    section = page.split('id="claim-2"')[1]
    queries = [html.unescape(each) for each in re.findall(r'<pre class="sql">(.*?)</pre>', section, re.S)[:4]]
    cells, controls, pairings, medians = (run_query(tmp_path / "results.duckdb", sql)[1] for sql in queries)
    assert (len(cells), len(controls), len(pairings), len(medians)) == (30, 12, 12, 30)
    result = data.judgement.claims["anywhere"]
    cell = result.trials[result.deciding[0]].checkpoints[0].cells[0]
    assert medians[0][:3] == ("a", "addressable", "S1")
    assert medians[0][3:] == pytest.approx((cell.metrics["M1"].median, cell.metrics["M3"].median))


def test_the_sql_quotes_names(tmp_path):
    data = data_of(*table_study(lambda name: f"{name}'\"; --"))
    write_database(tmp_path / "results.duckdb", data.tables, data.judgement)
    queries = re.findall(r'<pre class="sql">(.*?)</pre>', render_report(data), re.S)
    counts = [len(run_query(tmp_path / "results.duckdb", html.unescape(sql))[1]) for sql in queries]
    assert counts == [4, 4, 2, 4, 2, 2]


def test_the_page_does_not_grow_with_the_rows():
    small, large = (render_report(data_of(*table_study(units=units))) for units in (300, 30_000))
    assert "Thinned to 256 of 30,000 units" in large
    assert len(large) < len(small) + 2000


def test_tables_beyond_the_limit_are_left_out_and_said_to_be(data, page, monkeypatch):
    monkeypatch.setattr(pages, "MOST_NUMBERS", 1000)
    limited = render_report(data)
    assert "are left out" not in page and "These tables are left out" in limited
    assert limited.count('<table class="cells">') == 3 * 6


def test_the_preregistration_says_each_claim_in_words():
    said = text(render_preregistration(registration_of(PROTOCOL)))
    assert "Registered, no verdict yet" in said
    assert "the smallest rank that passes, of 1, 2, 4, 8" in said
    assert "wrong_object must be worse on M1 and M3 in 80% of units" in said


def test_a_refusal_shows_the_differences():
    said = text(render_refusal(refusal_of(PROTOCOL)))
    assert "in 2 places" in said and "claims.new absent {panel: [a]}" in said


def test_the_index_holds_only_relative_links():
    page = render_index([Listing("a", "", "refused", {"report": "pilots/a.html", "odd": "javascript:go()"})])
    assert re.findall(r'<a href="([^"]*)"', page) == ["./pilots/a.html", "./javascript%3Ago%28%29"]


def test_notices_import_no_numpy():
    code = "import sys, dyneff.report.notices, dyneff.report.formats; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("share", "expected"),
    [(0, "0%"), (1e-5, "0.1%"), (0.8, "80%"), (0.99999, "99.9%"), (1 - 1e-16, "100%"), (1, "100%")],
)
def test_a_share_is_never_rounded_to_all_or_none(share, expected):
    assert wording.percent(share) == expected
