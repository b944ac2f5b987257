"""A worker's view of one study: its world, its metrics and its checkpoints, each built once."""

from __future__ import annotations

import inspect
import pkgutil
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dyneff.core.errors import InputError, suggest
from dyneff.core.method import Method
from dyneff.core.world import World
from dyneff.engine.context import Context, Weights
from dyneff.engine.usercode import UserCode
from dyneff.metrics.scoring import Scorer
from dyneff.protocol.setup import Component
from dyneff.protocol.variants import metrics_in
from dyneff.registry.pins import require_pinned
from dyneff.units.simulated import Simulated
from dyneff.units.source import Source

if TYPE_CHECKING:
    from dyneff.adapters.model import LoadedModel
    from dyneff.core.world import Array
    from dyneff.experiment.setting import Setting

WORLDS = {"two-ball@1": "dyneff.zoo.two_ball:TwoBall"}
MODELS = {"belief-gru@1": "dyneff.zoo.belief_gru:BeliefGRU", "lstm@1": "dyneff.zoo.lstm:LSTM"}


def _with_arguments(function: Any, component: Component, label: str, *first: object) -> partial[Any]:
    """`first` stands in for what dyneff itself will pass."""
    try:
        inspect.signature(function).bind(*first, **component.arguments)
    except TypeError as error:
        raise InputError(f"{label}: the arguments do not fit {component.use}: {error}") from None
    except ValueError:
        pass  # compiled code may have no signature
    return partial(function, **component.arguments)


class WorkerCache:
    def __init__(self, context: Context, workspace: Path) -> None:
        self.context, self.protocol, self.workspace = context, context.protocol, workspace
        self.code = UserCode((workspace / context.folder).resolve(), context.sources)
        self._latest: tuple[Weights, LoadedModel] | None = None

    def build(self, component: Component, built_in: dict[str, str], label: str) -> Any:
        if component.built_in and component.use not in built_in:
            hint = suggest(component.use, built_in)
            raise InputError(f'{label}: "{component.use}" is neither built in {hint} nor a `module:factory`')
        if component.built_in:
            factory = pkgutil.resolve_name(built_in[component.use])
        else:
            factory = self.code.resolve(component.use, label)
        return _with_arguments(factory, component, label)()

    @cached_property
    def world(self) -> World:
        assert self.protocol.world
        world = self.build(self.protocol.world, WORLDS, "world")
        if not isinstance(world, World):
            raise InputError(f"world: {self.protocol.world.use} must return a dyneff.World or SingleWorld")
        fields = list(getattr(world, "fields", ()))
        if not fields or len(set(fields)) < len(fields):
            raise InputError("world: give the World `fields`, a list of distinct names")
        named = {f"edits.{name}.fields": edit.fields for name, edit in self.protocol.edits.items()}
        if problems := [
            f'{label}: "{name}" is not a field of the world {suggest(name, fields)}'
            for label, names in (named | {"the world's periods": tuple(world.periods)}).items()
            for name in names
            if name not in fields
        ]:
            raise InputError(*problems)
        return world

    @cached_property
    def scorer(self) -> Scorer:
        own = {}
        for name, metric in self.protocol.metrics.items():
            label = f"metrics.{name}"
            own[name] = _with_arguments(self.code.resolve(metric.use, label), metric, label, "rollout")
        return Scorer(self.world, self.protocol.scales, metrics_in(self.protocol), own)

    @cached_property
    def source(self) -> Source:
        return Simulated(self.world, self.protocol)

    def load(self, weights: Weights) -> LoadedModel:
        from dyneff.adapters.loading import load_model  # imports torch
        from dyneff.adapters.weights import load_weights

        panel = self.protocol.panels[weights.panel]

        def build() -> object:
            assert panel.model
            return self.build(panel.model, MODELS, f"panels.{weights.panel}.model")

        def fill(module: Any) -> None:
            if weights.path:
                name = Path(weights.path).name if weights.trained else panel.weight_file(weights.checkpoint) or ""
                path = self.workspace / weights.path
                require_pinned(path, weights.digest or "", name)
                inside = (None, None) if weights.trained else (panel.key, panel.prefix)
                load_weights(module, path, name, *inside)

        return load_model(self.protocol, weights.panel, weights.checkpoint, build, fill, self.context.device)

    def model(self, weights: Weights) -> LoadedModel:
        """Jobs come checkpoint by checkpoint, so holding one bounds memory and costs little."""
        if not self._latest or self._latest[0] != weights:
            self._latest = None
            self._latest = weights, self.load(weights)
        return self._latest[1]

    def method(self, carrier: str) -> Method:
        from dyneff.methods.catalogue import built_in_method

        return built_in_method(self.protocol.carriers[carrier])

    def setting(self, weights: Weights, probe: Array | None = None) -> Setting:
        from dyneff.experiment.setting import Setting

        model = self.model(weights).with_probe(probe)
        return Setting(self.protocol, weights.panel, weights.checkpoint, model, self.source, self.scorer, self.method)
