"""What is asked of a model before anything is frozen or bound. Each problem says what to fix.

A test returns its problem, and the first ends the run of tests: one fault would set off later ones, with a remedy
that misleads.
"""

import inspect
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.sites.catalogue import open_site
from dyneff.adapters.sites.state import Leaves, StateSite
from dyneff.adapters.tree import leaves, named_leaves
from dyneff.core.errors import InputError
from dyneff.core.model import State
from dyneff.core.noise import normal
from dyneff.core.world import outputs_of
from dyneff.experiment.setting import Setting
from dyneff.protocol.demands import SiteDemands
from dyneff.units.units import Units

COPIES = 32


def _differing(first: State, second: State, tolerance: float = 0.0) -> list[str]:
    """The names of the leaves that differ."""
    ours, theirs = leaves(first), leaves(second)

    def close(left: Tensor, right: Tensor) -> bool:
        return left.shape == right.shape and torch.allclose(
            left.cpu().double(), right.cpu().double(), rtol=tolerance, atol=tolerance, equal_nan=True
        )

    return [name for name in ours | theirs if not (name in ours and name in theirs and close(ours[name], theirs[name]))]


def check_shapes(setting: Setting, units: Units, sites: Mapping[str, SiteDemands]) -> None:
    """Raises, since no other test would make sense."""
    model, count = setting.model, len(units)
    seen = setting.source.observer(units, None)(units.edit_frame)
    if seen.shape[:1] != (count,):
        raise InputError(f"the world's `observe` gave shape {seen.shape} for {count} states: put the unit first")
    try:
        inspect.signature(model.bound.step).bind("state", "action", "observation", "noise")
    except TypeError:
        raise InputError("`step` must take (state, action, observation, noise), even if it ignores some") from None
    except ValueError:
        pass  # compiled code may have no signature
    if (state := model.step(model.initial(count), model.frame(units, 1, seen))) is None:
        raise InputError("`step` must return the state, even if it changes it in place")
    opened = (open_site(model, setting.protocol, name) for name in sites)
    read = [("site", each.names) for each in opened if isinstance(each, Leaves)]
    if model.panel.latent or model.panel.probe:
        read.append(("latent" if model.panel.latent else "probe", model.panel.latent))
    elif not isinstance(decoded := model.bound.decode(model.copy(state)), Tensor):
        raise InputError(f"`decode` gave a {type(decoded).__name__}: return one tensor")
    elif (found := list(decoded.shape)) != (wanted := [count, len(outputs_of(setting.source.world))]):
        raise InputError(f"`decode` gave shape {found}: make it {wanted}, one column for each field or output")
    for label, names in read:
        for name, leaf in named_leaves(state, names, label).items():
            if leaf.shape[:1] != (count,):
                raise InputError(
                    f"{label}: the leaf '{name}' has shape {list(leaf.shape)}: put the {count} units first"
                )


