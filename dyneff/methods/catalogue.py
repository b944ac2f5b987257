"""The built-in method that a carrier names."""

from pathlib import Path

from dyneff.core.method import Method
from dyneff.methods.directions import MappedDirections, SlotDirections
from dyneff.methods.mean_difference import MeanDifference
from dyneff.methods.probe import Probe
from dyneff.methods.svd import SVD
from dyneff.methods.trained import Trained
from dyneff.protocol.patches import Carrier, Directions, Map


def built_in_method(carrier: Carrier, folder: Path) -> Method:
    """`folder` is that of the protocol file."""
    basis, settings = carrier.basis, carrier.map.plain() if isinstance(carrier.map, Map) else {}
    if isinstance(basis, Directions):

        def path(checkpoint: str) -> Path:
            return folder / basis.path(checkpoint)

        return MappedDirections(path, **settings) if settings else SlotDirections(path)
    if basis == "mean_difference":
        return MeanDifference()
    if basis == "probe":
        return Probe(settings["ridge"])
    if basis == "trained":
        return Trained(**settings, **carrier.refine.plain())
    return SVD(**settings)
