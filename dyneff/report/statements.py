"""What a study says in words. A verdict is about the words that were frozen before its scores were seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dyneff.core.verdict import Wording
from dyneff.protocol.model import Protocol


class Statement(NamedTuple):
    text: str
    afterwards: str = ""
    """What it was changed to once scores had been seen."""


@dataclass(frozen=True)
class Statements:
    title: Statement
    scope: Statement
    prior_knowledge: Statement
    asks: Mapping[str, Statement]
    descriptions: Mapping[str, Statement]


def statements(protocol: Protocol, frozen: Wording | None = None) -> Statements:
    asks = {name: claim.asks for name, claim in protocol.claims.items()}
    then = frozen or protocol
    described = then.descriptions if isinstance(then.descriptions, dict) else {}
    return Statements(
        title=_both(then.title, protocol.title),
        scope=_both(then.scope, protocol.scope),
        prior_knowledge=_both(then.prior_knowledge, protocol.prior_knowledge),
        asks={name: _both(frozen.asks.get(name, "") if frozen else text, text) for name, text in asks.items()},
        descriptions={
            name: _both(str(described.get(name, "")), protocol.descriptions.get(name, ""))
            for name in (*described, *protocol.descriptions)
        },
    )


def _both(then: str, now: str) -> Statement:
    return Statement(then, now if now != then else "")
