"""`pilot`: run a protocol before it is frozen, without its confirmation splits."""

import sys

from dyneff.attempts.computed import EarlierWork, execute, prepare
from dyneff.attempts.recorder import attempt
from dyneff.core.errors import InputError
from dyneff.core.verdict import Caveat, Verdict
from dyneff.engine.compute import LOCAL, Compute, fixed_seeds, require_world
from dyneff.engine.jobs import Ideal
from dyneff.protocol.claims import RankFrom
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import splits_used
from dyneff.registry.lock import Lock
from dyneff.registry.workspace import PathLike, command, read_draft, turn
from dyneff.rehearsal.rehearse import inspect_models
from dyneff.report.data import Registration, ReportData
from dyneff.verdicts.assemble import publish
from dyneff.verdicts.publish import page_path
from dyneff.verdicts.results import database_path
from dyneff.verdicts.timeline import timeline


@command
def pilot(file: PathLike, *, workspace: PathLike = ".", compute: Compute = LOCAL) -> Verdict:
    """An exploratory verdict. The ledger records the units and checkpoints that it used."""
    draft = read_draft(file, workspace)
    whole = require_world(draft, "pilot")
    protocol, digest = _without_confirmation(whole), draft.lock.digest
    draft.require_files()
    with turn(draft.workspace, protocol.name) as study, compute.pool(draft, protocol) as pool:
        with attempt(study, compute.device, pool.workers, purpose="pilot", version=None, digest=digest) as running:
            execution = prepare(pool, running, draft, fixed_seeds(protocol, splits_used(protocol)), EarlierWork())
            pool.map("", [Ideal(next(iter(execution.drawn.units.values()))[0], ())])
            for warning in draft.source.document.error(
                inspect_models(pool, execution.drawn, execution.weights)[1]
            ).problems:
                print(f"`register` would refuse: {warning}", file=sys.stderr)
            rows = running.finish(*execute(running, execution))
        left_out = [name for name in whole.claims if name not in protocol.claims]
        text = f"Not run, as they need a confirmation split: {', '.join(left_out)}."
        verdict = Verdict(
            study=protocol.name,
            title=protocol.title,
            version=None,
            digest=digest,
            frozen=None,
            outcome=rows.judgement.outcome,
            standing="exploratory",
            standing_reasons=("This is a pilot: nothing was frozen, and no confirmation unit was drawn.",),
            claims=rows.judgement.summaries(),
            caveats=(Caveat(kind="attempts", text=text),) if left_out else (),
            report=page_path(protocol.name, "pilot"),
            database=study.relative(database_path(study, rows.attempt.id)),
            rollouts=running.rollouts,
        )
        lock = Lock(protocol=_without_confirmation(draft.lock.protocol), files=draft.lock.files)
        history = Registration(lock, digest, None, None, (), (), timeline(study), None)
        return publish(
            study, ReportData(history, verdict, rows.judgement, rows.tables, True, rows.attempt.environment), "pilot"
        )


def _without_confirmation(protocol: Protocol) -> Protocol:
    claims = {
        name: claim.plain() | {"role": "exploratory"}
        for name, claim in protocol.claims.items()
        if not any(protocol.confirms(protocol.claims[each].split) for each in protocol.with_needs([name]))
    }
    if not claims:
        raise InputError(
            "every claim needs a confirmation split, which a pilot never draws: add one on a development split"
        )
    diagnostics = {
        name: each.plain()
        for name, each in protocol.diagnostics.items()
        if not protocol.confirms(each.split) and (not isinstance(each.rank, RankFrom) or each.rank.source in claims)
    }
    splits = {name: each.plain() for name, each in protocol.splits.items() if not protocol.confirms(name)}
    return protocol.changed(claims=claims, diagnostics=diagnostics, splits=splits)
