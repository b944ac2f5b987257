"""Rolling a batch of units out along its routes, and turning that into rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dyneff.adapters.history import History
from dyneff.core import table
from dyneff.core.method import Fitted
from dyneff.core.series import Series, Variant
from dyneff.core.table import Table, Tables
from dyneff.core.world import Array
from dyneff.experiment.intervention import Intervention
from dyneff.experiment.setting import Setting
from dyneff.metrics.scoring import truth_of
from dyneff.protocol.plan import Fit
from dyneff.routes import FACTUAL, NATIVE

NORM_LIMIT = 1e6


@dataclass(frozen=True)
class Batch:
    setting: Setting
    history: History
    fits: Mapping[Fit, Fitted]

    def route(self, variant: Variant) -> Intervention:
        return Intervention(self.setting, self.history, variant, self.fits)

    def roll(self, variant: Variant) -> tuple[Array, Array]:
        """The decoded rollout [unit, horizon + 1, field], and each unit's eligibility."""
        decoded = self.route(variant).roll()
        return decoded, np.linalg.norm(decoded, axis=2).max(axis=1) <= NORM_LIMIT

    def score(self, variants: Sequence[Variant]) -> Tables:
        units, scorer, references = self.history.units, self.setting.scorer, self.setting.protocol.references
        labels = {name: units.roster[name] for name in ("stratum", "unit", "amplitude")} | {"anchor": units.anchor}
        compared = {references[each.route] for each in variants if each.route in references}
        kept = {route: self.roll(Variant(route)) for route in compared}
        scores, steps = [], []
        for variant in variants:
            decoded, eligible = kept.get(variant.route) or self.roll(variant)
            gap = np.full(len(units), np.nan)
            if variant.route in references:
                with np.errstate(invalid="ignore"):
                    gap = np.abs(decoded - kept[references[variant.route]][0]).max(axis=(1, 2))
            series = Series(self.setting.panel, self.setting.checkpoint, units.split, variant).columns()
            results = scorer.score(units, variant.route, decoded) | {"eligible": eligible, "gap": gap}
            scores.append(table.broadcast(len(units), series | labels | results))
            steps += self._steps(series, scorer.errors(decoded, truth_of(units, variant.route))[eligible], eligible)
        return {"scores": table.stack(scores), "steps": table.stack(steps)}

    def _steps(self, series: Mapping[str, object], errors: Array, kept: Array) -> list[Table]:
        """Sums, because they add up over batches."""
        units, squared = self.history.units, np.square(errors).mean(axis=2)
        strata, count = units.roster["stratum"][kept], units.horizon + 1
        rows = {name: squared[strata == name] for name in sorted(set(strata))}
        labels = {**series, "anchor": units.anchor, "step": np.arange(count)}
        return [
            table.broadcast(count, labels | {"stratum": name, "squared": own.sum(axis=0), "units": len(own)})
            for name, own in rows.items()
        ]

    def trajectories(self, variant: Variant) -> dict[str, Array]:
        """Each branch [unit, horizon + 1, field] of the picture of what happened."""
        units = self.history.units
        return {
            "factual": truth_of(units, FACTUAL),
            "edited": truth_of(units, NATIVE),
            "patched": self.roll(variant)[0],
            "unpatched": self.roll(Variant(FACTUAL))[0],
        }
