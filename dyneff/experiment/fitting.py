"""Fitting a checkpoint's carriers: the examples that a method is given, on fit splits only."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
import torch
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.model import to_array
from dyneff.adapters.sites.site import change
from dyneff.core.errors import InputError
from dyneff.core.method import Examples, Fitted
from dyneff.core.world import Array
from dyneff.experiment.setting import FEW_UNITS, Setting
from dyneff.methods.calling import call_fit
from dyneff.methods.svd import SVD
from dyneff.protocol.demands import site_demands
from dyneff.protocol.patches import Borrowed
from dyneff.protocol.plan import Fit
from dyneff.routes import NATIVE
from dyneff.units.edits import columns
from dyneff.units.units import Units, matches


def fit_carriers(
    setting: Setting,
    fits: Sequence[Fit],
    drawn: Mapping[str, Sequence[Units]],
    selections: Mapping[str, Mapping[str, bool | float]],
    test: bool,
) -> list[tuple[Fitted, int]]:
    """Fits share their passes of the model. Those at a wide site do not, so that one's values alone are in memory."""
    protocol, groups, found = setting.protocol, dict[tuple[object, ...], list[Fit]](), {}

    @cache
    def widths(split: str) -> dict[str, int]:
        sites = {fit.site for fit in fits if protocol.carriers[fit.carrier].fit[0] == split}
        vectors = setting.history(drawn[split][0][:FEW_UNITS], sorted(sites)).anchor.vectors
        return {site: vector.shape[1] for site, vector in vectors.items()}

    def batch(fit: Fit) -> int:
        return setting.fitting_batch(widths(protocol.carriers[fit.carrier].fit[0])[fit.site])

    for fit in fits:
        alone = (fit.site, protocol.carriers[fit.carrier].fit, fit.fitted_on) if batch(fit) < protocol.batch else ()
        groups.setdefault(alone, []).append(fit)
    for group in groups.values():
        fitter = Fitter(setting, sorted({fit.site for fit in group}), batch(group[0]), drawn, selections)
        for fit in group:
            found[fit] = fitter.fit(fit)
            if test and protocol.carriers[fit.carrier].method:
                fitter.test(fit, found[fit][0])
    return [found[fit] for fit in fits]


class Fitter:
    """The model runs once on the units of a fit, and reads all these sites in that pass."""

    def __init__(
        self,
        setting: Setting,
        sites: Sequence[str],
        batch: int,
        drawn: Mapping[str, Sequence[Units]],
        selections: Mapping[str, Mapping[str, bool | float]],
    ) -> None:
        self.setting, self.protocol, self.drawn, self.selections = setting, setting.protocol, drawn, selections
        self.sites, self.batch = sites, batch
        self._examples: dict[tuple[tuple[str, ...], str], dict[str, Examples]] = {}
        self._read_before: dict[tuple[str, int, bytes, bool], dict[tuple[str, bool], Array]] = {}

    def examples(self, splits: tuple[str, ...], fitted_on: str, site: str) -> Examples:
        if (splits, fitted_on) not in self._examples:
            wanted, blocks = self.selections[fitted_on], (units for split in splits for units in self.drawn[split])
            chosen = [units[inside] for units in blocks if (inside := matches(units.roster, wanted, len(units))).any()]
            if not chosen:
                raise InputError(f"no unit of {', '.join(splits)} has {fitted_on}: change the `fit`")
            vectors = self._vectors(splits, chosen)
            self._examples[splits, fitted_on] = {name: self._at_site(chosen, vectors, name) for name in self.sites}
        return self._examples[splits, fitted_on][site]

    def _vectors(self, splits: tuple[str, ...], blocks: Sequence[Units]) -> dict[tuple[str, bool], Array]:
        """By site: the factual vectors [unit, hidden] under False, and the differences under True."""
        found, done, seen = dict[tuple[str, bool], Array](), 0, all(units.edit.seen for units in blocks)
        for units in (each for block in blocks for each in block.batches(self.batch)):
            for key, values in self._read(units, seen).items():
                if key not in found:  # filled in place, since a wide site does not fit in memory twice
                    found[key] = np.empty((sum(map(len, blocks)), values.shape[1]), dtype=values.dtype)
                if values.shape[1] != found[key].shape[1]:
                    raise InputError(
                        f"the site grows with the anchor, so {', '.join(splits)} cannot be fitted as one: "
                        "use one `token`"
                    )
                found[key][done : done + len(units)] = values
            done += len(units)
        return found

    def _read(self, units: Units, seen: bool) -> dict[tuple[str, bool], Array]:
        if found := self._read_before.get(key := (units.split, units.anchor, units.keys.tobytes(), seen), {}):
            return found
        history = self.setting.history(units, self.sites)
        edited = history.shown(units.request).vectors if seen else {}
        for site, vector in history.anchor.vectors.items():
            vector = vector.to(torch.promote_types(vector.dtype, torch.float32))
            found[site, False] = vector.cpu().numpy()
            found[site, True] = (change(edited[site], vector) if seen else vector[:, :0]).cpu().numpy()
        if self.batch == self.protocol.batch:  # another fit may have some of the same units
            self._read_before[key] = found
        return found

    def _at_site(self, blocks: Sequence[Units], vectors: Mapping[tuple[str, bool], Array], site: str) -> Examples:
        fields, slots = tuple(self.setting.source.world.fields), blocks[0].edit.fields
        state = np.concatenate([units.factual[:, units.anchor] for units in blocks])
        return Examples(
            hidden=vectors[site, False],
            difference=vectors[site, True],
            edit=np.concatenate([units.request[:, columns(fields, slots)] for units in blocks]),
            state=state,
            rank=None,
            checkpoint=self.setting.checkpoint,
            slots=slots,
            fields=fields if state.shape[1] else (),
            batches=partial(_batches, self.setting, blocks, site),
        )

    def fit(self, fit: Fit) -> tuple[Fitted, int]:
        """The method's arrays, and how many units they were fitted on."""
        carrier, method = self.protocol.carriers[fit.carrier], self.setting.method(fit.carrier)
        examples = replace(self.examples(carrier.fit, fit.fitted_on, fit.site), rank=fit.rank or None)
        if isinstance(carrier.basis, Borrowed) and isinstance(method, SVD):
            owner, _ = self.fit(fit._replace(carrier=carrier.basis.of))
            return method.fit_map(owner["basis"], examples), len(examples.edit)
        return call_fit(method, examples, fit.carrier), len(examples.edit)

    def test(self, fit: Fit, fitted: Fitted) -> None:
        """What `check` asks of a user's method, beyond what every call does."""
        examples = self.examples(self.protocol.carriers[fit.carrier].fit, fit.fitted_on, fit.site)
        before = {name: values.copy() for name, values in vars(examples).items() if isinstance(values, np.ndarray)}
        examples.shared.clear()
        again, _ = self.fit(fit)
        label = f"carriers.{fit.carrier}: `fit`"
        if not all(np.array_equal(values, getattr(examples, name), equal_nan=True) for name, values in before.items()):
            raise InputError(f"{label} changes its inputs in place, and others share them: work on a copy")
        if names := [name for name, values in fitted.items() if not np.isfinite(values).all()]:
            raise InputError(f"{label} gave values that are not finite in {', '.join(names)}")
        if fitted.keys() != again.keys() or not all(np.array_equal(fitted[name], again[name]) for name in fitted):
            raise InputError(f"{label} gave other arrays the second time: seed any generator that it makes")


