"""What every kind of site does: it reads a vector in one step of the model, and gives that step another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from torch import Tensor

from dyneff.adapters.model import Frame, LoadedModel
from dyneff.core.model import State


@dataclass(frozen=True)
class Step:
    """One step, with all that is needed to run it again. Its states are never changed: copy them."""

    before: State
    frame: Frame
    after: State
    vectors: dict[str, Tensor]
    """[unit, hidden] for each site."""


class Site(ABC):
    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    @abstractmethod
    def reading(self) -> AbstractContextManager[Callable[[State], Tensor]]:
        """Entered round a step. It yields a function from the new state to the vector."""

    @abstractmethod
    def write(self, step: Step, vector: Tensor) -> State:
        """A new state: that after the step, had the site held this vector."""


def take_step(model: LoadedModel, before: State, frame: Frame, sites: Mapping[str, Site]) -> Step:
    """Every site is read in the one pass."""
    with ExitStack() as stack:
        readers = {name: stack.enter_context(site.reading()) for name, site in sites.items()}
        after = model.step(model.copy(before), frame)
    return Step(before, frame, after, {name: read(after) for name, read in readers.items()})


def change(vector: Tensor, start: Tensor) -> Tensor:
    """vector - start, and 0 where they are the same, as they are at the infinities of a mask."""
    return (vector - start).masked_fill_(vector == start, 0)
