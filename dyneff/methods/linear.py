"""The linear algebra that methods share, in float64, and always in the smaller dimension."""

from collections.abc import Iterator

import numpy as np

from dyneff.core.world import Array

SPREAD_FLOOR = 1e-6
_PIECE = 4096


def _pieces(values: Array, centre: Array | None) -> Iterator[tuple[slice, Array]]:
    """Some columns at a time, since a float64 copy of a wide site may not fit in memory."""
    for start in range(0, values.shape[1], _PIECE):
        columns = slice(start, start + _PIECE)
        piece = values[:, columns].astype(np.float64)
        yield columns, piece if centre is None else piece - centre[columns]


def row_products(values: Array, centre: Array | None = None) -> Array:
    """[unit, unit]: the inner products of the rows."""
    return np.asarray(sum(piece @ piece.T for _, piece in _pieces(values, centre)))


def combine_rows(values: Array, weights: Array, centre: Array | None = None) -> Array:
    """valuesᵀ weights, [hidden, k]."""
    return np.concatenate([piece.T @ weights for _, piece in _pieces(values, centre)])


def coefficients(values: Array, basis: Array) -> Array:
    """values basis, [unit, rank]."""
    return np.asarray(sum(piece @ basis[columns] for columns, piece in _pieces(values, None)))


def project(vectors: Array, basis: Array) -> Array:
    # Two thin products avoid a hidden-by-hidden projector.
    projected: Array = (vectors @ basis) @ basis.T
    return projected


def orthonormal(columns: Array) -> Array:
    """Columns that span at least the same, each signed so that its entry of largest size is positive."""
    basis = np.linalg.qr(columns)[0]
    signed: Array = basis * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(basis.shape[1])])
    return signed


def span(columns: Array) -> Array:
    """An orthonormal basis of exactly what the columns span, which may be nothing."""
    if not np.isfinite(columns).all() or np.allclose(columns.T @ columns, np.eye(columns.shape[1]), rtol=0, atol=1e-9):
        return columns
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    kept: Array = vectors[:, sizes > 1e-9 * sizes[0]]
    return kept


def solve_ridge(gram: Array, moments: Array, ridge: float) -> Array:
    if not np.isfinite(gram).all():
        return np.full(moments.shape, np.nan)
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), moments)


def ridge_slopes(inputs: Array, targets: Array, ridge: float) -> Array:
    """[input, target], with an intercept that has no penalty."""
    centre, targets = inputs.mean(axis=0, dtype=np.float64), targets - targets.mean(axis=0)
    if inputs.shape[1] > len(inputs):
        return combine_rows(inputs, solve_ridge(row_products(inputs, centre), targets, ridge), centre)
    centred = inputs - centre
    return solve_ridge(centred.T @ centred, centred.T @ targets, ridge)
