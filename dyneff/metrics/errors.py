"""M1, M3 and M4: how far a rollout is from its truth. Each is a metric as a user would write one."""

import numpy as np

from dyneff.core.rollout import Rollout
from dyneff.core.world import Array


def rms(values: Array, axis: int | tuple[int, ...]) -> Array:
    root: Array = np.sqrt(np.mean(values * values, axis=axis))
    return root


def edited_error(rollout: Rollout) -> Array:
    largest: Array = np.where(rollout.edit != 0, np.abs(rollout.error[:, 0]), 0).max(axis=1)
    return largest


def future_error(rollout: Rollout) -> Array:
    return rms(rollout.error[:, 1:], (1, 2))


def unedited_error(rollout: Rollout) -> Array:
    largest: Array = np.where(rollout.edit != 0, 0, np.abs(rollout.error[:, 0])).max(axis=1)
    return largest
