"""Fitting a checkpoint's carriers and its probe, on fit splits only."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from dyneff.adapters.history import History
from dyneff.adapters.model import LoadedModel, flatten, float_leaves, to_array
from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.table import Table
from dyneff.core.world import Array
from dyneff.methods.linear import SPREAD_FLOOR, Fitted, features, fit_map, singular_basis, solve_ridge
from dyneff.methods.trained import refine
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Fit, widest_rank
from dyneff.protocol.setup import Borrowed
from dyneff.units.units import Units, matches

SPECTRUM_RANKS = 64


class Fitter:
    """Each block's differences and each SVD are computed once, for all the fits that share them."""

    def __init__(
        self,
        protocol: Protocol,
        subject: LoadedModel,
        drawn: Mapping[str, Sequence[Units]],
        selections: Mapping[str, Mapping[str, bool | float]],
    ) -> None:
        self.protocol, self.subject, self.drawn, self.selections = protocol, subject, drawn, selections
        self.deltas, self.decompose = cache(self._deltas), cache(self._decompose)

    def _deltas(self, split: str, block: int) -> Array:
        batches = self.drawn[split][block].batches(self.protocol.batch)
        return np.concatenate([History(self.subject, units).delta(units.request) for units in batches])

    def gather(self, carrier: str, fitted_on: str) -> tuple[list[Units], Array]:
        blocks, deltas = [], []
        for split in self.protocol.carriers[carrier].fit:
            for number, units in enumerate(self.drawn[split]):
                if (inside := matches(units.roster, self.selections[fitted_on], len(units))).any():
                    blocks.append(units[inside])
                    deltas.append(self.deltas(split, number)[inside])
        if not blocks:
            raise InputError(f"carriers.{carrier}: no unit of its fit split has {fitted_on}: change the `fit`")
        return blocks, np.concatenate(deltas)

    def _decompose(self, carrier: str, fitted_on: str) -> tuple[Array, Array]:
        return singular_basis(self.gather(carrier, fitted_on)[1])

    def fit(self, fit: Fit) -> tuple[Fitted, int]:
        """The carrier, and how many units its map was fitted on."""
        spec = self.protocol.carriers[fit.carrier]
        basis, _ = self.decompose(spec.basis.of if isinstance(spec.basis, Borrowed) else fit.carrier, fit.fitted_on)
        rank = fit.rank or widest_rank(self.protocol, fit.carrier)
        if rank > basis.shape[1]:
            raise InputError(f"carriers.{fit.carrier}: its fit gives {basis.shape[1]} directions, not {rank}")
        blocks, deltas = self.gather(fit.carrier, fit.fitted_on)
        fields = self.subject.world.fields
        values = np.concatenate([features(units, units.request, fields, spec.map.products) for units in blocks])
        fitted = fit_map(basis[:, :rank], deltas, values, spec.map.ridge)
        if spec.basis == "trained":
            fitted = refine(self.subject, fitted, blocks, spec, self.protocol.scales)
        return fitted, len(deltas)

    def spectrum(self, fit: Fit) -> Table:
        if self.protocol.carriers[fit.carrier].basis != "svd":
            return {}
        _, moments = self.decompose(fit.carrier, fit.fitted_on)
        with np.errstate(invalid="ignore"):
            share = (moments.cumsum() / moments.sum())[:SPECTRUM_RANKS]
        rows = {"carrier": fit.carrier, "fitted_on": fit.fitted_on, "rank": np.arange(len(share)) + 1}
        return table.broadcast(len(share), rows | {"share": share})


def fit_probe(subject: LoadedModel, blocks: Sequence[Units], batch: int, ridge: float) -> Array:
    """From the anchor's and the imagined states of both branches. Only sums are kept, to bound memory."""
    gram = moments = np.zeros(())
    for units in (each for block in blocks for each in block.batches(batch)):
        stage = History(subject, units)
        for start, truth in ((stage.factual, units.factual), (stage.watch(units.request), units.edited)):
            for step, state in enumerate(stage.imagine(start)):
                inputs = to_array(flatten(list(float_leaves(state).values())))
                inputs = np.hstack([inputs, np.ones((len(units), 1))])
                gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ truth[:, units.anchor + step]
    count = gram[-1, -1]
    mean, intercept = gram[-1, :-1] / count, moments[-1] / count
    centred = gram[:-1, :-1] - count * np.outer(mean, mean)
    spread = np.sqrt(np.maximum(centred.diagonal() / count, SPREAD_FLOOR**2))[:, None]
    slopes = solve_ridge(
        centred / spread / spread.T, (moments[:-1] - count * np.outer(mean, intercept)) / spread, ridge
    )
    return np.vstack([slopes / spread, intercept - mean @ (slopes / spread)])
