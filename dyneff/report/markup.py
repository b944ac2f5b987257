"""Templates → HTML. Every value is escaped, and nothing here imports numpy."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dyneff.core.series import describe
from dyneff.core.text import counted
from dyneff.core.verdict import show, words
from dyneff.report import wording

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        describe=describe,
        show=show,
        words=words,
        when=wording.when,
        number=wording.number,
        percent=wording.percent,
        counted=counted,
        sentence=wording.sentence,
        beside=_beside,
        cited=_cited,
    )
    environment.globals.update(stylesheet=_stylesheet, wording=wording)
    return environment


def _stylesheet(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


def _cited(text: str) -> Markup:
    """With each web address as a link."""
    parts: list[str] = re.split(r"(https?://[^\s<>\"']*[^\s<>\"'.,;)])", text)
    parts[1::2] = [Markup('<a href="{0}" rel="noreferrer">{0}</a>').format(url) for url in parts[1::2]]
    return Markup().join(parts)


def _beside(name: str) -> str:
    """A relative link, whatever the name holds."""
    return "./" + quote(name)
