"""A study's state in words, and the list of the workspace's other studies that goes with every verdict."""

from collections.abc import Sequence

from dyneff.core.verdict import OtherStudy, in_words, words
from dyneff.registry.binding import attempts_in, bindings, deciding_attempt
from dyneff.registry.run_folders import is_running, lost_runs
from dyneff.registry.standing import standing
from dyneff.registry.study import Study, study_names
from dyneff.verdicts.mends import mended_since


def state_of(study: Study, others: Sequence[Study]) -> str:
    """`others` are those that could be read."""
    if not study.versions:
        return "not registered"
    version, attempts = study.versions[-1], attempts_in(study.ledger)
    if not ((last := deciding_attempt(attempts, version.number)) and last.result.outcome):
        if is_running(study):
            return "registered, still running"
        return "registered, run unfinished" if bindings(attempts, version.number) else "registered, not run"
    if damaged := sorted(set(study_names(study.workspace)) - {each.name for each in (study, *others)}):
        return f"{words(last.result.outcome)}, standing unknown while {', '.join(damaged)} fails its checks"
    state = in_words(last.result.outcome, standing(study, version, others)[0])
    if mended_since(version.lock.protocol, last.result):
        return f"{state}, by a judge that has since been mended (`dyneff audit` judges it again)"
    return state


def list_others(study: Study, others: Sequence[Study]) -> tuple[OtherStudy, ...]:
    found = [
        _listed(each, state_of(each, [study, *(other for other in others if other is not each)])) for each in others
    ]
    for copy, _ in lost_runs(study, others)[0]:
        last = deciding_attempt(attempts_in(copy.ledger), len(copy.versions))
        state = words(last.result.outcome or "") if last else "no verdict"
        found.append(_listed(copy, f"{state}, in a run that the ledger here does not know"))
    return tuple(dict.fromkeys(found))


def _listed(study: Study, state: str) -> OtherStudy:
    """An amendment hides no earlier outcome."""
    attempts = attempts_in(study.ledger)
    lasts = (deciding_attempt(attempts, version.number) for version in study.versions)
    *earlier, outcome = [last.result.outcome if last else None for last in lasts] or [None]
    before = [f"version {number}: {words(each)}" for number, each in enumerate(earlier, 1) if each and each != outcome]
    return OtherStudy(study=study.name, outcome=outcome, state=f"{state} ({'; '.join(before)})" if before else state)
