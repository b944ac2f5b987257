"""Fitting a checkpoint's carriers: the examples that a method is given, on fit splits only."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.model import to_array
from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.method import Examples, Fitted
from dyneff.core.world import Array, difference
from dyneff.experiment.setting import Setting
from dyneff.methods.svd import SVD
from dyneff.protocol.plan import Fit
from dyneff.protocol.setup import Borrowed
from dyneff.units.edits import columns
from dyneff.units.units import Units, matches

SPECTRUM_RANKS = 64


class Fitter:
    """The model runs once on each block, for all the fits that share it."""

    def __init__(
        self,
        setting: Setting,
        drawn: Mapping[str, Sequence[Units]],
        selections: Mapping[str, Mapping[str, bool | float]],
    ) -> None:
        self.setting, self.protocol, self.drawn, self.selections = setting, setting.protocol, drawn, selections
        self.vectors, self.examples = cache(self._vectors), cache(self._examples)

    def _vectors(self, split: str, block: int) -> Array:
        """The factual vectors and the differences, [2, unit, hidden]."""
        parts = []
        for units in self.drawn[split][block].batches(self.protocol.batch):
            history = self.setting.history(units)
            factual, edited = (to_array(each.vectors[""]) for each in (history.anchor, history.shown(units.request)))
            parts.append(np.stack([factual, edited - factual]))
        return np.concatenate(parts, axis=1)

    def _examples(self, splits: tuple[str, ...], fitted_on: str) -> Examples:
        blocks, vectors = [], []
        for split in splits:
            for number, units in enumerate(self.drawn[split]):
                if (inside := matches(units.roster, self.selections[fitted_on], len(units))).any():
                    blocks.append(units[inside])
                    vectors.append(self.vectors(split, number)[:, inside])
        if not blocks:
            raise InputError(f"no unit of {', '.join(splits)} has {fitted_on}: change the `fit`")
        fields, slots = tuple(self.setting.source.world.fields), blocks[0].edit.fields
        hidden, change = np.concatenate(vectors, axis=1)
        edit = np.concatenate([units.request[:, columns(fields, slots)] for units in blocks])
        state = np.concatenate([units.factual[:, units.anchor] for units in blocks])
        batches = partial(self._batches, blocks)
        return Examples(hidden, change, edit, state, None, self.setting.checkpoint, slots, fields, batches)

    def _batches(self, blocks: Sequence[Units], size: int) -> Iterator[tuple[Array, Callable[[Tensor], Tensor]]]:
        rng, batches, first = np.random.default_rng(0), [], 0
        for units in blocks:
            order = rng.permutation(len(units))
            batches += [(units, first, order[start : start + size]) for start in range(0, len(units), size)]
            first += len(units)
        for index in rng.permutation(len(batches)):
            units, first, rows = batches[index]
            yield first + rows, partial(self._loss, self.setting.history(units[rows]))

    def _loss(self, history: History, patch: Tensor) -> Tensor:
        """The mean squared scaled error at the anchor plus that of the future, against the edited truth."""
        model, units = history.model, history.units
        vector = history.anchor.vectors[""] + patch.to(model.dtype).to(model.device)
        decoded = history.roll(history.sites[""].write(history.anchor, vector))
        if not decoded.requires_grad:
            raise InputError(
                "`basis: trained` needs a gradient from the site to what is decoded, and none arrives: the model "
                "cuts it with an argmax, a sample, `detach` or `no_grad`. Use another method, or a site after the cut"
            )
        # The nearest copy of the truth, for fields that wrap.
        values = to_array(decoded)
        target = values - difference(self.setting.source.world, values, units.edited[:, units.anchor :])
        squared = ((decoded - model.tensor(target)) / model.tensor(self.setting.scorer.field_scales)).square()
        return squared[:, 0].mean() + squared[:, 1:].mean()

    def fit(self, fit: Fit) -> tuple[Fitted, int]:
        """The method's arrays, and how many units they were fitted on."""
        carrier, method = self.protocol.carriers[fit.carrier], self.setting.method(fit.carrier)
        examples = replace(self.examples(carrier.fit, fit.fitted_on), rank=fit.rank)
        if isinstance(carrier.basis, Borrowed) and isinstance(method, SVD):
            owner, _ = self.fit(fit._replace(carrier=carrier.basis.of))
            return method.fit_map(owner["basis"], examples), len(examples.edit)
        return method.fit(examples), len(examples.edit)


def spectrum(fit: Fit, fitted: Fitted) -> table.Table:
    """The share of the second moment that each rank holds, if the method gives `spectrum`."""
    if "spectrum" not in fitted:
        return {}
    with np.errstate(invalid="ignore"):
        share = (fitted["spectrum"].cumsum() / fitted["spectrum"].sum())[:SPECTRUM_RANKS]
    rows = {"carrier": fit.carrier, "fitted_on": fit.fitted_on, "rank": np.arange(len(share)) + 1}
    return table.broadcast(len(share), rows | {"share": share})
