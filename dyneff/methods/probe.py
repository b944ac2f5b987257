"""`basis: probe`: the shortest vector that moves a ridge probe's reading of the edited fields by the edit."""

import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.method import Examples
from dyneff.core.world import Array
from dyneff.methods import linear
from dyneff.methods.mean_difference import MeanDifference


class Probe(MeanDifference):
    def __init__(self, ridge: float = 1e-4) -> None:
        self.ridge = ridge

    def fit(self, examples: Examples) -> dict[str, Array]:
        if not examples.fields:
            raise InputError("`basis: probe` reads the edited fields, and the recorded pairs have no `states`")
        values = examples.state[:, [examples.fields.index(name) for name in examples.slots]]
        reading = linear.ridge_slopes(examples.hidden, values, self.ridge)
        directions = np.linalg.pinv(reading) if np.isfinite(reading).all() else reading.T
        return {"directions": directions, "basis": linear.span(reading)}
