"""`init` and `demo`: copy a bundled study into a workspace."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dyneff.core.errors import InputError
from dyneff.core.files import write_file
from dyneff.core.record import Record
from dyneff.protocol.values import STUDY_NAME
from dyneff.workflow.compute import LOCAL, Compute
from dyneff.workflow.workspace import PathLike, command, open_workspace

if TYPE_CHECKING:
    from dyneff.core.verdict import Verdict

STUDIES = Path(__file__).parent.parent / "studies"
Template = Literal["paper", "own-model", "table"]
_STEPS = {
    "paper": ["dyneff check {name}.yaml", "dyneff register {name}.yaml", "dyneff verify {name}"],
    "own-model": ["python train.py", "dyneff check {name}.yaml", "dyneff register {name}.yaml", "dyneff verify {name}"],
    "table": ["dyneff register {name}.yaml", "dyneff verify {name} --scores example-scores.csv"],
}


class Started(Record):
    study: str
    files: tuple[str, ...]
    commands: tuple[str, ...]
    """What to run next, in the workspace."""

    def __str__(self) -> str:
        return "\n".join([f"Wrote {', '.join(self.files)}", "", "Next:", *(f"  {each}" for each in self.commands)])


@command
def init(name: str, template: Template, *, workspace: PathLike = ".") -> Started:
    """Write `NAME.yaml` and the files that it needs. No file with other content is ever replaced."""
    if not re.fullmatch(STUDY_NAME, name) or name.lower() == "index":
        raise InputError(f'"{name}" cannot name a study: use up to 64 letters, digits, dots, dashes and underscores')
    if template not in _STEPS:
        raise InputError(f'there is no template "{template}": choose from {", ".join(_STEPS)}')
    files = _files(template)
    text = files.pop(f"{template}.yaml").decode()
    text = re.sub(r"(?m)^name: .*$", f'name: "{name}"', text)
    if template == "paper":
        # A new study's confirmation units must not exist before its rules are frozen.
        text = re.sub(r"(role: confirmation\b[^}]*seed: )\d+", r"\1registration", text)
        known = "prior_knowledge: >-\n  The outcome of the study `paper` on these checkpoints is known.\n"
        text = re.sub(r"(?m)^prior_knowledge: >-\n(  .*\n)+", known, text)
    files = {f"{name}.yaml": text.encode(), **files}
    Path(workspace).mkdir(parents=True, exist_ok=True)
    _copy(files, open_workspace(workspace))
    return Started(study=name, files=tuple(files), commands=tuple(each.format(name=name) for each in _STEPS[template]))


@command
def demo(into: PathLike = "dyneff-demo", *, workspace: PathLike = ".", compute: Compute = LOCAL) -> "Verdict":
    """Copy the `paper` study into a folder, register it and verify it. Paths in the verdict start from there."""
    from dyneff.workflow.register import register
    from dyneff.workflow.verify import verify

    folder = open_workspace(workspace) / into
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{into} is a file: name a folder for the demo")
    _copy(_files("paper"), folder)
    register("paper.yaml", workspace=folder)
    return verify("paper", workspace=folder, compute=compute)


def _files(template: str) -> dict[str, bytes]:
    paths = sorted(
        path for path in (STUDIES / template).rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(STUDIES / template).as_posix(): path.read_bytes() for path in paths}


def _copy(files: dict[str, bytes], folder: Path) -> None:
    there = {name for name in files if (folder / name).exists()}
    if clashes := [
        name for name in sorted(there) if (folder / name).is_dir() or (folder / name).read_bytes() != files[name]
    ]:
        raise InputError(
            *(f"{folder / name} exists with other content: move it, or use another folder" for name in clashes)
        )
    for name in files.keys() - there:
        write_file(folder / name, files[name])
