"""A patch with a direction for each number, since GPT-2's vectors are not linear in the count."""

import numpy as np
from adapter import NUMBERS

import dyneff


def numbers(state: np.ndarray, edit: np.ndarray) -> np.ndarray:
    """[unit, 2 * NUMBERS]: one-hot codes of the number shown, and of the number asked for."""
    shown, one_hot = state[:, 0].astype(int), np.eye(NUMBERS)
    return np.hstack([one_hot[shown], one_hot[shown + edit[:, 0].astype(int)]])


class ByNumber(dyneff.Method):
    """Takes the shown number's direction away, and adds that of the number asked for."""

    def fit(self, examples: dyneff.Examples) -> dict[str, np.ndarray]:
        return {"directions": np.linalg.lstsq(numbers(examples.state, examples.edit), examples.difference)[0]}

    def patch(self, fitted: dict[str, np.ndarray], request: dyneff.Request) -> np.ndarray:
        return numbers(request.state, request.edit) @ fitted["directions"]
