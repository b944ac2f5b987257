"""The pages in a real headless Chromium, with scripts turned off."""

import re
import shutil

import pytest
from report_support import (
    data_of,
    post_hoc,
    refusal_of,
    registration_of,
    table_study,
    world_protocol,
    world_tables,
)

from dyneff.report.data import Listing
from dyneff.report.notices import render_index, render_refusal
from dyneff.report.pages import render_preregistration, render_report

PAGES = ["plain", "hostile", "hostile-fields", "table", "preregistration", "refusal", "index"]
HOSTILE = "\"'></title></svg></pre><img class=planted src=planted.png>{{7*7}}&amp;"
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
CONTRASTS = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => v / 255)
    .map(v => v <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour == 'rgba(0, 0, 0, 0)' ? behind(node.parentElement) : colour;
  };
  return [...document.querySelectorAll('header *, figure *')].map(node => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio) / (node instanceof SVGElement ? 3 : 4.5);
  });
}"""


def hostile(text):
    return text + HOSTILE + "W" * 60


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


def test_the_verdict_and_every_claim_are_on_the_first_screen(visit):
    page = visit("plain")
    box = page.locator("header").bounding_box()
    assert box["y"] + box["height"] < 720
    assert page.locator("header .badge").count() == 5


def test_a_link_opens_its_claim(visit):
    page = visit("plain")
    assert not page.locator("#claim-3").is_visible()
    page.locator("header").get_by_role("link", name="rank").click()
    assert page.locator("#claim-3").is_visible()
    lost = "[...document.links].filter(a => a.hash && !document.querySelector(a.hash)).length"
    assert page.evaluate(lost) == 0


@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(18, 21, 26)")])
def test_both_colour_schemes_are_legible(visit, scheme, paper):
    page = visit("hostile", scheme=scheme)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
    assert min(page.evaluate(CONTRASTS)) >= 1


def test_print_is_on_white_and_opens_what_is_closed(visit):
    hidden = "[...document.querySelectorAll('details table')].filter(e => !e.checkVisibility()).length"
    assert visit("table").evaluate(hidden) > 0
    page = visit("table", width=700, media="print", scheme="dark")
    assert page.evaluate(hidden) == 0
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    closed = len(re.findall(rb"/Type /Page\b", page.pdf()))
    page.evaluate(OPEN_ALL)
    assert closed == len(re.findall(rb"/Type /Page\b", page.pdf())) > 1
