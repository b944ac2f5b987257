"""The commands that a page tells its reader to run."""

from typing import NamedTuple

from dyneff.report.data import ReportData


class Step(NamedTuple):
    command: str
    does: str


def checks(data: ReportData) -> dict[str, list[Step]]:
    """By what the reader has in hand."""
    name, expect = data.verdict.study, f"--expect {data.verdict.digest}"
    query = Step(f'dyneff query {name} "SELECT * FROM claims"', "Lists the claims and their outcomes.")
    if data.verdict.frozen is None:
        return {"pilot": [query]}
    verify = Step(f"dyneff verify {name}", "Runs the study's code to compute the scores again, as a repeat.")
    if data.protocol.table:
        verify = Step(f"dyneff verify {name} --scores FILE", "Judges the author's score file again, as a repeat.")
    return {
        "bundle": [
            Step(
                f"dyneff audit {name}.zip {expect}",
                "Checks the ledger, the pinned files and the scores, and judges them again. "
                "It runs none of the study's code.",
            )
        ],
        "clone": [
            Step(f"dyneff audit {name} {expect}", "Checks the ledger and the pinned files."),
            verify,
            query,
            Step(f"dyneff export {name} -o {name}.zip", "Makes a bundle."),
        ],
    }
