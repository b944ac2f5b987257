"""`check`: validate a protocol, and say whether it can fail and can pass."""

from itertools import groupby

from dyneff.core.decisions import Role
from dyneff.core.record import Digest, Record
from dyneff.core.text import columns
from dyneff.engine.compute import LOCAL, Compute
from dyneff.judge import power
from dyneff.protocol.claims import Claim
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import cost
from dyneff.registry.workspace import PathLike, command, read_draft
from dyneff.rehearsal.predictors import Baseline
from dyneff.rehearsal.rehearse import rehearse

OFFSETS = (-0.1, -0.05, 0.0, 0.05, 0.1)


class ClaimCheck(Record):
    role: Role
    rollouts: int
    can_fail: bool | None
    """Whether a route that does nothing would lose. None for a table study, where it cannot be known."""
    can_pass: bool | None
    """Whether a perfect route would win."""
    chance: dict[str, float]
    """Of passing, at each true unit pass rate."""


class Checked(Record):
    study: str
    digest: Digest | None
    """None while weights are still to be trained."""
    rollouts: int
    claims: dict[str, ClaimCheck]
    baselines: tuple[Baseline, ...]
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
            lines += columns([["split", "stratum", "all", "by amplitude"], *self._baseline_rows()])
        marks = {True: "yes", False: "NO", None: "unknown"}
        rates = list(next(iter(self.claims.values())).chance)
        rows = [
            [name, claim.role, marks[claim.can_fail], marks[claim.can_pass], f"{claim.rollouts:,}"]
            + [f"{chance:.0%}" for chance in claim.chance.values()]
            for name, claim in self.claims.items()
        ]
        lines += ["", "Claims, with the chance of passing at each true unit pass rate"]
        lines += columns([["claim", "role", "can fail", "can pass", "rollouts", *rates], *rows])
        lines += ["", self.assumptions]
        lines += [f"In all, with shared work done once: {self.rollouts:,} rollouts."] if self.rollouts else []
        return "\n".join([*lines, *(["", *self.problems] if self.problems else [])])

    def _baseline_rows(self) -> list[list[str]]:
        rows = []
        for (split, stratum, owner), group in groupby(self.baselines, lambda b: (b.split, b.stratum, b.thresholds)):
            *sizes, whole = group
            by_size = "  ".join(f"{each.amplitude:.3g}: {each.ignore:.0%} / {each.perfect:.0%}" for each in sizes)
            label = split + f" (thresholds of {owner})" * bool(owner)
            rows.append([label, stratum, f"{whole.ignore:.0%} / {whole.perfect:.0%}", by_size])
        return rows


@command
def check(file: PathLike, *, workspace: PathLike = ".", compute: Compute = LOCAL) -> Checked:
    """Test the protocol, the world and the models on scratch units. Nothing is written."""
    draft = read_draft(file, workspace)
    protocol = draft.source.protocol
    untrained = draft.require_files(unless_trainable=True)
    found = rehearse(draft, compute) if protocol.world else None
    rates = sorted({round(min(1.0, max(0.0, protocol.coverage + offset)), 6) for offset in OFFSETS})
    claims = {}
    for name, claim in protocol.claims.items():
        panel, sizes = (protocol.panels[claim.panel], found.sizes[name] if found else _table_sizes(protocol, claim))
        claims[name] = ClaimCheck(
            role=claim.role,
            rollouts=cost(protocol, [name])[0] if found else 0,
            can_fail=not found.idle_wins[name] if found else None,
            can_pass=name not in found.perfect_loses if found else None,
            chance={
                f"{rate:g}": power.chance(sizes, protocol.coverage, panel.require, len(panel.checkpoints), rate)
                for rate in rates
            },
        )
    return Checked(
        study=protocol.name,
        digest=None if untrained else draft.lock.digest,
        rollouts=cost(protocol)[0] if found else 0,
        claims=claims,
        baselines=tuple(found.baselines) if found else (),
        assumptions=power.ASSUMPTIONS,
        problems=tuple(found.objections(draft)) if found else (),
    )


def _table_sizes(protocol: Protocol, claim: Claim) -> list[list[int]]:
    assert protocol.table
    count = protocol.table.cell_size(claim.split)
    return [[count] * len(protocol.strata_of(claim))] * len(claim.subsets)
