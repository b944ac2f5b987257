"""`basis: trained`: svd's basis and map, refined by gradient descent through the frozen model's rollout.

The idea is that of distributed alignment search (Geiger and others, arXiv:2303.02536).
"""

from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor

from dyneff.core.method import Examples
from dyneff.core.world import Array
from dyneff.methods.svd import SVD


class Trained(SVD):
    def __init__(self, ridge: float, products: bool, updates: int, batch: int, learning_rate: float) -> None:
        super().__init__(ridge, products)
        self.updates, self.batch, self.learning_rate = updates, batch, learning_rate

    def fit(self, examples: Examples) -> dict[str, Array]:
        start = super().fit(examples)
        del start["spectrum"]
        if not np.isfinite(start["weights"]).all():
            return start
        design = torch.tensor(self.design(start, examples))
        # Both parameters have columns of about unit length, so one learning rate suits both. They stay on the CPU,
        # since not every device has float64.
        size = float(np.linalg.norm(start["weights"], axis=0).max()) or 1.0
        columns = torch.tensor(start["basis"], requires_grad=True)
        weights = torch.tensor(start["weights"] / size, requires_grad=True)
        optimiser = torch.optim.Adam([columns, weights])
        for update, (rows, loss_of) in enumerate(islice(cycle(examples.batches(self.batch)), self.updates)):
            loss = loss_of(size * design[rows] @ weights @ _orthonormal(columns).mT)
            if not loss.isfinite():
                return start | {"weights": np.full_like(start["weights"], np.nan)}
            optimiser.zero_grad()
            loss.backward()
            optimiser.param_groups[0]["lr"] = self.learning_rate * (1 - update / self.updates)
            optimiser.step()
        return start | {"basis": _orthonormal(columns).detach().numpy(), "weights": size * weights.detach().numpy()}


def _orthonormal(columns: Tensor) -> Tensor:
    """By Cholesky and not QR, whose signs may flip from one step to the next."""
    factor = torch.linalg.cholesky(columns.mT @ columns, upper=True)
    basis: Tensor = torch.linalg.solve_triangular(factor, columns, upper=True, left=False)
    return basis
