"""Two figures that say whether a patch is like what the model does by itself. They inform and never decide.

A patch can work by a path that the model never uses (Makelov and others, arXiv:2311.17030).
"""

import numpy as np
import torch
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.model import to_array
from dyneff.adapters.sites.site import change
from dyneff.core.table import Table
from dyneff.core.world import Array

COLUMNS = ("patch_length", "patch_distance", "native_distance")
NEIGHBOURS = 5


class NaturalStates:
    """The site's vectors in both branches of a batch. A unit is compared with those of the other units."""

    def __init__(self, history: History, site: str) -> None:
        units, self.factual = history.units, history.anchor.vectors[site]
        self.native = history.shown(units.request).vectors[site] if units.edit.seen else self.factual
        branches = [self.factual, self.native] if units.edit.seen else [self.factual]
        self.states = torch.cat([self._centred(each) for each in branches])
        self.own = torch.eye(len(units), dtype=torch.bool, device=self.states.device).repeat(1, len(branches))
        self.squares = self.states.square().sum(1)
        self.natural = self.distance(self.native)

    def _centred(self, vectors: Tensor) -> Tensor:
        return change(vectors.float(), self.factual[:1].float())

    def distance(self, vectors: Tensor) -> Array:
        """The mean distance to the nearest natural states."""
        if not (count := min(NEIGHBOURS, int((~self.own[0]).sum()))):
            return np.full(len(vectors), np.nan)
        points = self._centred(vectors)
        squared = torch.addmm(self.squares, points, self.states.mT, alpha=-2) + points.square().sum(1, keepdim=True)
        nearest = squared.masked_fill_(self.own, torch.inf).topk(count, largest=False, sorted=False).values
        return to_array(nearest.clamp(min=0).sqrt().mean(1))

    def figures(self, written: Tensor) -> Table:
        patch, true = (
            to_array(change(each.float(), self.factual.float()).norm(dim=1)) for each in (written, self.native)
        )
        length = np.divide(patch, true, out=np.full(len(patch), np.nan), where=true > 0)
        return dict(zip(COLUMNS, (length, self.distance(written), self.natural), strict=True))
