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

    def truth(self, history: History) -> Truth:
        """The world's or, in latent space, what the model computes when it observes the true future."""
        if not (latent := self.model.panel.latent):
            return self.scorer.truth(history.units)
        leaves = named_leaves(history.anchor.after, latent, "latent")
        names = [name for name, leaf in leaves.items() for _ in range(leaf[0].numel())]
        return Truth(to_array(history.observed(None)), to_array(history.observed(history.units.request)), names)
