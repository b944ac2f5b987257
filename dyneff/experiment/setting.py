"""What fitting and scoring need of one checkpoint."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dyneff.adapters.history import History
from dyneff.adapters.model import LoadedModel, to_array
from dyneff.adapters.sites.catalogue import open_site
from dyneff.adapters.tree import named_leaves
from dyneff.core.method import Method
from dyneff.metrics.scoring import Scorer, Truth
from dyneff.protocol.model import Protocol
from dyneff.units.source import Source
from dyneff.units.units import Units

FEW_UNITS = 8
"""Enough to learn how wide a state is."""
MOST_BATCH_VALUES = 2_000_000


@dataclass(frozen=True)
class Setting:
    protocol: Protocol
    panel: str
    checkpoint: str
    model: LoadedModel
    source: Source
    scorer: Scorer
    method: Callable[[str], Method]
    """A new instance of a carrier's method."""

    def history(self, units: Units, sites: Iterable[str] = (), sample: int = 0, seed: int | None = None) -> History:
        opened = {name: open_site(self.model, self.protocol, name) for name in sites}
        return History(self.model, self.source, units, opened, sample, seed)

    def fitting_batch(self, width: int) -> int:
        """A fit holds all its units' values, so the copies of a wide state in a history must be small."""
        return min(self.protocol.batch, max(FEW_UNITS, MOST_BATCH_VALUES // max(width, 1)))

    def truth(self, history: History) -> Truth:
        """The world's or, in latent space, what the model computes when it observes the true future."""
        if not (latent := self.model.panel.latent):
            return self.scorer.truth(history.units)
        leaves = named_leaves(history.anchor.after, latent, "latent")
        names = [name for name, leaf in leaves.items() for _ in range(leaf[0].numel())]
        return Truth(to_array(history.observed(None)), to_array(history.observed(history.units.request)), names)
