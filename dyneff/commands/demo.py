"""`demo`: the paper's study, from a copy to its verdict."""

from dyneff.commands.register import register
from dyneff.commands.verify import verify
from dyneff.core.errors import InputError
from dyneff.core.verdict import Verdict
from dyneff.engine.compute import LOCAL, Compute
from dyneff.registry.templates import copy_files, template_files
from dyneff.registry.workspace import PathLike, command, open_workspace


@command
def demo(into: PathLike = "dyneff-demo", *, workspace: PathLike = ".", compute: Compute = LOCAL) -> Verdict:
    """Copy the `paper` study into a folder, register it and verify it. Paths in the verdict start from there."""

    folder = open_workspace(workspace) / into
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{into} is a file: name a folder for the demo")
    copy_files(template_files("paper"), folder)
    register("paper.yaml", workspace=folder, compute=compute)
    return verify("paper", workspace=folder, compute=compute)
