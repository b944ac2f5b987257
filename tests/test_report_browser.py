"""The pages in a real headless Chromium, with scripts turned off."""

import re
import shutil

import pytest
from report_support import (
    HOSTILE,
    data_of,
    hostile,
    post_hoc,
    refusal_of,
    registration_of,
    scan_study,
    table_study,
    world_protocol,
    world_tables,
)

from dyneff.report.data import Listing
from dyneff.report.notices import render_index, render_refusal
from dyneff.report.pages import render_preregistration, render_report

PAGES = ["plain", "hostile", "hostile-fields", "table", "scan", "preregistration", "refusal", "index"]
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
CONTRASTS = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => v / 255)
    .map(v => v <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour == 'rgba(0, 0, 0, 0)' ? behind(node.parentElement) : colour;
  };
  const nodes = [...document.querySelectorAll('header *, figure *, .glossary *')];
  return nodes.filter(node => !node.closest('.rule')).map(node => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio) / (node instanceof SVGElement ? 3 : 4.5);
  });
}"""


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium on PATH: install Debian's package `chromium`")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def folder(browser, tmp_path_factory):
    plain, odd = world_protocol(), world_protocol(hostile)
    pages = {
        "plain": render_report(data_of(plain, world_tables(plain))),
        "hostile": render_report(post_hoc(odd, world_tables(odd, hostile), hostile)),
        "hostile-fields": render_report(data_of(odd, world_tables(odd, hostile, discs=False), hostile)),
        "table": render_report(data_of(*table_study(hostile, idle=0.2), hostile)),
        "scan": render_report(data_of(*scan_study(hostile), hostile)),
        "preregistration": render_preregistration(registration_of(odd, hostile)),
        "refusal": render_refusal(refusal_of(odd, hostile)),
        "index": render_index([Listing(*map(hostile, "abc"), {hostile("d"): hostile("e")})]),
    }
    folder = tmp_path_factory.mktemp("pages")
    for name, page in pages.items():
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(java_script_enabled=False, offline=True).new_page()


@pytest.fixture
def visit(tab, folder):
    def visit(name, width=1280, media="screen", scheme="light"):
        tab.set_viewport_size({"width": width, "height": 720})
        tab.emulate_media(media=media, color_scheme=scheme)
        tab.goto((folder / f"{name}.html").as_uri())
        return tab

    return visit


@pytest.mark.parametrize("name", PAGES)
def test_a_page_stands_alone_keeps_text_as_text_and_fits_a_phone(visit, tab, name):
    heard = []

    def listen(event):
        heard.append(getattr(event, "url", None) or event.text)

    tab.on("request", listen)
    tab.on("console", listen)
    page = visit(name, width=360)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 800, "height": 720})
    assert page.evaluate("document.documentElement.scrollWidth") == 800
    tab.remove_listener("request", listen)
    tab.remove_listener("console", listen)
    assert heard == [page.url]
    assert page.locator("script, img, .planted").count() == 0
    said = page.locator("html").text_content()
    assert said.count(HOSTILE) >= (name != "plain")
    assert "&lt;" not in said and "&#" not in said


def test_the_verdict_its_claims_and_a_picture_are_on_the_first_screen(visit):
    page = visit("plain")
    for part in (".verdict .known", ".claims", "figure .panels"):
        box = page.locator(f"header {part}").first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert page.locator("header .badge").count() == 5


def test_on_a_phone_reasons_row_names_and_the_way_back_stay_in_view(visit):
    page = visit("plain", width=390)
    page.evaluate(OPEN_ALL)
    why = page.locator(".controls td:last-child").first.bounding_box()
    assert why["x"] + why["width"] <= 390
    page.evaluate("document.querySelectorAll('.scroll').forEach(each => each.scrollLeft = 999)")
    assert page.locator(".cells .own td").first.bounding_box()["x"] < 14
    assert page.locator(".cells .own th").first.bounding_box()["x"] == 14
    page.evaluate("scrollTo(0, 9000)")
    page.mouse.click(30, 15)
    assert page.evaluate("scrollY") == 0


def test_a_term_links_to_its_meaning(visit):
    page = visit("plain")
    page.evaluate(OPEN_ALL)
    for name, meaning in (("patch", "hidden state"), ("M1", "scale"), ("S1", "any unit"), ("split", "set of units")):
        page.get_by_role("link", name=name, exact=True).first.click()
        assert meaning in page.locator(":target").text_content()


def test_a_link_opens_its_claim(visit):
    page = visit("plain")
    assert not page.locator("#claim-3").is_visible()
    page.locator("header th > a:not(.term)", has_text="rank").click()
    assert page.locator("#claim-3").is_visible()
    lost = "[...document.links].filter(a => a.hash && !document.querySelector(a.hash)).length"
    assert page.evaluate(lost) == 0


@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(18, 21, 26)")])
def test_both_colour_schemes_are_legible(visit, scheme, paper):
    page = visit("hostile", scheme=scheme)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
    assert min(page.evaluate(CONTRASTS)) >= 1


def test_print_is_on_white_and_holds_the_verdict_and_the_confirmatory_claims(visit):
    page = visit("plain", width=700, media="print", scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    assert page.locator(".claim:visible h3").all_text_contents() == ["again", "anywhere"]
    assert page.evaluate("document.querySelector('#claim-1 figure').checkVisibility()")
    closed = len(re.findall(rb"/Type /Page\b", page.pdf()))
    page.evaluate(OPEN_ALL)
    assert closed <= 4 < len(re.findall(rb"/Type /Page\b", page.pdf()))
