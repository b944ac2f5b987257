"""The methods of the study `compact`. Each cuts a hidden vector, or a change to it, back to a few dimensions."""

from collections.abc import Mapping

import numpy as np

from dyneff import SVD, Array, Examples, Method, Request

Fitted = Mapping[str, Array]


class Fixed(SVD):
    """The paper's patch at the anchor. At each later step, only the part of its effect in the carrier is kept."""

    def patch(self, fitted: Fitted, request: Request) -> Array:
        if request.step == 0:
            return super().patch(fitted, request)
        effect = request.hidden - request.factual
        removal: Array = self.project(fitted, request, effect) - effect
        return removal


class Moved(Fixed):
    """The same, but each unit's carrier is moved along by the Jacobian of its factual rollout."""

    def __init__(self, nudge: float = 0.01) -> None:
        super().__init__()
        self.nudge = nudge
        self.bases: Array | None = None

    def project(self, fitted: Fitted, request: Request, change: Array) -> Array:
        if self.bases is None:
            self.bases = self.move(fitted["basis"], request)
        basis = self.bases[:, request.step]
        kept: Array = (basis @ (basis.swapaxes(1, 2) @ change[:, :, None]))[:, :, 0]
        return kept

    def move(self, basis: Array, request: Request) -> Array:
        """[unit, horizon + 1, hidden, rank]: orthonormal columns, from central differences along each of `basis`."""
        assert request.follow
        nudges = (np.broadcast_to(self.nudge * column, request.hidden.shape) for column in basis.T)
        moved = np.stack([request.follow(nudge) - request.follow(-nudge) for nudge in nudges], axis=-1)
        bases: Array = np.linalg.qr(moved)[0]
        return bases


class Compressed(Method):
    """Replaces the whole state by its mean plus its leading principal components, fitted on both branches.

    `oracle` compresses the edited state, and `addressable` the factual one.
    """

    def fit(self, examples: Examples) -> dict[str, Array]:
        factual = examples.hidden.astype(np.float64)
        states = np.concatenate([factual, factual + examples.difference])
        mean = states.mean(axis=0)
        if "principal" not in examples.shared:
            examples.shared["principal"] = np.linalg.svd(states - mean, full_matrices=False)[2]
        return {"mean": mean, "basis": examples.shared["principal"][: examples.rank].T}

    def project(self, fitted: Fitted, request: Request, change: Array) -> Array:
        kept = super().project(fitted, request, request.factual + change - fitted["mean"])
        patch: Array = fitted["mean"] + kept - request.factual
        return patch

    def patch(self, fitted: Fitted, request: Request) -> Array:
        return self.project(fitted, request, np.zeros_like(request.factual))
