"""All that a reviewer should bear in mind beside a verdict."""

from collections.abc import Iterator, Sequence

from dyneff.core.decisions import ClaimSummary
from dyneff.core.text import counted
from dyneff.core.verdict import Caveat, Difference, Wording, same_decision, words
from dyneff.protocol.diff import differences
from dyneff.registry.binding import Attempt, attempts_in, bindings, deciding_attempt
from dyneff.registry.events import Checkpoint, Refused
from dyneff.registry.run_folders import is_running
from dyneff.registry.standing import first_scored
from dyneff.registry.study import Study, Version
from dyneff.report.data import Registration
from dyneff.verdicts.mends import mended_since
from dyneff.verdicts.timeline import unknown_runs


def caveats(
    study: Study, version: Version, history: Registration, binding: Attempt, others: Sequence[Study]
) -> Iterator[Caveat]:
    attempts = attempts_in(study.ledger)
    for each in (each for each in history.amendments if each.late):
        text = f"Version {each.version} was frozen after seeing {each.seen}. Reason given: {each.reason}"
        yield Caveat(kind="amendment", text=text)
    yield from _reworded(study, version)
    if names := ", ".join(version.event.not_lasting):
        text = f"Not lasting, since a patch whose effect fades after step 1 would pass too: {names}."
        yield Caveat(kind="not lasting", text=text)
    if version.lock.protocol.recorded:
        text = (
            "The pairs were recorded, so the data existed before the freeze. dyneff cannot know what was seen of them."
        )
        yield Caveat(kind="seen", text=text)
    yield from _misjudged(attempts, version, binding)
    yield from _repeats(attempts, version, binding)
    yield from _related(study, binding, others)
    if version.lock.protocol.table:
        text = f"The score file was {binding.started.scores_file}"
        yield Caveat(kind="imported", text=" Note: ".join(f"{each}." for each in (text, *binding.result.notes)))
    then, now = version.event.environment.libraries, binding.environment.libraries
    if changed := [
        f"{name} {then[name]} → {now[name]}" for name in sorted(then) if now.get(name, then[name]) != then[name]
    ]:
        yield Caveat(kind="library", text=f"Changed since registration: {', '.join(changed)}.")
    runs = [each for each in attempts if each.started.version]
    counts = {
        "crashed": sum(each.ended is None for each in runs),
        "broke": sum(each.ended is not None and each.ended.status == "broken" for each in runs),
        "interrupted": sum(each.ended is not None and each.ended.status == "interrupted" for each in runs),
        "had incomplete evidence": sum(
            each.finished and not each.result.complete and each.id != binding.id for each in runs
        ),
        "refused": len(study.ledger.of(Refused)),
    }
    if listed := ", ".join(f"{count} {what}" for what, count in counts.items() if count):
        yield Caveat(kind="attempts", text=f"Other attempts: {listed}.")
    if (count := len(bindings(attempts, version.number))) > 1:
        yield Caveat(kind="attempts", text=f"Merged ledgers hold {count} binding attempts. The worst stands.")
    yield from (Caveat(kind="storage", text=text) for text in unknown_runs(study))


def _wording(version: Version) -> Wording:
    protocol = version.lock.protocol
    said = {key: value for key, value in protocol.plain().items() if key in Wording.model_fields}
    return Wording(version=version.number, asks={name: each.asks for name, each in protocol.claims.items()}, **said)


def _rewordings(frozen: Wording, version: Version) -> list[Difference]:
    """A claim that was added or removed was not reworded."""
    now = _wording(version)
    asks = {name: now.asks.get(name, text) for name, text in frozen.asks.items()}
    return list(differences(frozen.plain(), now.changed(version=frozen.version, asks=asks).plain()))


def frozen_wording(study: Study, version: Version) -> Wording | None:
    first = first_scored(study, version.number)
    return _wording(first) if first and _rewordings(_wording(first), version) else None


