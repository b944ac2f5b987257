"""`basis: trained`: gradient descent on a basis and its map, through the frozen model's rollout.

The idea is that of distributed alignment search (Geiger and others, arXiv:2303.02536).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.model import LoadedModel, to_array
from dyneff.core.errors import InputError
from dyneff.core.world import difference
from dyneff.methods.linear import Fitted, features
from dyneff.metrics.scoring import truth_of
from dyneff.protocol.setup import Carrier
from dyneff.units.units import Units


def orthonormal(columns: Tensor) -> Tensor:
    """By Cholesky and not QR, whose signs may flip from one step to the next."""
    factor = torch.linalg.cholesky(columns.mT @ columns, upper=True)
    basis: Tensor = torch.linalg.solve_triangular(factor, columns, upper=True, left=False)
    return basis


def refine(
    subject: LoadedModel, start: Fitted, blocks: Sequence[Units], spec: Carrier, scales: Mapping[str, float]
) -> Fitted:
    """The loss is the mean squared scaled error at the anchor plus that of the future, against the edited truth."""
    if not np.isfinite(start.weights).all():
        return start
    world, rng = subject.world, np.random.default_rng(0)
    batches = [each for block in blocks for each in block[rng.permutation(len(block))].batches(spec.refine.batch)]
    stages = [History(subject, batches[index]) for index in rng.permutation(len(batches))[: spec.refine.updates]]
    scale = subject.tensor(np.array([scales[name] for name in world.fields]))
    # Both parameters have columns of about unit length, so one learning rate suits both.
    size = float(np.linalg.norm(start.weights, axis=0).max()) or 1.0
    columns, weights = (
        torch.tensor(values, device=subject.device, requires_grad=True)
        for values in (start.basis, start.weights / size)
    )
    optimiser = torch.optim.Adam([columns, weights])
    for update in range(spec.refine.updates):
        stage = stages[update % len(stages)]
        design = start.design(features(stage.units, stage.units.request, world.fields, spec.map.products))
        with torch.enable_grad():
            patch = size * torch.tensor(design, device=subject.device) @ weights @ orthonormal(columns).mT
            decoded = subject.decode(stage.imagine(stage.write(stage.vector + patch.to(subject.dtype))))
            if not decoded.requires_grad:
                raise InputError("`basis: trained` needs gradients through `step` and `decode`: remove `no_grad`")
            # The nearest copy of the truth, for fields that wrap.
            target = to_array(decoded) - difference(world, to_array(decoded), truth_of(stage.units, "native"))
            squared = ((decoded - subject.tensor(target)) / scale).square()
            loss = squared[:, 0].mean() + squared[:, 1:].mean()
            if not loss.isfinite():
                return replace(start, weights=np.full_like(start.weights, np.nan))
            optimiser.zero_grad()
            loss.backward()
        optimiser.param_groups[0]["lr"] = spec.refine.learning_rate * (1 - update / spec.refine.updates)
        optimiser.step()
    return replace(start, basis=to_array(orthonormal(columns)), weights=size * to_array(weights))
