"""`report`: render a verdict again from what is stored, or the preregistration if there is none."""

from typing import Literal

from dyneff.core.errors import InputError
from dyneff.core.record import Digest, Record
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.workspace import PathLike, command, find_study
from dyneff.report.formats import claims_table
from dyneff.report.pages import render_preregistration
from dyneff.verdicts.assemble import make_verdict, publish, report_data, shown
from dyneff.verdicts.publish import write_page
from dyneff.verdicts.timeline import registration


class Rendered(Record):
    study: str
    digest: Digest
    report: str | None = None
    """The page that was written."""
    text: str | None = None
    """The claims table, in the other formats."""

    def __str__(self) -> str:
        return (self.text or self.report or "").rstrip("\r\n").replace("\r\n", "\n")


@command
def render(
    study: PathLike, *, format: Literal["html", "markdown", "latex", "csv"] = "html", workspace: PathLike = "."
) -> Rendered:
    """The stored rows are checked against the ledger and judged again first."""
    found, _ = find_study(study, workspace)
    version = found.versions[-1]
    about = {"study": found.name, "digest": version.digest}
    if not (binding := deciding_attempt(attempts_in(found.ledger), version.number)):
        if format != "html":
            raise InputError(f"{found.name} has no verdict yet, so no claims table: run `dyneff verify`")
        return Rendered(
            **about, report=write_page(found, "preregistration", render_preregistration(registration(found, version)))
        )
    rows = shown(found, version, binding)
    if format != "html":
        return Rendered(**about, text=claims_table(make_verdict(found, version, binding, rows), format))
    if not rows:
        raise InputError(
            f"the scores of {found.name} are not in runs/: `dyneff verify` computes them again, as a repeat"
        )
    return Rendered(**about, report=publish(found, report_data(found, version, binding, rows)).report)
