"""What went wrong in a trial, in plain sentences: one for the claim's own route, and one for each control."""

from collections.abc import Sequence

from dyneff.core.decisions import Cell, ControlResult, Trial
from dyneff.core.text import counted
from dyneff.protocol.claims import Control
from dyneff.report.views import ClaimView
from dyneff.report.wording import number, place, trial_name


def failures(view: ClaimView, trial: Trial) -> list[str]:
    """Each gives its numbers for the first checkpoint that it names."""
    sentences, own = [], view.claim.route
    short = {each.checkpoint: each.cells for each in trial.checkpoints if not all(c.passed for c in each.cells)}
    if short:
        subject = f"The patch ({own})" if view.patches and not view.protocol.table else f"The route {own}"
        sentences.append(f"{subject} fell short {_where(list(short), trial)} {_missed(next(iter(short.values())))}.")
    for index, control in enumerate(view.controls_in(trial)):
        failed = {each.checkpoint: each.controls[index] for each in trial.checkpoints if not each.controls[index].held}
        if failed and (control.label, control.must) != (own, "pass"):
            first = next(iter(failed.values()))
            lead = f"The control {control.label} {_unmet(control, first, trial)} {_where(list(failed), trial)}"
            sentences.append(f"{lead} {control_detail(first)}.")
    return sentences


def tally(view: ClaimView, trial: Trial) -> str:
    if trial.outcome == "inconclusive":
        return trial.reason
    return f"Checkpoints that pass: {trial.passing} of {len(trial.checkpoints)}, where {view.result.require} must"


def headline(view: ClaimView) -> str:
    """The result, without its causes."""
    if view.focus is None or view.result.outcome != "not_supported":
        return view.result.reason
    trial = view.result.trials[view.focus]
    return _setting(view, trial) + tally(view, trial)


def verdict_on(view: ClaimView) -> str:
    """Why a claim that is not supported is not, in brief."""
    if view.focus is None or view.result.outcome != "not_supported":
        return view.result.reason
    trial = view.result.trials[view.focus]
    first, *more = failures(view, trial)
    others = f" Also unmet: {counted(len(more), 'more condition')}." if more else ""
    return f"{_setting(view, trial)}{first}{others}"


def control_detail(result: ControlResult) -> str:
    """What a control did on one checkpoint, whether or not that was enough."""
    if result.must == "pass":
        return _missed(result.cells)
    if result.must == "fail":
        return _passed_anyway(result)
    if result.must == "be_worse":
        return _compared(result)
    if result.gap is None:
        return f"its gap to {result.to} was not finite"
    if broken := sum(cell.broken for cell in result.cells):
        return f"{broken:,} of its units were broken"
    return f"its largest gap to {result.to} was {number(result.gap)}, where {number(result.tolerance)} is allowed"


def _setting(view: ClaimView, trial: Trial) -> str:
    if view.claim.scans:
        return f"No candidate passes. The nearest has {trial_name(trial)}. "
    return f"No rank passes. {place(trial)}" if view.claim.selects else place(trial)


def _unmet(control: Control, result: ControlResult, trial: Trial) -> str:
    own = trial.checkpoints[0]
    if control.must == "pass":
        return "should have passed, but fell short"
    if control.must == "fail":
        passed = all(cell.passing >= ours.needed for cell, ours in zip(result.cells, own.cells, strict=True))
        return f"should have failed, but {'passed too' if passed else 'came too near to passing'}"
    if control.must == "be_worse":
        return f"should have done worse than {own.label}, unit by unit, but kept up with it too well"
    return f"should have matched {control.to}, but differed from it"


def _where(checkpoints: Sequence[str], trial: Trial) -> str:
    if len(checkpoints) == 1:
        return f"on checkpoint {checkpoints[0]}:"
    count = len(trial.checkpoints)
    which = "every checkpoint" if len(checkpoints) == count else f"{len(checkpoints)} of {count} checkpoints"
    return f"on {which}. On checkpoint {checkpoints[0]},"


def _within(stratum: str, cells: Sequence[Cell]) -> str:
    """A study's only stratum goes without saying."""
    return f" of stratum {stratum}" if len(cells) > 1 else ""


def _missed(cells: Sequence[Cell]) -> str:
    cell = min(cells, key=lambda each: (each.passed, each.passing - each.needed))
    units = f"of {cell.units:,} units{_within(cell.stratum, cells)}"
    if cell.broken:
        return f"{cell.broken:,} {units} were broken, and none may be"
    text = f"{cell.passing:,} {units} met the thresholds, where {cell.needed:,} must"
    if cell.passing < cell.needed:
        name, metric = max(cell.metrics.items(), key=lambda item: item[1].failing)
        return f"{text}; {metric.failing:,} missed on {name}"
    return text if cell.passed else f"{text}, but a median missed its threshold"


def _passed_anyway(result: ControlResult) -> str:
    cell = min(result.cells, key=lambda each: each.passing + each.broken - each.needed)
    met = "met the thresholds or were broken" if cell.broken else "met the thresholds"
    count = f"{cell.passing + cell.broken:,} of its {cell.units:,} units"
    if result.held:
        return f"only {count}{_within(cell.stratum, result.cells)} {met}"
    if not cell.needed:
        return f"{count} {met}, and so few units cannot show that it fails"
    lead = f"even in its weakest stratum, {cell.stratum}, " if len(result.cells) > 1 else ""
    return f"{lead}{count} {met}, where at most {cell.needed - 1:,} may"


def _compared(result: ControlResult) -> str:
    pairing = min(result.pairings, key=lambda each: (each.held, each.worse - each.needed))
    only = "only " if pairing.worse < pairing.needed else ""
    text = f"it was worse on {pairing.metric} in {only}{pairing.worse:,} of {pairing.units:,} units"
    text += f"{_within(pairing.stratum, result.cells)}, where {pairing.needed:,} are needed"
    if not pairing.held and pairing.worse >= pairing.needed:
        text += f", but its median, {number(pairing.control_median)}, was no worse than {number(pairing.median)}"
    return text
