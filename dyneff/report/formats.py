"""The claims table as text, for a paper, a pull request or a spreadsheet. Users' text stays text."""

import csv
import io
import re
from typing import Literal

from dyneff.core.verdict import Verdict, words
from dyneff.report.wording import by_role, weaknesses, when

Style = Literal["markdown", "latex", "csv"]
_HEADINGS = ("Claim", "Role", "Outcome", "Rank", "Passing", "Reason")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "{}$&#_%"}
    # After the end of a row, a bare [ or * would be read as its argument.
    | {sign: "{" + sign + "}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "→": r"$\rightarrow$",
        "β": r"$\beta$",
    }
)


def claims_table(verdict: Verdict, style: Style) -> str:
    return {"markdown": _markdown, "latex": _latex, "csv": _csv}[style](verdict)


def _rows(verdict: Verdict) -> list[tuple[str, ...]]:
    return [
        (name, role, words(claim.outcome), str(claim.selected or ""), str(claim.passing), claim.reason)
        for role, claims in by_role(verdict).items()
        for name, claim in claims.items()
    ]


def _origin(verdict: Verdict) -> str:
    if verdict.frozen is None:
        return "A pilot, not registered."
    return f"Version {verdict.version}, frozen {when(verdict.frozen)}."


def _one_line(text: str) -> str:
    return " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())


def _markdown_text(text: str) -> str:
    special = r"[\\`*_\[\]<>|~&$#@]|:(?=//)|(?<=www)\.|^[-+=]"
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", re.sub(special, r"\\\g<0>", _one_line(text)))


def _markdown(verdict: Verdict) -> str:
    rows: list[tuple[str, ...]] = [_HEADINGS, ("---", "---", "---", "--:", "--:", "---")]
    rows += [tuple(map(_markdown_text, row)) for row in _rows(verdict)]
    lines = [f"**{_markdown_text(verdict.headline)}**", ""]
    lines += [f"| {' | '.join(row)} |" for row in rows]
    lines += ["", f"Passing counts checkpoints. {_origin(verdict)} Digest: `{verdict.digest}`"]
    if notes := weaknesses(verdict):
        lines += ["", *(f"- {_markdown_text(note)}" for note in notes)]
    return "\n".join(lines) + "\n"


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def _latex(verdict: Verdict) -> str:
    """A table that needs no package."""
    rows = ["  " + " & ".join(map(_latex_text, row)) + r" \\" for row in (_HEADINGS, *_rows(verdict))]
    caption = [f"{verdict.headline}. Passing counts checkpoints.", _origin(verdict), *weaknesses(verdict)]
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize",
        r"\caption{" + _latex_text(" ".join(caption)) + "}",
        r"\begin{tabular}{lllrrp{0.3\linewidth}}",
        *(r"  \hline", rows[0], r"  \hline", *rows[1:], r"  \hline"),
        r"\end{tabular}",
        r"\par\smallskip{\scriptsize\texttt{" + verdict.digest + "}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _csv_text(text: str) -> str:
    """A spreadsheet runs a cell that starts with one of these signs, and some split cells at semicolons."""
    return re.sub(r"""(^|;)(?=[\s"]*[-=+@＝＋－＠])""", r"\1'", _one_line(text))


def _csv(verdict: Verdict) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    shared = {
        "study": verdict.study,
        "version": verdict.version,
        "study_outcome": verdict.outcome,
        "standing": verdict.standing,
        "digest": verdict.digest,
    }
    writer.writerow(["claim", "role", "outcome", "selected", "passing", "reason", *shared])
    for role, claims in by_role(verdict).items():
        for name, claim in claims.items():
            row = [_csv_text(name), role, claim.outcome, claim.selected, claim.passing]
            writer.writerow([*row, _csv_text(claim.reason), *shared.values()])
    return out.getvalue()
