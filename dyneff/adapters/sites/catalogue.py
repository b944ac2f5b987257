"""The site that a protocol names."""

from dyneff.adapters.model import LoadedModel
from dyneff.adapters.sites.site import Site
from dyneff.adapters.sites.state import Leaves, ReadAndWrite
from dyneff.protocol.setup import Panel


def open_site(model: LoadedModel, panel: Panel) -> Site:
    return ReadAndWrite(model) if hasattr(model.module, "read") else Leaves(model, panel.site)
