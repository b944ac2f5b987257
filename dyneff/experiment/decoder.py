"""A panel's `probe`: a linear decoder for a model that has none.

It is fitted on the anchor's and imagined states of both branches, by ridge regression on standardised values.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.world import Array
from dyneff.experiment.setting import FEW_UNITS, Setting
from dyneff.methods.linear import SPREAD_FLOOR, ridge_slopes, solve_ridge
from dyneff.units.units import Units

MOST_SIDE = 4096
"""The largest system that is solved. A state with more values than this is fitted on a sample of its rows."""
MOST_VALUES = 150_000_000


def _steps(setting: Setting, units: Units) -> int:
    """How many states of a rollout the probe is fitted on, from the anchor's on.

    Fitted on all of them, as in format 1, it can learn the world's law itself from an untrained network that only
    remembers its inputs. The first imagined state shows it what imagining looks like. The rest is left to the model.
    """
    return units.horizon + 1 if setting.protocol.format == 1 else 2


def _rows(setting: Setting, blocks: Sequence[Units], batch: int) -> Iterator[tuple[Array, Array]]:
    """The state's values [unit, value] and the true outputs, for each batch, branch and step."""
    model, width = setting.model, None
    for units in (each for block in blocks for each in block.batches(batch)):
        history, truth = setting.history(units), setting.scorer.truth(units)
        branches = [(history.anchor.after, truth.factual)]
        if units.edit.seen:
            branches.append((history.shown(units.request).after, truth.edited))
        for start, outputs in branches:
            state = model.copy(start)
            for step in range(_steps(setting, units)):
                state = model.step(state, history.future[step - 1]) if step else state
                values = model.decode(state).float().cpu().numpy()
                if values.shape[1] != (width := width or values.shape[1]):
                    raise InputError(f"panels.{setting.panel}.probe reads all the state, which grows: add a `decode`")
                yield values, outputs[:, step]


def fit_probe(setting: Setting, blocks: Sequence[Units], ridge: float) -> dict[str, Array]:
    width = next(_rows(setting, blocks, FEW_UNITS))[0].shape[1]
    rows = _rows(setting, blocks, setting.fitting_batch(width))
    if width <= MOST_SIDE:
        return _from_sums(rows, ridge)
    total = sum(len(units) * _steps(setting, units) * (2 if units.edit.seen else 1) for units in blocks)
    return _from_sample(rows, total, width, ridge)


def _from_sums(rows: Iterator[tuple[Array, Array]], ridge: float) -> dict[str, Array]:
    gram = moments = np.zeros(())
    origin = None
    for values, outputs in rows:
        # Measured from the first row, so that a large constant, such as a mask, does not swamp the sums.
        origin = values[0].astype(np.float64) if origin is None else origin
        inputs = np.column_stack([values - origin, np.ones(len(values))])
        gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ outputs
    count = gram[-1, -1]
    mean, intercept = gram[-1, :-1] / count, moments[-1] / count
    centred = gram[:-1, :-1] - count * np.outer(mean, mean)
    spread = np.sqrt(np.maximum(centred.diagonal() / count, SPREAD_FLOOR**2))[:, None]
    targets = (moments[:-1] - count * np.outer(mean, intercept)) / spread
    slopes = solve_ridge(centred / spread / spread.T, targets, ridge) / spread
    return {"centre": mean + origin, "slopes": slopes, "intercept": intercept}


def _from_sample(rows: Iterator[tuple[Array, Array]], total: int, width: int, ridge: float) -> dict[str, Array]:
    count = min(total, MOST_SIDE, max(2, MOST_VALUES // width))
    wanted = np.zeros(total, dtype=bool)
    wanted[np.random.default_rng(0).choice(total, count, replace=False)] = True
    inputs, targets, seen, filled = np.empty((count, width), dtype=np.float32), [], 0, 0
    for values, outputs in rows:
        kept = wanted[seen : seen + len(values)]
        inputs[filled : filled + kept.sum()] = values[kept]
        targets.append(outputs[kept])
        seen, filled = seen + len(values), filled + kept.sum()
    centre, truth = inputs.mean(axis=0, dtype=np.float64).astype(np.float32), np.concatenate(targets)
    inputs -= centre
    spread = np.sqrt(np.maximum(np.einsum("ij,ij->j", inputs, inputs) / count, SPREAD_FLOOR**2))
    inputs /= spread
    return {
        "centre": centre,
        "slopes": ridge_slopes(inputs, truth, ridge) / spread[:, None],
        "intercept": truth.mean(0),
    }
