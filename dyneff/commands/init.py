"""`init`: copy a bundled study into a workspace."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dyneff.core.errors import InputError
from dyneff.core.record import Record
from dyneff.protocol.values import STUDY_NAME
from dyneff.registry.templates import copy_files, template_files
from dyneff.registry.workspace import PathLike, command, open_workspace

if TYPE_CHECKING:
    pass

Template = Literal["paper", "own-model", "transformer", "recorded", "table"]
_RUN = ["dyneff check {name}.yaml", "dyneff register {name}.yaml", "dyneff verify {name}"]
_STEPS = {
    "paper": _RUN,
    "own-model": ["python train.py", *_RUN],
    "transformer": ["pip install transformers", "python train.py", *_RUN],
    "recorded": ["python record.py", "python train.py", *_RUN],
    "table": [
        "dyneff pilot {name}.yaml --scores example-scores.csv",
        "dyneff register {name}.yaml",
        "dyneff verify {name} --scores YOUR-SCORES.csv",
    ],
}


class Initialised(Record):
    study: str
    files: tuple[str, ...]
    commands: tuple[str, ...]
    """What to run next, in the workspace."""

    def __str__(self) -> str:
        return "\n".join([f"Wrote {', '.join(self.files)}", "", "Next:", *(f"  {each}" for each in self.commands)])


@command
def init(name: str, template: Template, *, workspace: PathLike = ".") -> Initialised:
    """Write `NAME.yaml` and the files that it needs. No file with other content is ever replaced."""
    if not re.fullmatch(STUDY_NAME, name) or name.lower() == "index":
        raise InputError(f'"{name}" cannot name a study: use up to 64 letters, digits, dots, dashes and underscores')
    if template not in _STEPS:
        raise InputError(f'there is no template "{template}": choose from {", ".join(_STEPS)}')
    files = template_files(template)
    text = files.pop(f"{template}.yaml").decode()
    text = re.sub(r"(?m)^name: .*$", f'name: "{name}"', text)
    if template == "paper":
        # A new study's confirmation units must not exist before its rules are frozen.
        text = re.sub(r"(role: confirmation\b[^}]*seed: )\d+", r"\1registration", text)
        known = "prior_knowledge: >-\n  The outcome of the study `paper` on these checkpoints is known.\n"
        text = re.sub(r"(?m)^prior_knowledge: >-\n(  .*\n)+", known, text)
    files = {f"{name}.yaml": text.encode(), **files}
    Path(workspace).mkdir(parents=True, exist_ok=True)
    copy_files(files, open_workspace(workspace))
    return Initialised(
        study=name, files=tuple(files), commands=tuple(each.format(name=name) for each in _STEPS[template])
    )
