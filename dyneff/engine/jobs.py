"""The jobs. Each is a value that a worker runs; the coordinator that makes them never imports torch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from dyneff.core import table
from dyneff.core.errors import RefusedError
from dyneff.core.method import Fitted
from dyneff.core.series import Variant
from dyneff.core.table import Table, Tables
from dyneff.core.world import Array, outputs_of
from dyneff.engine.cache import WorkerCache
from dyneff.engine.context import Weights
from dyneff.metrics import calibration, ideal
from dyneff.metrics.scoring import lacking
from dyneff.metrics.timing import frames_ahead
from dyneff.protocol.demands import site_demands
from dyneff.protocol.plan import Block, Fit
from dyneff.registry.environment import versions
from dyneff.routes import FACTUAL
from dyneff.units.checks import replay
from dyneff.units.units import Units

if TYPE_CHECKING:
    from dyneff.experiment.setting import Setting

Result_co = TypeVar("Result_co", covariant=True)


class Job(Protocol[Result_co]):
    def run(self, cache: WorkerCache) -> Result_co: ...


@dataclass(frozen=True)
class Draw:
    block: Block
    seed: int
    taken: frozenset[str] = frozenset()

    def run(self, cache: WorkerCache) -> tuple[Units, list[dict[str, Any]]]:
        units = cache.source.draw(self.block, self.seed, self.taken)
        return units, replay(cache.source, units)


@dataclass(frozen=True)
class Describe:
    """Facts about the world for the report, and the versions of the libraries where the work is done."""

    def run(self, cache: WorkerCache) -> tuple[dict[str, Any], dict[str, str]]:
        from dyneff.adapters.products import uses_onednn, uses_openblas

        world, own = cache.world, cache.protocol.own_code
        facts = {
            "fields": list(world.fields),
            "outputs": outputs_of(world),
            "periods": dict(world.periods),
            "descriptions": dict(world.descriptions),
            "discs": world.discs,
        }
        products = {"oneDNN": uses_onednn(), "OpenBLAS": uses_openblas()}
        libraries = versions("torch", "numpy") | {name: "used" if used else "unused" for name, used in products.items()}
        return facts, libraries | (cache.code.distributions(own) if own else {})


@dataclass(frozen=True)
class CompleteScales:
    judged: Mapping[str, Units]
    blocks: Sequence[Units]

    def run(self, cache: WorkerCache) -> dict[str, float]:
        return calibration.complete_scales(cache.protocol, cache.world, self.judged, self.blocks)


@dataclass(frozen=True)
class CalibrateScales:
    blocks: Sequence[Units]

    def run(self, cache: WorkerCache) -> tuple[dict[str, float], list[str]]:
        """The scales, and the built-in metrics that this world cannot have."""
        if not self.blocks[0].factual.shape[2]:
            return {}, []
        return calibration.scales(cache.world, self.blocks), [
            name for each in self.blocks for name in lacking(cache.world, each)
        ]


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
    samples: Mapping[str, Units]
    """A few units of each edit."""

    def run(self, cache: WorkerCache) -> Tables:
        """`widths` of the sites, and `problems` with the adapter."""
        from dyneff.experiment.selftests import SelfTests, check_shapes

        setting, widths, problems = cache.setting(self.weights, {}, {}), dict[str, int](), []
        for edits, units in self.samples.items():
            sites = site_demands(cache.protocol, self.weights.panel, edits)
            check_shapes(setting, units, sites)
            tests = SelfTests(setting, units, sites)
            widths |= tests.widths
            problems += tests.problems()
        return {
            "widths": table.from_rows([{"site": site, "width": width} for site, width in widths.items()]),
            "problems": table.from_rows([{"text": text} for text in dict.fromkeys(problems)]),
        }


@dataclass(frozen=True)
class Checkpoint:
    """Weights, with what turns their state into scaled outputs."""

    weights: Weights
    scales: Mapping[str, float]
    probe: Mapping[str, Array] = field(default_factory=dict)

    def setting(self, cache: WorkerCache) -> "Setting":
        return cache.setting(self.weights, self.scales, self.probe)


@dataclass(frozen=True)
class FitProbe:
    checkpoint: Checkpoint
    blocks: Sequence[Units]

    def run(self, cache: WorkerCache) -> Tables:
        from dyneff.experiment.decoder import fit_probe

        setting = self.checkpoint.setting(cache)
        assert setting.model.panel.probe
        return {"probe": fit_probe(setting, self.blocks, setting.model.panel.probe.ridge)}


@dataclass(frozen=True)
class LatentScales:
    checkpoint: Checkpoint
    blocks: Sequence[Units]

    def run(self, cache: WorkerCache) -> Tables:
        setting = self.checkpoint.setting(cache)
        batches = (each for units in self.blocks for each in units.batches(cache.protocol.batch))
        truths = [setting.truth(setting.history(units)) for units in batches]
        scales = calibration.latent_scales(np.concatenate([each.edited for each in truths]), truths[0].names)
        return {"scales": {name: np.array(value) for name, value in scales.items()}}


@dataclass(frozen=True)
class Ideal:
    """The scores of predictors that are made from the truth alone. Only a latent truth needs the model."""

    checkpoint: Checkpoint
    units: Units
    predictors: Sequence[ideal.Predictor]

    def run(self, cache: WorkerCache) -> dict[ideal.Predictor, Table]:
        scorer = cache.scorer(self.checkpoint.weights.panel, self.checkpoint.scales)
        if scorer.latent:
            setting = self.checkpoint.setting(cache)
            truth = setting.truth(setting.history(self.units))
        else:
            truth = scorer.truth(self.units)
        return {each: ideal.score(scorer, self.units, truth, each) for each in self.predictors}


@dataclass(frozen=True)
class FitCarriers:
    checkpoint: Checkpoint
    fits: Sequence[Fit]
    drawn: Mapping[str, Sequence[Units]]
    selections: Mapping[str, Mapping[str, bool | float]]
    test: bool = False

    def run(self, cache: WorkerCache) -> list[tuple[Fitted, int]]:
        """Each fit's arrays, and how many units they were fitted on."""
        from dyneff.experiment.fitting import fit_carriers

        return fit_carriers(self.checkpoint.setting(cache), self.fits, self.drawn, self.selections, self.test)


