"""A carrier's arithmetic, in float64: the basis of hidden directions, and the map onto it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from dyneff.core.record import digest_bytes
from dyneff.core.world import Array
from dyneff.units.edits import columns
from dyneff.units.units import Units

SPREAD_FLOOR = 1e-6


def features(units: Units, request: Array, names: Sequence[str], products: bool) -> Array:
    """[unit, feature]: the edit slots, then the factual state at the anchor, then any products."""
    parts = [request[:, columns(names, units.edit.fields)], units.factual[:, units.anchor]]
    if products:
        parts += [request[:, columns(names, group)].prod(axis=1, keepdims=True) for group in units.edit.groups]
    return np.concatenate(parts, axis=1)


@dataclass(frozen=True)
class Fitted:
    """Ridge regression treats each coefficient apart, so the first r columns of one fit are the rank-r fit."""

    basis: Array
    """[hidden, rank], with orthonormal columns."""
    mean: Array
    spread: Array
    weights: Array
    """[feature + 1, rank]. The last row is the intercept."""

    def at(self, rank: int) -> "Fitted":
        return Fitted(self.basis[:, :rank], self.mean, self.spread, self.weights[:, :rank])

    def design(self, values: Array) -> Array:
        return np.concatenate([(values - self.mean) / self.spread, np.ones((len(values), 1))], axis=1)

    def patch(self, values: Array) -> Array:
        """Features [unit, feature] → patches [unit, hidden]."""
        patch: Array = self.design(values) @ self.weights @ self.basis.T
        return patch

    def project(self, delta: Array) -> Array:
        # Two thin products avoid a hidden-by-hidden projector.
        projected: Array = (delta @ self.basis) @ self.basis.T
        return projected

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def digest(self) -> str:
        return digest_bytes(b"".join(array.tobytes() for array in self.arrays().values()))


def singular_basis(deltas: Array) -> tuple[Array, Array]:
    """The right singular vectors of deltas [unit, hidden] as columns, and each one's second moment."""
    count = min(deltas.shape)
    if not np.isfinite(deltas).all():
        return np.full((deltas.shape[1], count), np.nan), np.full(count, np.nan)
    # The triangular factor has the same right singular vectors, and is far smaller.
    _, values, rows = np.linalg.svd(np.linalg.qr(deltas, mode="r"), full_matrices=False)
    largest = rows[np.arange(count), np.abs(rows).argmax(axis=1)]
    return (rows * np.sign(largest)[:, None]).T, values**2


def solve_ridge(gram: Array, moments: Array, ridge: float) -> Array:
    """From XᵀX and XᵀY of centred features."""
    if not np.isfinite(gram).all():
        return np.full(moments.shape, np.nan)
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), moments)


def fit_map(basis: Array, deltas: Array, values: Array, ridge: float) -> Fitted:
    mean, spread = values.mean(axis=0), np.maximum(values.std(axis=0), SPREAD_FLOOR)
    standard, targets = (values - mean) / spread, deltas @ basis
    # The features are centred, so the unpenalised intercept is the targets' mean.
    intercept = targets.mean(axis=0)
    slopes = solve_ridge(standard.T @ standard, standard.T @ (targets - intercept), ridge)
    return Fitted(np.ascontiguousarray(basis), mean, spread, np.vstack([slopes, intercept]))
