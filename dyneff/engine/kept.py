"""What a worker keeps for its later jobs: checkpoints, and the histories that a selection comes back to."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import psutil

Item = TypeVar("Item")

MOST_BYTES = 800_000_000
"""A worker that is larger than this lets go of everything before it makes more. No result depends on what is kept."""


class Kept:
    def __init__(self, device: str) -> None:
        # What a device holds does not show in the size of the process.
        self.limit = MOST_BYTES if device == "cpu" else 0
        self.items: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], Item]) -> Item:
        if key not in self.items:
            if psutil.Process().memory_info().rss > self.limit:
                self.items.clear()
            self.items[key] = make()
        found: Item = self.items[key]
        return found