@dataclass(frozen=True)
class Inputs:
    """A checkpoint, a batch of units, and the carriers that their routes need."""

    checkpoint: Checkpoint
    units: Units
    fits: Mapping[Fit, Fitted]


@dataclass(frozen=True)
class Score:
    inputs: Inputs
    variants: Sequence[Variant]
    test: bool = False
    keep_as: str = ""
    """If a selection may come back to this checkpoint and these units, a name under which to keep their history."""

    def run(self, cache: WorkerCache) -> Tables:
        from dyneff.experiment.method_tests import check_patch
        from dyneff.experiment.rollouts import Batch

        checkpoint, units, fits = self.inputs.checkpoint, self.inputs.units, self.inputs.fits
        if self.keep_as:
            batch = cache.kept.get(self.keep_as, lambda: Batch(checkpoint.setting(cache), units, {}))
            batch.fits.update(fits)
        else:
            batch = Batch(checkpoint.setting(cache), units, fits, self.variants)
        for variant in self.variants if self.test else ():
            if variant.carrier and not variant.base and cache.protocol.carriers[variant.carrier].method:
                check_patch(batch.route(variant))
        return batch.score(self.variants)


@dataclass(frozen=True)
class FramesAhead:
    inputs: Inputs

    def run(self, cache: WorkerCache) -> int:
        from dyneff.experiment.rollouts import Batch

        batch = Batch(self.inputs.checkpoint.setting(cache), self.inputs.units, {}, [])
        return frames_ahead(batch.rollout(FACTUAL, batch.shared(Variant(FACTUAL)).decoded))


@dataclass(frozen=True)
class Measure:
    inputs: Inputs
    measures: Mapping[str, Variant]

    def run(self, cache: WorkerCache) -> Tables:
        from dyneff.experiment.diagnostics import measure
        from dyneff.experiment.rollouts import Batch

        batch = Batch(
            self.inputs.checkpoint.setting(cache), self.inputs.units, self.inputs.fits, self.measures.values()
        )
        return {
            "measures": table.stack(measure(name, batch.route(each)) for name, each in sorted(self.measures.items()))
        }


@dataclass(frozen=True)
class Picture:
    inputs: Inputs
    variant: Variant
    rows: Array
    scored: Array

    def run(self, cache: WorkerCache) -> Tables:
        from dyneff.experiment.trajectories import trajectories

        setting, inputs = self.inputs.checkpoint.setting(cache), self.inputs
        return {"trajectories": trajectories(setting, inputs.units, inputs.fits, self.variant, self.rows, self.scored)}


@dataclass(frozen=True)
class Dispensable:
    """A job for a figure. Its failure must not cost the verdict."""

    job: Job[Tables]
    what: str

    def run(self, cache: WorkerCache) -> Tables:
        try:
            return self.job.run(cache)
        except RefusedError:
            raise
        except Exception as error:
            # Only its kind, since results are published and a message may hold a path.
            return {"failures": table.from_rows([{"figure": self.what, "error": type(error).__name__}])}
