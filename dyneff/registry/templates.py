"""The bundled studies, as files to copy into a workspace."""

from pathlib import Path

from dyneff.core.errors import InputError
from dyneff.core.files import write_file

STUDIES = Path(__file__).parent.parent / "studies"


def template_files(template: str) -> dict[str, bytes]:
    paths = sorted(
        path for path in (STUDIES / template).rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(STUDIES / template).as_posix(): path.read_bytes() for path in paths}


def copy_files(files: dict[str, bytes], folder: Path) -> None:
    there = {name for name in files if (folder / name).exists()}
    if clashes := [
        name for name in sorted(there) if (folder / name).is_dir() or (folder / name).read_bytes() != files[name]
    ]:
        raise InputError(
            *(f"{folder / name} exists with other content: move it, or use another folder" for name in clashes)
        )
    for name in files.keys() - there:
        write_file(folder / name, files[name])
