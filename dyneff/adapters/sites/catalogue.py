"""The site that a protocol names."""

from dyneff.adapters.model import LoadedModel
from dyneff.adapters.sites.site import Site
from dyneff.adapters.sites.state import Leaves, ReadAndWrite
from dyneff.adapters.sites.submodule import Submodule
from dyneff.protocol.model import Protocol


def open_site(model: LoadedModel, protocol: Protocol, name: str) -> Site:
    """A blank name is the panel's own site."""
    if not name:
        return ReadAndWrite(model) if hasattr(model.module, "read") else Leaves(model, model.panel.site)
    spec = protocol.sites[name]
    return Submodule(model, spec, f"sites.{name}") if spec.module else Leaves(model, spec.leaves)
