"""The claims table as text, for a paper, a pull request or a spreadsheet. Users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Literal

from dyneff.core.decisions import Judgement
from dyneff.core.verdict import Verdict
from dyneff.report.claims_table import ClaimsTable
from dyneff.report.latex import latex_text

Style = Literal["markdown", "latex", "csv"]


def claims_table(verdict: Verdict, style: Style, judgement: Judgement | None = None) -> str:
    """`judgement` is of the scores that the report shows, where there are any."""
    return {"markdown": _markdown, "latex": _latex, "csv": _csv}[style](ClaimsTable(verdict, judgement))


def _one_line(text: str) -> str:
    return " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())


def _markdown_text(text: str) -> str:
    special = r"[\\`*_\[\]<>|~&$#@]|:(?=//)|(?<=www)\.|^[-+=]"
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", re.sub(special, r"\\\g<0>", _one_line(text)))


def _markdown(table: ClaimsTable) -> str:
    verdict, columns = table.verdict, table.columns()
    rows = [["Claim", "Role", *columns, "Reason"]]
    rows += [
        [line.name, line.role, *(each[line.name] for each in columns.values()), line.claim.reason]
        for line in table.lines
    ]
    cells = [list(map(_markdown_text, row)) for row in rows]
    cells.insert(1, ["---"] * len(rows[0]))
    lines = [f"**{_markdown_text(verdict.headline)}**", "", *(f"| {' | '.join(row)} |" for row in cells)]
    lines += ["", f"{table.legend()} Digest: `{verdict.digest}`"]
    if notes := table.notes():
        lines += ["", *(f"- {_markdown_text(note)}" for note in notes)]
    return "\n".join(lines) + "\n"


def _latex_text(text: str) -> str:
    return latex_text(_one_line(text))


def _latex(table: ClaimsTable) -> str:
    """A table that needs no package. Reasons are left out, so that it fits a page's width."""
    verdict, columns = table.verdict, table.columns()

    def row(cells: Iterable[str]) -> str:
        return "  " + " & ".join(map(_latex_text, cells)) + r" \\"

    body = []
    for role in dict.fromkeys(line.role for line in table.lines):
        body += [r"  \hline", rf"  \multicolumn{{{len(columns) + 1}}}{{l}}{{\emph{{{role} claims}}}} \\"]
        names = [line.name for line in table.lines if line.role == role]
        body += [row([name, *(each[name] for each in columns.values())]) for name in names]
    lines = [
        r"\begin{table}",
        r"\caption{" + _latex_text(f"{verdict.headline}. {table.legend()}") + "}",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}\smallskip",
        r"\begin{tabular}{ll" + "r" * (len(columns) - 1) + "}",
        *(r"  \hline", row(["Claim", *columns]), *body, r"  \hline"),
        r"\end{tabular}",
        r"\par\smallskip\raggedright " + _latex_text(" ".join(table.notes())),
        r"\par\texttt{" + verdict.digest + "}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _csv_text(text: str) -> str:
    """A spreadsheet runs a cell that starts with one of these signs, and some split cells at semicolons."""
    return re.sub(r"""(^|;)(?=[\s"]*[-=+@＝＋－＠])""", r"\1'", _one_line(text))


def csv_table(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    cells = ([_csv_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(out, lineterminator="\n").writerows(cells)
    return out.getvalue()


def _csv(table: ClaimsTable) -> str:
    records = table.records()
    return csv_table([records[0], *(record.values() for record in records)])
