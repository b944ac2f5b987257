"""`basis: {file: …}`: directions that were found elsewhere, one on each row of a `.npy` file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.method import Examples
from dyneff.core.world import Array
from dyneff.methods import linear
from dyneff.methods.mean_difference import MeanDifference
from dyneff.methods.svd import SVD


def _rows(path: Path, examples: Examples) -> Array:
    try:
        rows = np.atleast_2d(np.load(path, allow_pickle=False).astype(np.float64, casting="same_kind"))
    except (OSError, ValueError, TypeError, AttributeError, EOFError) as error:
        raise InputError(f"{path.name} cannot be read as one array ({error}): write it with numpy.save") from None
    if rows.shape[1:] != (width := examples.hidden.shape[1],) or not len(rows):
        raise InputError(
            f"{path.name} has shape {rows.shape}, but the site has {width} values: give [direction, {width}]"
        )
    if not np.isfinite(rows).all():
        raise InputError(f"{path.name} holds values that are not finite")
    return rows


class MappedDirections(SVD):
    """The first `rank` rows are the basis, and the map is fitted as for svd."""

    def __init__(self, path: Callable[[str], Path], ridge: float, products: bool) -> None:
        super().__init__(ridge, products)
        self.path = path

    def fit(self, examples: Examples) -> dict[str, Array]:
        rows = _rows(path := self.path(examples.checkpoint), examples)
        if examples.rank and examples.rank > len(rows):
            raise InputError(f"{path.name} has {len(rows)} rows, too few for rank {examples.rank}")
        return self.fit_map(linear.span(rows[: examples.rank].T), examples)


class SlotDirections(MeanDifference):
    """With `map: none`, row i is added times slot i."""

    def __init__(self, path: Callable[[str], Path]) -> None:
        self.path = path

    def fit(self, examples: Examples) -> dict[str, Array]:
        rows = _rows(path := self.path(examples.checkpoint), examples)
        if len(rows) != len(examples.slots):
            raise InputError(
                f"{path.name} has {len(rows)} rows: with `map: none`, give one for each of {', '.join(examples.slots)}"
            )
        return {"directions": rows, "basis": linear.span(rows.T)}
