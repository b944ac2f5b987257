"""The method that a carrier names."""

from dyneff.core.method import Method
from dyneff.methods.svd import SVD
from dyneff.methods.trained import Trained
from dyneff.protocol.setup import Carrier


def built_in_method(carrier: Carrier) -> Method:
    if carrier.basis == "trained":
        return Trained(**carrier.map.plain(), **carrier.refine.plain())
    return SVD(**carrier.map.plain())
