"""How errors and effects unfold over the steps of a rollout. Sums are kept, because they add up over batches."""

from collections.abc import Mapping

import numpy as np

from dyneff.core import table
from dyneff.core.rollout import Rollout
from dyneff.core.table import Table, Tables
from dyneff.core.world import Array
from dyneff.units.units import Units

MOST_OUTPUTS = 32
"""Beyond the edited ones."""


class Courses:
    """For one batch of units."""

    def __init__(self, units: Units, like: Rollout) -> None:
        """`like` is any rollout of theirs that is scored against the edited truth."""
        self.units, self.steps = units, np.arange(units.horizon + 1)
        names, edited = np.array(like.fields, dtype=object), like.edit != 0
        shown = [*names[edited.any(axis=0)], *list(dict.fromkeys(like.fields))[:MOST_OUTPUTS]]
        self.names = np.array(list(dict.fromkeys(shown)), dtype=object)
        self.members = np.asarray(names[:, None] == self.names, dtype=float)
        """[output, name]."""
        self.edited = edited @ self.members > 0
        # Edits of both signs would cancel in a mean. So an edited field is taken in the direction of its edit, and
        # any other output, or a whole leaf in latent space, along its true effect at that step.
        true = like.true_effect * like.scales
        length = np.sqrt(np.square(true) @ self.members) @ self.members.T
        along = np.divide(true, length, out=np.zeros_like(true), where=length > 0)
        self.direction = np.where(edited[:, None], np.sign(like.edit)[:, None], along)
        self.true = (true * self.direction) @ self.members

    def of(self, series: Mapping[str, object], rollout: Rollout, kept: Array, has_effect: bool) -> Tables:
        steps, effects = [], []
        with np.errstate(all="ignore"):
            squared = np.square(rollout.error).mean(axis=2)
            made = (rollout.effect * rollout.scales * self.direction) @ self.members
        kept = kept & np.isfinite(made).all(axis=(1, 2))
        strata = self.units.roster["stratum"]
        for stratum in sorted(set(strata[kept])):
            rows, labels = kept & (strata == stratum), {**series, "anchor": self.units.anchor, "stratum": stratum}
            sums = {"step": self.steps, "squared": squared[rows].sum(axis=0), "units": rows.sum()}
            steps.append(table.broadcast(len(self.steps), labels | sums))
            if has_effect:
                effects.append(self._effects(labels, made[rows], rows))
        return {"steps": table.stack(steps), "effects": table.stack(effects)}

    def _effects(self, labels: Mapping[str, object], made: Array, rows: Array) -> Table:
        groups = np.stack([~self.edited[rows], self.edited[rows]])  # [edited, unit, name]
        edited, name = np.nonzero(groups.any(axis=1))
        weights, count = groups[edited, :, name].astype(float), len(self.steps)
        effect, true = (np.einsum("gu,usg->gs", weights, each[:, :, name]).ravel() for each in (made, self.true[rows]))
        found = {
            "field": self.names[name].repeat(count),
            "edited": edited.astype(bool).repeat(count),
            "step": np.tile(self.steps, len(name)),
            "effect": effect,
            "true_effect": true,
            "units": weights.sum(axis=1).astype(np.int64).repeat(count),
        }
        return table.broadcast(len(effect), {**labels, **found})
