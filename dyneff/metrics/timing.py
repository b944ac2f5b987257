"""Whether a model's frames are those that its panel's `lead` says."""

import numpy as np

from dyneff.core.rollout import Rollout
from dyneff.metrics.errors import rms


def frames_ahead(rollout: Rollout) -> int:
    """1 or -1 if the truth of the next or the last frame halves the median error, and otherwise 0."""
    decoded, truth = rollout.decoded, rollout.truth
    pairs = {1: (slice(None, -1), slice(1, None)), -1: (slice(1, None), slice(None, -1))}
    for shift, (own, other) in pairs.items():
        stated, shifted = (
            np.median(rms(rollout.difference(decoded[:, own], truth[:, frames]), (1, 2))) for frames in (own, other)
        )
        if shifted < stated / 2:
            return shift
    return 0
