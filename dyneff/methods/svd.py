"""`basis: svd`: the leading singular vectors of the differences, and a ridge map onto them (Liu and Chen)."""

from collections.abc import Sequence

import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.method import Examples, Fitted, Method, Request
from dyneff.core.text import groups_of
from dyneff.core.world import Array
from dyneff.methods import linear


class SVD(Method):
    def __init__(self, ridge: float = 1e-4, products: bool = False) -> None:
        self.ridge, self.products = ridge, products

    def fit(self, examples: Examples) -> dict[str, Array]:
        differences, rank = examples.difference, examples.rank or 0
        if not 0 < rank <= min(differences.shape):
            raise InputError(f"svd needs a rank from 1 to {min(differences.shape)}, which its fit gives: not {rank}")
        if "svd" not in examples.shared:
            examples.shared["svd"] = _decompose(differences)
        vectors, moments = examples.shared["svd"]
        leading = vectors[:, :rank]
        if len(vectors) < differences.shape[1]:
            leading = linear.combine_rows(differences, leading)
        return self.fit_map(linear.orthonormal(leading), examples) | {"spectrum": moments}

    def fit_map(self, basis: Array, examples: Examples) -> dict[str, Array]:
        """The map onto any orthonormal basis [hidden, rank]. The last row of `weights` is the intercept."""
        values = self.features(examples.edit, examples.state, examples.slots)
        mean, spread = values.mean(axis=0), np.maximum(values.std(axis=0), linear.SPREAD_FLOOR)
        targets = linear.coefficients(examples.difference, basis)
        slopes = linear.ridge_slopes((values - mean) / spread, targets, self.ridge)
        return {"basis": basis, "mean": mean, "spread": spread, "weights": np.vstack([slopes, targets.mean(axis=0)])}

    def features(self, edit: Array, state: Array, slots: Sequence[str]) -> Array:
        groups = groups_of(slots) if self.products else []
        products = [edit[:, [slots.index(name) for name in group]].prod(axis=1) for group in groups]
        return np.column_stack([edit, state, *products])

    def design(self, fitted: Fitted, given: Examples | Request) -> Array:
        standard = (self.features(given.edit, given.state, given.slots) - fitted["mean"]) / fitted["spread"]
        return np.column_stack([standard, np.ones(len(standard))])

    def patch(self, fitted: Fitted, request: Request) -> Array:
        patch: Array = self.design(fitted, request) @ fitted["weights"] @ fitted["basis"].T
        return patch


def _decompose(differences: Array) -> tuple[Array, Array]:
    """The singular vectors of the shorter side as columns, with no centring, and each one's second moment."""
    count = min(differences.shape)
    if not np.isfinite(differences).all():
        return np.full((count, count), np.nan), np.full(count, np.nan)
    if differences.shape[1] > count:
        moments, vectors = np.linalg.eigh(linear.row_products(differences))
        return vectors[:, ::-1], moments[::-1].clip(min=0)
    # The triangular factor has the same right singular vectors, and is far smaller.
    _, values, rows = np.linalg.svd(np.linalg.qr(differences.astype(np.float64), mode="r"))
    return rows.T, values**2
