"""Every condition of a claim against every checkpoint, so that the one which decides stands out."""

from dyneff.report.figures.shapes import Figure, Numbers
from dyneff.report.views import ClaimView
from dyneff.report.wording import duty, place


def conditions(case: ClaimView) -> Figure | None:
    if case.focus is None or not case.controls:
        return None
    trial = case.result.trials[case.focus]
    results = trial.checkpoints
    rows: list[list[str | bool]] = [
        [f"{case.claim.route} must pass", *(all(cell.passed for cell in each.cells) for each in results)]
    ]
    rows += [
        [f"{control.route} {duty(control)}", *(each.controls[index].held for each in results)]
        for index, control in enumerate(case.controls)
        if (control.route, control.must) != (case.claim.route, "pass")
    ]
    caption = f"{place(trial)}A checkpoint must meet every condition. "
    caption += f"{trial.passing} of {len(results)} do, and the claim needs {case.result.require}."
    grid = Numbers(["Condition", *(each.checkpoint for each in results)], rows)
    return Figure("What each checkpoint met", caption, [grid])
