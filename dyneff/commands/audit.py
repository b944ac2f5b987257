"""`audit`: check a study or a bundle, and judge it again.

Invariants: no code of the study is run or imported, and nothing is sent. Nothing is written but a bundle's
temporary folder, and no path that a bundle names is followed out of it.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from dyneff.auditing import bundle
from dyneff.auditing.auditor import Audit, Auditor
from dyneff.core.errors import InputError, RefusedError
from dyneff.core.record import bare
from dyneff.registry.study import Study, study_names
from dyneff.registry.timestamp import read_roots
from dyneff.registry.workspace import PathLike, command, find_study, open_workspace

_REMEDY = r"\. Restore it from git or a backup$|: see `dyneff status`$"


@command
def audit(
    target: PathLike, *, expect: str | None = None, root: PathLike | None = None, workspace: PathLike = "."
) -> Audit:
    """`expect` is a digest that the author published, and `root` a PEM file of trusted authorities."""
    folder, label = open_workspace(workspace), str(target)
    if expect is not None and not re.fullmatch("[0-9a-f]{64}", expect := bare(expect.strip().lower())):
        raise InputError("--expect must be a whole digest: sha256: and 64 hex digits")
    if root is not None and not (folder / root).is_file():
        raise InputError(f"--root {root}: there is no such file")
    roots = [] if root is None else read_roots((folder / root).read_bytes(), str(root))
    expect = expect and f"sha256:{expect}"
    if label in study_names(folder) or not _looks_zipped(folder / target):
        study, draft = find_study(target, folder)
        return Auditor(study, expect, roots).of_workspace(draft)
    if not (folder / target).is_file():
        raise InputError(f"{label}: there is no such file")
    with TemporaryDirectory(prefix="dyneff-") as temporary:
        manifest, names = bundle.unpack(folder / target, label, Path(temporary))
        try:
            if not (study := Study(Path(temporary), manifest.study)).versions:
                raise RefusedError(f"{label} holds no registration of {manifest.study}")
            return Auditor(study, expect, roots).of_bundle(manifest, names)
        except RefusedError as error:
            # The remedies are an author's. A reviewer has no backup to go to.
            raise RefusedError(*(re.sub(_REMEDY, "", each) for each in error.problems)) from None


def _looks_zipped(path: Path) -> bool:
    if path.suffix.lower() == ".zip" or not path.is_file():
        return path.suffix.lower() == ".zip"
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"
