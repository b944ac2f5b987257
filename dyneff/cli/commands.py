"""Each command parses its arguments, calls one function of the Python API, and prints the result."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal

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

    def call(self, name: str, *arguments: Any, **options: Any) -> Any:
        given = {key: value for key, value in options.items() if value is not None}
        # These always run a model, so the workers import torch while the command's own modules load.
        runs_model = name in ("pilot", "calibrate", "train") and "scores" not in given
        with given["compute"].started() if runs_model else nullcontext():
            return getattr(dyneff, name)(*arguments, workspace=self.workspace, **given)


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
Template = Annotated[str, Option("--from", metavar="TEMPLATE", help="Such as own-model, table or paper.")]
Style = Literal["html", "markdown", "latex", "csv"]


def command(function: Callable[..., Any]) -> None:
    """Makes a command of a function of the session. It gains `-C` and `--json`, and its result is printed."""

    def printing(context: Context, *, folder: Folder = None, json: Json = False, **arguments: Any) -> None:
        context.obj.exit_code = show(function(context.obj, **arguments), context.obj.as_json)

    context, folder, json, _ = signature(printing).parameters.values()
    parameters: list[Parameter] = [context, *list(signature(function).parameters.values())[1:], folder, json]
    printing.__signature__ = signature(printing).replace(parameters=parameters)  # type: ignore[attr-defined]
    app.command(function.__name__, help=function.__doc__)(printing)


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


@command
def demo(
    session: Session,
    into: Annotated[str, Argument(metavar="[DIR]")] = "dyneff-demo",
    jobs: Jobs = None,
    device: Device = "cpu",
) -> Any:
    """Copy the paper's study into DIR, register it and verify it."""
    verdict = session.call("demo", into, compute=dyneff.Compute(jobs, device))
    # A person wants a path that opens from here.
    return verdict if session.as_json else verdict.changed(report=str(session.workspace / into / verdict.report))


@command
def init(session: Session, name: str, template: Template) -> Any:
    """Write NAME.yaml, ready to run, with the files that it needs."""
    return session.call("init", name, template)


@command
def check(session: Session, file: File, jobs: Jobs = None, device: Device = "cpu") -> Any:
    """Validate a protocol, and say whether it can fail and can pass."""
    return session.call("check", file, compute=dyneff.Compute(jobs, device))


@command
def train(session: Session, file: File, jobs: Jobs = None, device: Device = "cpu", scheduler: Scheduler = None) -> Any:
    """Train the checkpoints that have a recipe."""
    return session.call("train", file, compute=dyneff.Compute(jobs, device, scheduler))


@command
def pilot(
    session: Session,
    file: File,
    scores: Scores = None,
    jobs: Jobs = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
) -> Any:
    """Run an unregistered protocol, without its confirmation splits."""
    return session.call("pilot", file, scores=scores, compute=dyneff.Compute(jobs, device, scheduler))


@command
def calibrate(
    session: Session,
    file: File,
    panel: Annotated[str | None, Option(help="Use this panel alone.")] = None,
    keep_scales: Annotated[bool, Option("--keep-scales", help="Derive thresholds on the file's scales.")] = False,
    jobs: Jobs = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
) -> Any:
    """Derive scales and thresholds from the calibration split, as YAML to paste."""
    compute = dyneff.Compute(jobs, device, scheduler)
    return session.call("calibrate", file, panel=panel, keep_scales=keep_scales, compute=compute)


@command
def register(
    session: Session,
    file: File,
    timestamp: Timestamp = None,
    published: Published = None,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> Any:
    """Freeze a protocol under its digest, or add outside proof to one."""
    return session.call(
        "register", file, timestamp=timestamp, published=published, compute=dyneff.Compute(jobs, device)
    )


@command
def amend(
    session: Session,
    file: File,
    reason: Annotated[str, Option(help="Why the protocol changes. Reviewers read it.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Say what it would cost, and freeze nothing.")] = False,
    timestamp: Timestamp = None,
    published: Published = None,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> Any:
    """Freeze the next version of a registered study."""
    compute = dyneff.Compute(jobs, device)
    return session.call(
        "amend", file, reason=reason, dry_run=dry_run, timestamp=timestamp, published=published, compute=compute
    )


@command
def verify(
    session: Session,
    study: Study,
    scores: Scores = None,
    retrain: Annotated[bool, Option("--retrain", help="Repeat the study on newly trained weights.")] = False,
    jobs: Jobs = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
) -> Any:
    """Refuse any deviation, or run, store, judge and report."""
    return session.call(
        "verify", study, scores=scores, retrain=retrain, compute=dyneff.Compute(jobs, device, scheduler)
    )


@command
def status(session: Session, study: Annotated[str | None, Argument(metavar="[STUDY]")] = None) -> Any:
    """Show every study, its drift and its history."""
    return session.call("status", study)


@command
def report(
    session: Session,
    study: Study,
    style: Annotated[Style, Option("--format", help="html writes the page. The others print the claims.")] = "html",
    figures: Annotated[str | None, Option(metavar="DIR", help="Write each figure and its numbers here.")] = None,
) -> Any:
    """Render the verdict again, or the preregistration if there is none."""
    return session.call("render", study, format=style, figures=figures)


@command
def query(session: Session, study: Study, sql: str) -> Any:
    """Run a SELECT on the results of a study or of its latest pilot."""
    return session.call("query", study, sql)


@command
def export(
    session: Session,
    study: Study,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The zip file to write.")],
) -> Any:
    """Write one file for a reviewer."""
    return session.call("export", study, output)


@command
def audit(
    session: Session,
    target: Annotated[str, Argument(metavar="STUDY|BUNDLE")],
    expect: Annotated[str | None, Option(metavar="DIGEST", help="The digest that the author published.")] = None,
    root: Annotated[str | None, Option(metavar="FILE", help="A root certificate (PEM) for time stamps.")] = None,
) -> Any:
    """Check a study or a bundle and judge it again, running none of its code."""
    return session.call("audit", target, expect=expect, root=root)
