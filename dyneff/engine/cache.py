"""A worker's view of one study: its world, its metrics and its checkpoints, each built once."""

from __future__ import annotations

import copy
import inspect
import pkgutil
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dyneff.core.errors import InputError, suggest
from dyneff.core.method import Method
from dyneff.core.world import World
from dyneff.engine.context import Context, Weights
from dyneff.engine.kept import Kept
from dyneff.engine.usercode import UserCode
from dyneff.metrics.scoring import Metric, Scorer
from dyneff.protocol.model import EFFECTS
from dyneff.protocol.setup import Component
from dyneff.protocol.variants import metrics_in
from dyneff.registry.pins import require_pinned
from dyneff.units.checks import require_names
from dyneff.units.recorded import Recorded
from dyneff.units.rendered import Rendered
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
        self.kept = Kept(context.device)
        self._methods: dict[str, Method] = {}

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
    def source(self) -> Source:
        protocol = self.protocol
        assert protocol.world
        if protocol.recorded:
            source: Source = Recorded(protocol, self.code.folder)
        else:
            world = self.build(protocol.world, WORLDS, "world")
            if not isinstance(world, World):
                raise InputError(f"world: {protocol.world.use} must return a dyneff.World or SingleWorld")
            uses = {name: edit.use for name, edit in protocol.edits.items() if edit.use}
            source = Simulated(
                world, protocol, {key: self.code.resolve(use, f"edits.{key}.use") for key, use in uses.items()}
            )
        require_names(source.world, protocol)
        return source

    @property
    def world(self) -> World:
        return self.source.world

    @cached_property
    def rendered(self) -> Source:
        return Rendered(self.source)

    @cached_property
    def own_metrics(self) -> dict[str, Metric]:
        return {
            name: _with_arguments(
                self.code.resolve(metric.use, f"metrics.{name}"), metric, f"metrics.{name}", "rollout"
            )
            for name, metric in self.protocol.metrics.items()
            if not metric.built_in
        }

    def scorer(self, panel: str, scales: Mapping[str, float]) -> Scorer:
        protocol, spec = self.protocol, self.protocol.panels[panel]
        effects = {
            name: (EFFECTS[each.use], each.arguments) for name, each in protocol.metrics.items() if each.built_in
        }
        wanted = metrics_in(protocol, panel)
        return Scorer(self.world, scales, wanted, self.own_metrics, effects, spec.lead, bool(spec.latent))

    def load(self, weights: Weights) -> LoadedModel:
        from dyneff.adapters.loading import load_model  # imports torch
        from dyneff.adapters.weights import load_weights

        panel, path = self.protocol.panels[weights.panel], self.workspace / (weights.path or "")
        name = path.name if weights.trained else panel.weight_file(weights.checkpoint) or ""
        if weights.path:
            require_pinned(path, weights.digest or "", name)

        def build() -> object:
            assert panel.model
            given = {"checkpoint": str(path)} if panel.load == "factory" else {}
            return self.build(panel.model.changed(**given), MODELS, f"panels.{weights.panel}.model")

        def fill(module: Any) -> None:
            if weights.path and panel.load != "factory":
                load_weights(module, path, name, *((None, None) if weights.trained else (panel.key, panel.prefix)))

        return load_model(self.protocol, weights.panel, weights.checkpoint, build, fill, self.context.device)

    def model(self, weights: Weights) -> LoadedModel:
        return self.kept.get(weights, partial(self.load, weights))

    def method(self, name: str) -> Method:
        """A copy, so that nothing which one fit or rollout keeps on it reaches another."""
        from dyneff.methods.catalogue import built_in_method

        if name not in self._methods:
            carrier, label = self.protocol.carriers[name], f"carriers.{name}.method"
            made = (
                self.build(carrier.method, {}, label) if carrier.method else built_in_method(carrier, self.code.folder)
            )
            if not isinstance(made, Method):
                raise InputError(f"{label}: it gave a {type(made).__name__}: subclass dyneff.Method")
            self._methods[name] = made
        return copy.deepcopy(self._methods[name])

    def setting(self, weights: Weights, scales: Mapping[str, float], probe: Mapping[str, Array]) -> Setting:
        from dyneff.experiment.setting import Setting

        model, scorer = self.model(weights).with_probe(probe), self.scorer(weights.panel, scales)
        return Setting(self.protocol, weights.panel, weights.checkpoint, model, self.rendered, scorer, self.method)
