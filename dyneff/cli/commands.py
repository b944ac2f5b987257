"""Each command parses its arguments, calls one function of the Python API, and prints the result."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Context, Option

import dyneff
from dyneff.cli.output import show

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@dataclass
class Session:
    as_json: bool
    workspace: Path = Path()
    exit_code: int = 0


class Template(StrEnum):
    PAPER = "paper"
    OWN_MODEL = "own-model"
    TABLE = "table"


class Style(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def _remember_workspace(context: Context, folder: Path | None) -> None:
    if folder:
        context.obj.workspace = folder


File = Annotated[str, Argument(metavar="FILE", help="A protocol file.")]
Study = Annotated[str, Argument(metavar="STUDY", help="A protocol file or a registered name.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, on failure too.")]
Folder = Annotated[
    Path | None, Option("-C", metavar="DIR", callback=_remember_workspace, help="The workspace. Paths start from it.")
]
Jobs = Annotated[int | None, Option(help="Worker processes. Results do not depend on it.")]
Device = Annotated[str, Option(help="A torch device, such as cuda.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")]
Scores = Annotated[str | None, Option(metavar="FILE", help="The scores of a table study.")]
Timestamp = Annotated[str | None, Option(metavar="URL", help="Get an RFC 3161 time stamp from this authority.")]
Published = Annotated[str | None, Option(metavar="URL", help="Record where you posted the digest.")]


def _call(context: Context, name: str, *arguments: Any, **options: Any) -> None:
    session: Session = context.obj
    given = {key: value for key, value in options.items() if value is not None}
    result = getattr(dyneff, name)(*arguments, workspace=session.workspace, **given)
    session.exit_code = show(result, session.as_json)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("dyneff"))
        raise typer.Exit


@app.callback()
def options(
    folder: Folder = None,
    json: Json = False,
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    """Preregistered intervention studies on learned world models.

    \b
    Exit codes: 0 done (verify: supported and preregistered), 1 the run broke,
    2 bad input, 3 refused, 10 not supported, 11 inconclusive,
    12 supported but not preregistered.
    """


@app.command()
def demo(
    context: Context,
    into: Annotated[str, Argument(metavar="[DIR]")] = "dyneff-demo",
    jobs: Jobs = None,
    device: Device = "cpu",
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Copy the paper's study into DIR, register it and verify it."""
    session: Session = context.obj
    verdict = dyneff.demo(into, workspace=session.workspace, compute=dyneff.Compute(jobs, device))
    if not session.as_json:  # a person wants a path that opens from here
        verdict = verdict.changed(report=str(session.workspace / into / verdict.report))
    session.exit_code = show(verdict, session.as_json)


@app.command()
def init(
    context: Context,
    name: str,
    template: Annotated[Template, Option("--from", help="The study to start from.")],
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Write NAME.yaml, ready to run, with the files that it needs."""
    _call(context, "init", name, template.value)


@app.command()
def check(
    context: Context, file: File, jobs: Jobs = None, device: Device = "cpu", folder: Folder = None, json: Json = False
) -> None:
    """Validate a protocol, and say whether it can fail and can pass."""
    _call(context, "check", file, compute=dyneff.Compute(jobs, device))


@app.command()
def train(
    context: Context,
    file: File,
    jobs: Jobs = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Train the checkpoints that have a recipe."""
    _call(context, "train", file, compute=dyneff.Compute(jobs, device, scheduler))


@app.command()
def pilot(
    context: Context,
    file: File,
    scores: Scores = None,
    jobs: Jobs = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Run an unregistered protocol, without its confirmation splits."""
    _call(context, "pilot", file, scores=scores, compute=dyneff.Compute(jobs, device, scheduler))


@app.command()
def calibrate(
    context: Context,
    file: File,
    panel: Annotated[str | None, Option(help="Use this panel alone.")] = None,
    keep_scales: Annotated[bool, Option("--keep-scales", help="Derive thresholds on the file's scales.")] = False,
    jobs: Jobs = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Derive scales and thresholds from the calibration split, as YAML to paste."""
    compute = dyneff.Compute(jobs, device, scheduler)
    _call(context, "calibrate", file, panel=panel, keep_scales=keep_scales, compute=compute)


@app.command()
def register(
    context: Context,
    file: File,
    timestamp: Timestamp = None,
    published: Published = None,
    jobs: Jobs = None,
    device: Device = "cpu",
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Freeze a protocol under its digest, or add outside proof to one."""
    _call(context, "register", file, timestamp=timestamp, published=published, compute=dyneff.Compute(jobs, device))


@app.command()
def amend(
    context: Context,
    file: File,
    reason: Annotated[str, Option(help="Why the protocol changes. Reviewers read it.")],
    timestamp: Timestamp = None,
    published: Published = None,
    jobs: Jobs = None,
    device: Device = "cpu",
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Freeze the next version of a registered study."""
    _call(
        context,
        "amend",
        file,
        reason=reason,
        timestamp=timestamp,
        published=published,
        compute=dyneff.Compute(jobs, device),
    )


@app.command()
def verify(
    context: Context,
    study: Study,
    scores: Scores = None,
    retrain: Annotated[bool, Option("--retrain", help="Repeat the study on newly trained weights.")] = False,
    jobs: Jobs = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Refuse any deviation, or run, store, judge and report."""
    _call(context, "verify", study, scores=scores, retrain=retrain, compute=dyneff.Compute(jobs, device, scheduler))


@app.command()
def status(
    context: Context,
    study: Annotated[str | None, Argument(metavar="[STUDY]")] = None,
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Show every study, its drift and its history."""
    _call(context, "status", study)


@app.command()
def report(
    context: Context,
    study: Study,
    style: Annotated[Style, Option("--format", help="html writes the page. The others print the claims.")] = Style.HTML,
    figures: Annotated[str | None, Option(metavar="DIR", help="Write each figure and its numbers here.")] = None,
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Render the verdict again, or the preregistration if there is none."""
    _call(context, "render", study, format=style.value, figures=figures)


@app.command()
def query(context: Context, study: Study, sql: str, folder: Folder = None, json: Json = False) -> None:
    """Run read-only SQL on the binding attempt's results."""
    _call(context, "query", study, sql)


@app.command()
def export(
    context: Context,
    study: Study,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The zip file to write.")],
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Write one file for a reviewer."""
    _call(context, "export", study, output)


@app.command()
def audit(
    context: Context,
    target: Annotated[str, Argument(metavar="STUDY|BUNDLE")],
    expect: Annotated[str | None, Option(metavar="DIGEST", help="The digest that the author published.")] = None,
    root: Annotated[str | None, Option(metavar="FILE", help="A root certificate (PEM) for time stamps.")] = None,
    folder: Folder = None,
    json: Json = False,
) -> None:
    """Check a study or a bundle and judge it again, running none of its code."""
    _call(context, "audit", target, expect=expect, root=root)
