"""Sites in the state that a step returns: some of its leaves, or what the model's `read` and `write` say."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from torch import Tensor

from dyneff.adapters.model import LoadedModel, seed_generators
from dyneff.adapters.sites.site import Site, Step
from dyneff.adapters.tree import flatten, map_leaves, named_leaves
from dyneff.core.errors import InputError
from dyneff.core.model import State


class StateSite(Site):
    @abstractmethod
    def read(self, state: State) -> Tensor: ...

    @abstractmethod
    def put(self, state: State, vector: Tensor) -> State: ...

    def reading(self) -> AbstractContextManager[Callable[[State], Tensor]]:
        return nullcontext(self.read)

    def write(self, step: Step, vector: Tensor) -> State:
        # The copy comes first, since a tensor that is part of a graph cannot be deep-copied.
        state, module = self.put(self.model.copy(step.after), vector.clone()), self.model.module
        if not hasattr(module, "redraw"):
            return state
        seed_generators(step.frame.seed, self.model.device)
        return module.redraw(state, None if step.frame.noise is None else step.frame.noise.clone())


class Leaves(StateSite):
    def __init__(self, model: LoadedModel, names: Sequence[str] | None) -> None:
        super().__init__(model)
        self.names = names

    def read(self, state: State) -> Tensor:
        return flatten(named_leaves(state, self.names, "site"))

    def put(self, state: State, vector: Tensor) -> State:
        site = named_leaves(state, self.names, "site")
        parts = dict(zip(site, vector.split([leaf[0].numel() for leaf in site.values()], dim=1), strict=True))
        return map_leaves(
            lambda name, leaf: parts[name].reshape(leaf.shape).to(leaf.dtype) if name in parts else leaf, state
        )


class ReadAndWrite(StateSite):
    def read(self, state: State) -> Tensor:
        vector = self.model.module.read(state)
        if not isinstance(vector, Tensor) or vector.ndim != 2:
            found = f"shape {list(vector.shape)}" if isinstance(vector, Tensor) else f"a {type(vector).__name__}"
            raise InputError(f"`read` gave {found}: make it a tensor [unit, hidden]")
        return vector.clone()

    def put(self, state: State, vector: Tensor) -> State:
        return self.model.module.write(state, vector)
