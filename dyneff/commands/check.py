"""`check`: validate a protocol, and say whether it can fail and can pass."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from dyneff.core.decisions import Role
from dyneff.core.record import Digest, Record
from dyneff.core.text import columns
from dyneff.engine.compute import LOCAL, Compute
from dyneff.judge import power
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import cost
from dyneff.registry.workspace import PathLike, command, read_draft
from dyneff.rehearsal.miniature import NativeCheck
from dyneff.rehearsal.predictors import Baseline
from dyneff.rehearsal.rehearse import rehearse
from dyneff.rehearsal.sizes import table_sizes, too_few_units

OFFSETS = (-0.1, -0.05, 0.0, 0.05, 0.1, 0.15)


class ClaimCheck(Record):
    role: Role
    rollouts: int
    can_fail: bool | None
    """Whether a route that does nothing would lose. None for a table study, where it cannot be known."""
    can_pass: bool | None
    """Whether a perfect route would win."""
    lasting: bool | None
    """Whether a patch whose effect ends after one step would lose."""
    units: int
    """In its smallest cell."""
    chance: dict[str, float]
    """Of passing under its own rule, at each true unit pass rate."""
    units_for_power: dict[str, int | None]
    """The units in each cell that give a chance of 80%, at each rate above `coverage`."""


class Checked(Record):
    study: str
    digest: Digest | None
    """None while weights are still to be trained."""
    rollouts: int
    claims: dict[str, ClaimCheck]
    baselines: tuple[Baseline, ...]
    models: tuple[NativeCheck, ...]
    warnings: tuple[str, ...]
    assumptions: str
    problems: tuple[str, ...]
    """Why `register` would refuse."""

    @property
    def exit_code(self) -> int:
        return 2 if self.problems else 0

    def __str__(self) -> str:
        lines = [f"{self.study}: {self.digest or 'valid; it has a digest once `dyneff train` has made its weights'}"]
        if self.baselines:
            lines += ["", "Scratch units that pass when the edit is ignored / predicted perfectly"]
            sized = any(each.amplitude for each in self.baselines)
            lines += columns([["split", "stratum", "all", "by amplitude" if sized else ""], *self._baseline_rows()])
        if self.models:
            lines += [
                "",
                "The models by themselves, on scratch units: left alone (factual), and shown the edit (native)",
            ]
            lines += columns([["checkpoint", "factual M3", "passes", "native recovery", "passes"], *self._model_rows()])
        lines += [
            "",
            "Claims",
            *columns([["claim", "role", "can fail", "can pass", "lasting", "units", "rollouts"], *self._claim_rows()]),
        ]
        first = next(iter(self.claims.values()))
        rows = [[name, *(f"{each:.0%}" for each in claim.chance.values())] for name, claim in self.claims.items()]
        lines += ["", "The chance of passing at each true unit pass rate", *columns([["claim", *first.chance], *rows])]
        if first.units_for_power:
            rows = [
                [name, *(f"{each:,}" if each else "-" for each in claim.units_for_power.values())]
                for name, claim in self.claims.items()
            ]
            lines += [
                "",
                "The units in each cell that give 80% power",
                *columns([["claim", *first.units_for_power], *rows]),
            ]
        lines += ["", self.assumptions]
        if self.rollouts:
            lines.append(f"In all, with shared work done once: {self.rollouts:,} rollouts.")
        for texts in filter(None, (self.warnings, self.problems)):
            lines += ["", *texts]
        return "\n".join(lines)

    def _claim_rows(self) -> list[list[str]]:
        marks = {True: "yes", False: "NO", None: "unknown"}
        return [
            [
                name,
                claim.role,
                marks[claim.can_fail],
                marks[claim.can_pass],
                marks[claim.lasting],
                f"{claim.units:,}",
                f"{claim.rollouts:,}",
            ]
            for name, claim in self.claims.items()
        ]

    def _model_rows(self) -> list[list[str]]:
        def shown(value: float | None, form: str) -> str:
            return "-" if value is None else format(value, form)

        return [
            [
                f"{each.panel} {each.checkpoint}",
                shown(each.factual_error, ".3g"),
                shown(each.factual_passes, ".0%"),
                shown(each.native_recovery, "z.2f"),
                shown(each.native_passes, ".0%"),
            ]
            for each in self.models
        ]

    def _baseline_rows(self) -> list[list[str]]:
        rows = []
        for (split, stratum, owner), group in groupby(self.baselines, lambda b: (b.split, b.stratum, b.thresholds)):
            *sizes, whole = group
            by_size = "  ".join(f"{each.amplitude:.3g}: {each.ignore:.0%} / {each.perfect:.0%}" for each in sizes)
            label = f"{split} (thresholds of {owner})" if owner else split
            rows.append([label, stratum, f"{whole.ignore:.0%} / {whole.perfect:.0%}", by_size])
        return rows


@command
def check(file: PathLike, *, workspace: PathLike = ".", compute: Compute = LOCAL) -> Checked:
    """Test the protocol, the world and the models on scratch units. Nothing is written."""
    draft = read_draft(file, workspace)
    protocol = draft.source.protocol
    untrained = draft.require_files(unless_trainable=True)
    found = rehearse(draft, compute) if protocol.world else None
    sizes = found.sizes if found else table_sizes(protocol)
    rates = sorted({round(min(1.0, max(0.0, protocol.coverage + offset)), 6) for offset in OFFSETS})
    claims = {
        name: ClaimCheck(
            role=claim.role,
            rollouts=cost(protocol, [name])[0] if found else 0,
            can_fail=name not in found.idle_wins if found else None,
            can_pass=name not in found.perfect_loses if found else None,
            lasting=name not in found.not_lasting if found else None,
            units=min(map(min, sizes[name])),
            chance={f"{rate:g}": power.chance(protocol, claim, sizes[name], rate) for rate in rates},
            units_for_power={
                f"{rate:g}": power.units_for_power(protocol, claim, rate) for rate in rates if rate > protocol.coverage
            },
        )
        for name, claim in protocol.claims.items()
    }
    too_few = draft.source.document.error(list(too_few_units(protocol, sizes))).problems
    return Checked(
        study=protocol.name,
        digest=None if untrained else draft.lock.digest,
        rollouts=cost(protocol)[0] if found else 0,
        claims=claims,
        baselines=tuple(found.baselines) if found else (),
        models=tuple(found.natives) if found else (),
        warnings=tuple(_warnings(protocol, found.natives)) if found else (),
        assumptions=power.ASSUMPTIONS,
        problems=tuple(found.objections(draft) if found else too_few),
    )


def _warnings(protocol: Protocol, models: Sequence[NativeCheck]) -> Iterator[str]:
    for each in models:
        label = f"Checkpoint {each.checkpoint} of {each.panel}"
        if each.frames_ahead and (lead := protocol.panels[each.panel].lead + each.frames_ahead) in (0, 1):
            when = "later" if each.frames_ahead > 0 else "earlier"
            yield f"{label} fits the truth far better one frame {when}. Its panel probably needs `lead: {lead}`."
        elif each.factual_passes is not None and each.factual_passes < protocol.coverage:
            yield f"{label} misses the thresholds with no edit at all. Check the adapter's inputs, offsets and units."
        elif each.native_passes is not None and each.native_passes < protocol.coverage:
            yield f"{label} misses the thresholds even when it is shown the edit, so a patch is unlikely to meet them."
