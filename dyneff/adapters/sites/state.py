"""Sites in the state that a step returns: some of its leaves, or what the model's `read` and `write` say."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from torch import Tensor

from dyneff.adapters.model import LoadedModel
from dyneff.adapters.sites.site import Site, Step
from dyneff.adapters.tree import flatten, float_leaves, map_leaves
from dyneff.core.errors import InputError, suggest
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
        return module.redraw(state, step.frame.noise) if hasattr(module, "redraw") else state


class Leaves(StateSite):
    def __init__(self, model: LoadedModel, names: Sequence[str] | None) -> None:
        super().__init__(model)
        self.names = names

    def _leaves(self, state: State) -> dict[str, Tensor]:
        found = float_leaves(state)
        for name in self.names or ():
            if name not in found:
                raise InputError(f'site: the model\'s state has no float leaf "{name}" {suggest(name, found)}')
        return {name: found[name] for name in self.names or found}

    def read(self, state: State) -> Tensor:
        return flatten(self._leaves(state))

    def put(self, state: State, vector: Tensor) -> State:
        site = self._leaves(state)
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
