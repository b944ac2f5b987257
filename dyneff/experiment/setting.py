"""What fitting and scoring need of one checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass

from dyneff.adapters.history import History
from dyneff.adapters.model import LoadedModel
from dyneff.adapters.sites.catalogue import open_site
from dyneff.core.method import Method
from dyneff.metrics.scoring import Scorer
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

    def history(self, units: Units) -> History:
        return History(self.model, self.source, units, {"": open_site(self.model, self.protocol.panels[self.panel])})
