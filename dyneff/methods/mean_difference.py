"""`basis: mean_difference`: the edit times one direction for each slot."""

import numpy as np

from dyneff.core.method import Examples, Fitted, Method, Request
from dyneff.core.world import Array
from dyneff.methods import linear


class MeanDifference(Method):
    def fit(self, examples: Examples) -> dict[str, Array]:
        """The least-squares slope of the differences on the edit, with no intercept."""
        directions = linear.combine_rows(examples.difference, np.linalg.pinv(examples.edit).T)
        return {"directions": directions.T, "basis": linear.span(directions)}

    def patch(self, fitted: Fitted, request: Request) -> Array:
        patch: Array = request.edit @ fitted["directions"]
        return patch
