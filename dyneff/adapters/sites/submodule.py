"""A site at a submodule's output. The step is run again with a hook, so a sample or a cache downstream follows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from torch import Tensor

from dyneff.adapters.model import LoadedModel
from dyneff.adapters.sites.site import Site, Step
from dyneff.core.errors import InputError, suggest
from dyneff.core.model import State
from dyneff.protocol import patches


class Submodule(Site):
    def __init__(self, model: LoadedModel, spec: patches.Site, label: str) -> None:
        super().__init__(model)
        modules = dict(model.module.named_modules(remove_duplicate=False))
        if spec.module not in modules:
            hint = suggest(spec.module or "", filter(None, modules))
            raise InputError(f'{label}: the model has no submodule "{spec.module}" {hint}')
        self.module, self.spec, self.label = modules[spec.module], spec, label

    def _tensor(self, output: Any) -> Tensor:
        first = output[0] if isinstance(output, tuple | list) and output else output
        if not isinstance(first, Tensor) or not first.is_floating_point():
            kind = first.dtype if isinstance(first, Tensor) else type(first).__name__
            raise InputError(f"{self.label}: {self.spec.module} gives {kind}: name a module that gives a float tensor")
        return first

    def _part(self, tensor: Tensor) -> Tensor:
        """A view of what is patched, with the unit first."""
        try:
            view = tensor.movedim(self.spec.axis, 0)
            return view if self.spec.token is None else view[:, self.spec.token]
        except IndexError:
            shape = list(tensor.shape)
            raise InputError(f"{self.label}: the output has shape {shape}, with no such `axis` or `token`") from None

    @contextmanager
    def reading(self) -> Iterator[Callable[[State], Tensor]]:
        seen: list[Tensor] = []

        def keep(module: Any, inputs: Any, output: Any) -> None:
            part = self._part(self._tensor(output))
            seen.append(part.reshape(len(part), -1).clone())

        def read(state: State) -> Tensor:
            name, call = self.spec.module, self.spec.call
            if not seen:
                raise InputError(f"{self.label}: {name} is not called in this step, or only through its `forward`")
            if call is None and len(seen) > 1:
                raise InputError(
                    f"{self.label}: {name} runs {len(seen)} times in a step: say which with `call`, from 0"
                )
            if call is not None and call >= len(seen):
                raise InputError(f"{self.label}: `call` is {call}, but {name} has only calls 0 to {len(seen) - 1}")
            return seen[call or 0]

        with self.module.register_forward_hook(keep):
            yield read

    def write(self, step: Step, vector: Tensor) -> State:
        calls = count()

        def replace(module: Any, inputs: Any, output: Any) -> Any:
            if next(calls) != (self.spec.call or 0):
                return output
            patched = self._tensor(output).clone()
            part = self._part(patched)
            part.copy_(vector.reshape(part.shape))
            if isinstance(output, Tensor):
                return patched
            return getattr(output, "_make", type(output))([patched, *output[1:]])

        with self.module.register_forward_hook(replace):
            return self.model.step(self.model.copy(step.before), step.frame)
