"""A method that asks which part of the state carries a patch's effect."""

import numpy as np

import dyneff


class PutBack(dyneff.SVD):
    """Patches at the anchor as svd does. One step later, it puts the site's values from `start` to `stop` back."""

    def __init__(self, start: int, stop: int) -> None:
        super().__init__()
        self.part = slice(start, stop)

    def patch(self, fitted: dict[str, np.ndarray], request: dyneff.Request) -> np.ndarray:
        if request.step == 0:
            return super().patch(fitted, request)
        patch = np.zeros_like(request.hidden)
        patch[:, self.part] = (request.factual - request.hidden)[:, self.part]
        return patch
