"""Testing a study's checkpoints and units, before freezing and again before a run that can bind."""

from collections.abc import Iterator, Sequence

from dyneff.core import table
from dyneff.engine.context import Weights
from dyneff.engine.drawing import Drawn
from dyneff.engine.execution import Execution
from dyneff.engine.jobs import Inspect
from dyneff.engine.reuse import about_units
from dyneff.protocol.demands import site_demands
from dyneff.protocol.document import Problem
from dyneff.registry.events import Checkpoint

SAMPLE = 8


def failed_checks(drawn: Drawn) -> list[Problem]:
    return [(("world",), f"{row['name']}: {row['detail']}") for row in drawn.checks if not row["passed"]]


def inspect_models(run: Execution, wanted: Sequence[Weights]) -> tuple[dict[tuple[str, str], int], list[Problem]]:
    """The width of each panel's sites, and what is wrong with its adapter."""
    protocol, batch = run.protocol, []
    # Of each edit, units that are not for confirmation if there are any.
    by_edit = {
        protocol.splits[name].edits: blocks[0][:SAMPLE]
        for name, blocks in sorted(run.drawn.units.items(), key=lambda each: not protocol.confirms(each[0]))
    }
    for weights in wanted:
        splits = (each.split for each in protocol.subjects if each.panel == weights.panel and each.split)
        samples = {
            edits: by_edit[edits] for edits in sorted({protocol.splits[name].edits for name in splits} or by_edit)
        }
        demands = [
            {name: vars(each) for name, each in site_demands(protocol, weights.panel, edits).items()}
            for edits in samples
        ]
        sites = {name: site.plain() for name, site in protocol.sites.items()}
        batch.append(
            (["inspect", run.about(weights), about_units(samples.values()), demands, sites], Inspect(weights, samples))
        )
    widths, problems = dict[tuple[str, str], int](), list[Problem]()
    for weights, found in zip(wanted, run.reuse.run(run.pool, "Testing the models", batch), strict=True):
        widths |= {(weights.panel, row["site"]): row["width"] for row in table.to_rows(found.get("widths", {}))}
        problems += [(("panels", weights.panel, "model"), text) for text in found.get("problems", {}).get("text", ())]
    return widths, problems


def twins(checkpoints: Sequence[Checkpoint]) -> Iterator[Problem]:
    seen: dict[tuple[str, str], str] = {}
    for each in checkpoints:
        if each.tensors and (first := seen.setdefault((each.panel, each.tensors), each.id)) != each.id:
            yield (("panels", each.panel, "checkpoints"), f"{first} and {each.id} have the same tensors: replace one")