def _batches(
    setting: Setting, blocks: Sequence[Units], site: str, size: int
) -> Iterator[tuple[Array, Callable[[Tensor], Tensor]]]:
    rng, batches, first = np.random.default_rng(0), [], 0
    for units in blocks:
        order = rng.permutation(len(units))
        batches += [(units, first, order[start : start + size]) for start in range(0, len(units), size)]
        first += len(units)
    for index in rng.permutation(len(batches)):
        units, first, rows = batches[index]
        yield first + rows, _Loss(setting, setting.history(units[rows], [site]), site)


class _Loss:
    """The mean squared scaled error at the anchor plus that of the future, against the edited truth."""

    def __init__(self, setting: Setting, history: History, site: str) -> None:
        self.setting, self.history, self.site, self.truth = setting, history, site, setting.truth(history)

    def __call__(self, patch: Tensor) -> Tensor:
        history, model, vector = self.history, self.history.model, self.history.anchor.vectors[self.site]
        # cuDNN refuses a backward pass through a recurrent layer that is in eval mode.
        with torch.backends.cudnn.flags(enabled=False):
            patched = vector + patch.to(vector.dtype).to(vector.device)
            decoded = history.roll(history.sites[self.site].write(history.anchor, patched))
        if not decoded.requires_grad:
            if self._is_dead(decoded):
                return 0 * patch.sum()
            raise InputError(
                f"a trained basis needs a gradient from {self.site or 'the site'} to what is decoded, and none "
                "arrives: the model cuts it with an argmax, a sample, `detach` or `no_grad`. Use another method, or a "
                "site after the cut"
            )
        values = to_array(decoded)
        rollout = self.setting.scorer.rollout(history.units, self.truth, NATIVE, values, values, None)
        target = values - rollout.error * rollout.scales  # the nearest copy of the truth, for outputs that wrap
        squared = ((decoded - model.tensor(target)) / model.tensor(rollout.scales)).square()
        return squared[:, 0].mean() + squared[:, 1:].mean()

    def _is_dead(self, decoded: Tensor) -> bool:
        """A site that a scan merely tries, and where the patch does nothing, loses without being an error."""
        protocol = self.setting.protocol
        demands = site_demands(protocol, self.setting.panel, protocol.splits[self.history.units.split].edits)
        return self.site in demands and not demands[self.site].effect and torch.equal(decoded, self._unpatched)

    @cached_property
    def _unpatched(self) -> Tensor:
        return self.history.roll(self.history.model.copy(self.history.anchor.after))