class SelfTests:
    def __init__(self, setting: Setting, units: Units, sites: Mapping[str, SiteDemands]) -> None:
        self.setting, self.model, self.units, self.sites = setting, setting.model, units, sites
        self.history = setting.history(units, sites)
        for name, vector in self.history.anchor.vectors.items():
            if len(vector) != len(units):
                remedy = f"set `axis` of sites.{name} to that of the units" if name else "put the unit first in `read`"
                raise InputError(f"the site has {len(vector)} rows for {len(units)} units: {remedy}")
        self.widths = {name: vector.shape[1] for name, vector in self.history.anchor.vectors.items()}

    def problems(self) -> list[str]:
        for test in (self.dropout, self.readers, self.repeats, self.independent, self.shared_draw, self.latent):
            if problem := test():
                return [problem]
        found = {name: self.site(name, demands) for name, demands in self.sites.items()}
        return [f"sites.{name}: {text}" if name else text for name, text in found.items() if text]

    def future(self, history: History) -> Tensor:
        return history.roll(self.model.copy(history.anchor.after))

    def dropout(self) -> str | None:
        modules = self.model.module.named_modules()
        if live := [name for name, each in modules if each.training and "Dropout" in type(each).__name__]:
            return f"dropout is left on in {', '.join(live)}: let `eval()` turn it off"
        return None

    def readers(self) -> str | None:
        readers = [("read", site.read) for site in self.history.sites.values() if isinstance(site, StateSite)]
        for name, reader in [*readers, ("decode", self.model.decode)]:
            reader(given := self.model.copy(self.history.anchor.after))
            if _differing(given, self.history.anchor.after):
                return f"`{name}` changes its inputs in place: return new tensors"
        return None

    def repeats(self) -> str | None:
        world, units = self.setting.source.world, self.units
        if not self.setting.protocol.recorded:
            noise = normal(units.keys, "test", world.noise_size)
            first, second = (np.array(world.observe(units.factual[:, 0].copy(), noise.copy())) for _ in range(2))
            if not np.array_equal(first, second, equal_nan=True):
                return "the same state was observed in two ways: draw from `noise` in the world's `observe`"
        self.reference = self.future(self.history)
        if _differing(self.reference, self.future(self.history)) or _differing(
            self.reference, self.future(self.setting.history(units))
        ):
            return (
                "the same state and seeds gave two different rollouts: keep all that changes in the state and not on "
                "the model, and draw only from `noise` or the global generators"
            )
        if not self.reference.isfinite().all():
            return "a factual rollout is not finite: check the weights and the units of the observations"
        return None

    def independent(self) -> str | None:
        """Each half keeps its rows, the batch's shape and its seeds, and the other half is replaced."""
        rows = np.arange(len(self.units))
        for kept in np.array_split(rows, 2) if len(rows) > 1 else ():
            mixed = np.where(np.isin(rows, kept), rows, np.resize(kept[::-1], len(rows)))
            other = self.setting.history(self.units[mixed], self.sites, seed=self.history.seed)
            ours, theirs = (
                [each[kept] for each in (future, *history.anchor.vectors.values())]
                for future, history in ((self.reference, self.history), (self.future(other), other))
            )
            if _differing(ours, theirs, 1e-3):
                return (
                    "a unit's rollout depends on the others in its batch: use no batch statistics, and keep rows apart"
                )
        return None

    def shared_draw(self) -> str | None:
        if not _differing(
            self.reference, self.future(self.setting.history(self.units, seed=self.history.seed + 10_001))
        ):
            return None
        copies = self.units[np.zeros(COPIES, dtype=int)]
        first, second = (self.future(self.setting.history(copies, seed=seed)) for seed in (0, 100_001))
        alike = all(not _differing(each, each[:1].expand_as(each), 1e-6) for each in (first, second))
        if alike and _differing(first, second, 1e-4):
            return "one random draw is shared by the whole batch, so units are not independent: draw one for each unit"
        return None

    def latent(self) -> str | None:
        if not (names := self.model.panel.latent):
            return None
        after, frame = self.history.anchor.after, self.history.future[0]
        other = self.model.frame(self.units, self.units.anchor + 1, None, " test", frame.seed + 10_001)
        first, second = (
            named_leaves(self.model.step(self.model.copy(after), each), names, "latent") for each in (frame, other)
        )
        if samples := _differing(first, second):
            return (
                f"`latent` names {', '.join(samples)}, which is a sample: name the distribution that it is drawn from"
            )
        return None

    def site(self, name: str, demands: SiteDemands) -> str | None:
        history, site, anchor = self.history, self.history.sites[name], self.history.anchor
        vector = anchor.vectors[name]
        if names := _differing(anchor.after, site.write(anchor, vector), 1e-6):
            return (
                f"write(read(state)) changes {', '.join(names)}: make `write` and `redraw` undo `read` exactly. "
                "If the model samples from a global generator, patch the submodule before the sample instead"
            )
        native = history.shown(self.units.request) if self.units.edit.seen else anchor
        reached = bool(_differing(vector, native.vectors[name]))
        if demands.differences and not reached:
            return (
                "the edit does not reach the patch site: if an observation cannot show it, as an image shows no "
                "velocity, set the edit's `reveal`; otherwise add the leaves that an observation changes to `site`"
            )
        other = native.vectors[name] if reached else vector + 1
        written = site.write(anchor, other)
        if isinstance(site, StateSite) and _differing(site.read(written), other, 1e-5):
            return "`write` loses part of the vector: `read` must give back what was written"
        start = 1 if self.model.panel.probe or self.model.panel.latent else 0  # these read the site itself at step 0
        swapped = history.roll(self.model.copy(written))
        if demands.effect and not _differing(self.reference[:, start:], swapped[:, start:]):
            # A small patch may leave a sample or an argmax as it was, so try a large one before calling the site dead.
            large = history.roll(site.write(anchor, vector.roll(1, 0) + 10 * (other - vector)))
            if not _differing(self.reference[:, start:], large[:, start:]):
                return (
                    "patching the site changes nothing downstream: if it holds a distribution, give the model `redraw`"
                )
        if demands.whole and _differing(
            history.roll(self.model.copy(native.after))[:, start:], swapped[:, start:], 1e-4
        ):
            names = _differing(native.after, written, 1e-5) or ["other parts of the state"]
            remedy = "add to `site`, or to `redraw`" if isinstance(site, StateSite) else "remove that control"
            return f"full_hidden cannot equal native, as {', '.join(names)} would differ: {remedy}"
        return None
