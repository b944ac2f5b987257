"""What each term on a page means, and the links from a term to its meaning."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

from markupsafe import Markup

from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import metrics_in, reference_routes, routes_of
from dyneff.report import meanings
from dyneff.report.statements import Statements

_BUNDLED = json.loads(Path(__file__).with_name("bundled.json").read_text(encoding="utf-8"))
"""Words for the studies that ship with dyneff, by digest. Their locks were released without any."""


class Term(NamedTuple):
    name: str
    meaning: str
    anchor: str
    later: bool
    """Whether the words were added to the study after it was frozen."""
    afterwards: str
    """What the author changed them to once scores had been seen."""


class Glossary:
    def __init__(
        self, protocol: Protocol, digest: str, said: Statements, world: Mapping[str, str] | None = None
    ) -> None:
        """`world` has the world's words for its scenes and features."""
        later = {name: _BUNDLED["descriptions"][name] for name in _BUNDLED["studies"].get(digest, ())}
        self.later_cites: list[str] = _BUNDLED["cites"] if later else []
        self.groups: dict[str, list[Term]] = {}
        self._terms: dict[str, Term] = {}
        given = later | {name: each.text for name, each in said.descriptions.items()}
        for heading, found in _groups(protocol, world or {}, given):
            for name, meaning in found.items():
                anchor = f"term-{sum(map(len, self.groups.values())) + 1}"
                afterwards = ""
                if heading != "Words" and name in given:
                    # An author may add to what dyneff means by a route or a metric, and cannot replace it.
                    kept = meaning if heading in ("Routes", "Metrics") else ""
                    meaning = ": ".join(filter(None, (given[name], kept))) or meaning
                    afterwards = said.descriptions[name].afterwards if name in said.descriptions else ""
                self._terms[name] = Term(name, meaning, anchor, name in later, afterwards)
                self.groups.setdefault(heading, []).append(self._terms[name])
        # A stratum called `all`, or the route `held`, is also an everyday word, so prose does not link it.
        self._forms = {name: term for name, term in self._terms.items() if not re.fullmatch("[a-z]+", name)}
        for term in self.groups["Words"]:
            plural = meanings.PLURALS.get(term.name, term.name + "s")
            forms = (term.name, plural, term.name.capitalize(), plural.capitalize())
            self._forms |= {form: term for form in forms if form not in self._forms}
        names = "|".join(map(re.escape, sorted(self._forms, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w.-])({names})(?![\w-])")

    def link(self, name: str, text: str = "") -> Markup:
        """The name, or a text for it, as a link if it is a term."""
        return _link(text or name, self._terms[name]) if name in self._terms else self.prose(text or name)

    def prose(self, text: str, words: bool = True) -> Markup:
        """The text, with a link at the first mention of each term. Without `words`, only names are linked."""
        parts: list[str] = self._pattern.split(text)
        seen = set() if words else set(self.groups["Words"])
        for place in range(1, len(parts), 2):
            if (term := self._forms[parts[place]]) not in seen:
                seen.add(term)
                parts[place] = _link(parts[place], term)
        return Markup().join(parts)


def _link(text: str, term: Term) -> Markup:
    hint = shorten(term.meaning, 80, placeholder="…")
    return Markup('<a class="term" href="#{}" title="{}">{}</a>').format(term.anchor, hint, text)


def _groups(
    protocol: Protocol, world: Mapping[str, str], given: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """A table's routes and metrics mean nothing to dyneff, so only their author can describe them."""
    claims = protocol.claims.values()
    routes = {route for claim in claims for route in (*routes_of(protocol, claim), *reference_routes(protocol, claim))}
    strata = sorted({name for claim in claims for name in protocol.strata_of(claim)})
    metrics = sorted(metrics_in(protocol) | (set() if protocol.table else {"recovery"}))
    if protocol.table:
        yield "Words", meanings.TABLE_WORDS
        groups = {"Strata": strata, "Routes": sorted(routes), "Metrics": metrics}
        yield from ((heading, {name: "" for name in names if name in given}) for heading, names in groups.items())
    else:
        yield "Words", meanings.words(protocol)
        yield "Strata", {name: _stratum(protocol.strata[name].plain(), world) for name in strata}
        yield "Routes", meanings.routes(routes)
        yield "Metrics", {name: meanings.metric(protocol, name) for name in metrics}
    features = {key: world[key] for claim in claims for key in sorted(claim.features) if key in world}
    others = {name: text for name, text in given.items() if name not in (*routes, *strata, *metrics)}
    yield "Other terms of this study", features | others


def _stratum(stratum: Mapping[str, Any], world: Mapping[str, str]) -> str:
    scenes = stratum["scenes"]
    text = world.get(scenes, "any unit" if scenes == "default" else f"the scenes {scenes}")
    conditions = [meanings.condition(world.get(name, name), test) for name, test in stratum["where"].items()]
    return f"{text}. Only units with: {'; '.join(conditions)}" if conditions else text
