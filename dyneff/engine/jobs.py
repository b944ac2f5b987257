"""The jobs. Each is a value that a worker runs; the coordinator that makes them never imports torch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from dyneff.core import table
from dyneff.core.method import Fitted
from dyneff.core.record import digest_bytes
from dyneff.core.series import Variant
from dyneff.core.table import Tables
from dyneff.core.world import Array
from dyneff.engine.cache import WorkerCache
from dyneff.engine.context import Weights
from dyneff.metrics import calibration, ideal
from dyneff.metrics.scoring import available
from dyneff.protocol.plan import Block, Fit
from dyneff.units.checks import replay
from dyneff.units.units import Units

if TYPE_CHECKING:
    from dyneff.experiment.rollouts import Batch

Result_co = TypeVar("Result_co", covariant=True)


class Job(Protocol[Result_co]):
    def run(self, cache: WorkerCache) -> Result_co: ...


@dataclass(frozen=True)
class Draw:
    block: Block
    seed: int

    def run(self, cache: WorkerCache) -> tuple[Units, list[dict[str, Any]]]:
        units = cache.source.draw(self.block, self.seed)
        return units, replay(cache.source, units)


@dataclass(frozen=True)
class Describe:
    """Facts about the world for the report, and the versions of the libraries where the work is done."""

    def run(self, cache: WorkerCache) -> tuple[dict[str, Any], dict[str, str]]:
        from dyneff.registry.environment import versions

        protocol = cache.protocol
        components = [protocol.world, *(panel.model for panel in protocol.panels.values()), *protocol.metrics.values()]
        own = [each.use for each in components if each and not each.built_in]
        libraries = versions("torch", "numpy") | (cache.code.distributions(own) if own else {})
        return {"fields": list(cache.world.fields), "discs": cache.world.discs}, libraries


@dataclass(frozen=True)
class Ideal:
    """The scores of predictors that are made from the simulator's truth alone."""

    units: Units
    predictors: Sequence[str]

    def run(self, cache: WorkerCache) -> dict[str, table.Table]:
        ideal.require_scales(cache.scorer, self.units)
        return {name: ideal.score(cache.scorer, self.units, name) for name in self.predictors}


@dataclass(frozen=True)
class Scales:
    blocks: Sequence[Units]

    def run(self, cache: WorkerCache) -> tuple[dict[str, float], list[str]]:
        """Calibrated scales, and the metrics that this world can have."""
        metrics = [*available(cache.world, self.blocks[0]), *sorted(cache.protocol.metrics)]
        return calibration.scales(cache.world, self.blocks), metrics


@dataclass(frozen=True)
class Train:
    weights: Weights
    blocks: Sequence[Units]
    beacon: Path
    """A file in which to leave the number of updates done, for the progress bar."""

    def run(self, cache: WorkerCache) -> tuple[bytes, tuple[str, tuple[str, ...]], float]:
        """The weight file, the digest of its tensors, and the last loss."""
        from dyneff.adapters.identity import fingerprint
        from dyneff.adapters.training import learn, require_trainable
        from dyneff.adapters.weights import write_tensors

        def signal(done: int) -> None:
            with suppress(OSError):  # a worker on another machine has no such folder
                self.beacon.write_text(str(done))

        model, recipe = cache.load(self.weights), cache.protocol.panels[self.weights.panel].train
        assert recipe
        require_trainable(model, self.weights.panel)
        loss = learn(model, cache.source, self.blocks, recipe, int(self.weights.checkpoint), signal)
        return write_tensors(model.module), fingerprint(model.module), loss


@dataclass(frozen=True)
class Identify:
    weights: Weights

    def run(self, cache: WorkerCache) -> tuple[str, tuple[str, ...]]:
        from dyneff.adapters.identity import fingerprint

        return fingerprint(cache.model(self.weights).module)


@dataclass(frozen=True)
class Inspect:
    weights: Weights
    samples: Sequence[Units]

    def run(self, cache: WorkerCache) -> tuple[int, list[str]]:
        """The width of the patchable vector, and what is wrong with the adapter."""
        from dyneff.adapters.training import require_trainable
        from dyneff.experiment.selftests import check_behaviour, check_shapes

        model, panel = cache.model(self.weights), cache.protocol.panels[self.weights.panel]
        if panel.train and not panel.weights:
            require_trainable(model, self.weights.panel)
        probed, whole = bool(panel.probe), cache.protocol.references.get("full_hidden") == "native"
        width = check_shapes(cache.setting(self.weights), self.samples[0], probed)
        return width, [
            each
            for units in self.samples
            for each in check_behaviour(cache.setting(self.weights), units, probed, whole)
        ]


@dataclass(frozen=True)
class FitProbe:
    weights: Weights
    blocks: Sequence[Units]

    def run(self, cache: WorkerCache) -> Tables:
        from dyneff.experiment.decoder import fit_probe

        probe = cache.protocol.panels[self.weights.panel].probe
        assert probe
        return {"~": {"probe": fit_probe(cache.setting(self.weights), self.blocks, probe.ridge)}}


@dataclass(frozen=True)
class FitCarriers:
    weights: Weights
    probe: Array | None
    fits: Sequence[Fit]
    drawn: Mapping[str, Sequence[Units]]
    selections: Mapping[str, Mapping[str, bool | float]]

    def run(self, cache: WorkerCache) -> Tables:
        """`fits`, `spectrum`, and the arrays of the n-th fit under `~n`."""
        from dyneff.experiment.fitting import Fitter, spectrum

        fitter = Fitter(cache.setting(self.weights, self.probe), self.drawn, self.selections)
        fitted = [fitter.fit(fit) for fit in self.fits]
        rows = [
            fit._asdict()
            | {"units": count, "digest": digest_bytes(b"".join(array.tobytes() for array in each.values()))}
            for fit, (each, count) in zip(self.fits, fitted, strict=True)
        ]
        spectra = {fit[:2]: spectrum(fit, each) for fit, (each, _) in zip(self.fits, fitted, strict=True)}
        tables = {"fits": table.from_rows(rows), "spectrum": table.stack(spectra.values())}
        owner = {"panel": self.weights.panel, "checkpoint": self.weights.checkpoint}
        tables = {name: table.broadcast(table.size(each), owner | each) for name, each in tables.items() if each}
        return tables | {f"~{number}": dict(each) for number, (each, _) in enumerate(fitted)}


@dataclass(frozen=True)
class Inputs:
    """A checkpoint, a batch of units, and the carriers that their routes need."""

    weights: Weights
    probe: Array | None
    units: Units
    fits: Mapping[Fit, Fitted]

    def batch(self, cache: WorkerCache) -> "Batch":
        from dyneff.experiment.rollouts import Batch

        setting = cache.setting(self.weights, self.probe)
        return Batch(setting, setting.history(self.units), self.fits)


@dataclass(frozen=True)
class Score:
    inputs: Inputs
    variants: Sequence[Variant]
    measures: Mapping[str, Variant]

    def run(self, cache: WorkerCache) -> Tables:
        from dyneff.experiment.diagnostics import measure

        batch = self.inputs.batch(cache)
        measures = table.stack(measure(name, batch.route(variant)) for name, variant in sorted(self.measures.items()))
        return batch.score(self.variants) | {"measures": measures}


@dataclass(frozen=True)
class Picture:
    inputs: Inputs
    variant: Variant

    def run(self, cache: WorkerCache) -> dict[str, Array]:
        return self.inputs.batch(cache).trajectories(self.variant)