def _reworded(study: Study, version: Version) -> Iterator[Caveat]:
    if frozen := frozen_wording(study, version):
        for each in _rewordings(frozen, version):
            then = f'"{each.registered}"' if each.registered else "nothing"
            text = f"`{each.path}` was reworded after scores were seen. In version {frozen.version} it said {then}."
            yield Caveat(kind="reworded", text=text)


def _misjudged(attempts: list[Attempt], version: Version, deciding: Attempt) -> Iterator[Caveat]:
    """Outcomes of an earlier judge that a completion has since replaced."""
    for binding in bindings(attempts, version.number):
        for each in binding.attempts:
            replaced = each.finished and each.result.outcome != deciding.result.outcome
            if replaced and (fault := mended_since(version.lock.protocol, each.result)):
                text = f"{each.id} was recorded as {words(each.result.outcome or '')}, by a judge that {fault}."
                yield Caveat(kind="rejudged", text=text)


def repeats_of(attempts: Sequence[Attempt], version: int) -> list[Attempt]:
    return [
        each
        for each in attempts
        if each.started.version == version and each.started.purpose == "repeat" and each.finished
    ]


def _repeats(attempts: Sequence[Attempt], version: Version, binding: Attempt) -> Iterator[Caveat]:
    for repeat in repeats_of(attempts, version.number):
        differing = [
            f"{name} is {words(claim.outcome)}{_selection(claim)}"
            for name, claim in repeat.result.claims.items()
            if not same_decision(claim, binding.result.claims[name])
        ]
        if differing:
            kind = "on retrained weights" if repeat.has_other_weights_than(binding) else repeat.id
            yield Caveat(kind="repeat", text=f"A repeat ({kind}) disagrees: {'; '.join(differing)}.")


def _selection(claim: ClaimSummary) -> str:
    chosen = claim.chosen.plain() if claim.chosen else {}
    parts = [f"{key} {value}" for key, value in ({"rank": claim.selected} | chosen).items() if value]
    return f" at {', '.join(parts)}" if parts else ""


def _shares(attempt: Attempt, ours: Sequence[Checkpoint]) -> bool:
    return any(each.same(mine) for each in (attempt.drew.checkpoints if attempt.drew else ()) for mine in ours)


def _related(study: Study, binding: Attempt, others: Sequence[Study]) -> Iterator[Caveat]:
    ours, dropped = binding.drew.checkpoints if binding.drew else (), []
    for each in (study, *others):
        attempts = attempts_in(each.ledger)
        near = [attempt for attempt in attempts if each is study or _shares(attempt, ours)]
        if pilots := sum(attempt.started.purpose == "pilot" and _shares(attempt, ours) for attempt in near):
            yield Caveat(kind="related", text=f"{counted(pilots, 'pilot')} of {each.name} ran on these checkpoints.")
        registered = [c for version in each.versions for c in version.event.checkpoints if any(map(c.same, ours))]
        if each is not study and (registered or any(attempt.started.version for attempt in near)):
            last = deciding_attempt(attempts, len(each.versions))
            state = words(last.result.outcome or "") if last else "without a verdict"
            if not last and is_running(each):
                state = "still running. If it tests the same edits and is not supported, this may become post hoc"
            yield Caveat(kind="related", text=f"The study {each.name} uses some of these checkpoints, and is {state}.")
        tried = [
            a
            for a in near
            if a.started.version is None or (each is study and a.started.version < (binding.started.version or 0))
        ]
        dropped += [c for a in tried if a.drew for c in a.drew.checkpoints if not any(map(c.same, ours))]
    judged = {(each.panel, each.id) for each in ours}
    if gone := sorted({each.id for each in dropped if (each.panel, each.id) not in judged}):
        yield Caveat(kind="dropped", text=f"Tried earlier and then dropped: checkpoint {', '.join(gone)}.")
    if replaced := sorted({each.id for each in dropped if (each.panel, each.id) in judged}):
        text = f"Tried earlier with other weights than those judged here: checkpoint {', '.join(replaced)}."
        yield Caveat(kind="related", text=text)
