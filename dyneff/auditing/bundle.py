"""The bundle: a plain zip in the shape of a workspace.

Invariants of reading: only names of the layout are taken, each once; they become plain files below the
given folder; and the limits are checked before anything is unpacked.
"""

import errno
import io
import re
import shutil
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from dyneff.core.decisions import Outcome
from dyneff.core.errors import RefusedError
from dyneff.core.record import Digest, Record
from dyneff.core.verdict import OtherStudy, Standing
from dyneff.protocol.document import parse_json
from dyneff.protocol.values import STUDY_NAME

PAGE, MANIFEST = "report.html", "bundle.json"
MAX_FILES = 20_000
MAX_BYTES = 2_000_000_000
MAX_OTHER_BYTES = 100_000_000
"""Of all but the scores, since these files are read whole."""
_MAX_READ = 10_000_000
_NAME, _HEX = STUDY_NAME.strip("^$"), "[0-9a-f]"
_LAYOUT = re.compile(
    rf"report\.html|bundle\.json|runs/{_NAME}/[a-z0-9-]{{1,100}}/[a-z_]{{1,64}}\.parquet|registry/{_NAME}/"
    rf"(v[0-9]{{1,6}}\.lock\.json|(ledger|locks)/{_HEX}{{64}}\.json|proofs/{_HEX}{{64}}\.tsr"
    rf"|files/{_HEX}{{16}}/(?!\.\.?\Z)[^/\\\x00-\x1f]{{1,255}})"
)


class Manifest(Record):
    """`bundle.json`. Its digest, outcome and standing are the author's word, which `audit` tests."""

    format: Literal[1] = 1
    study: Annotated[str, Field(pattern=STUDY_NAME)]
    digest: Digest
    outcome: Outcome | None
    standing: Standing | None
    dyneff: Annotated[str, Field(pattern=r"^[0-9][0-9a-z.+]{0,40}$")]
    """The version that rendered the page."""
    page: Digest | None = None
    """Of the page as it was exported."""
    others: tuple[OtherStudy, ...] = ()
    """Every other study of the workspace."""


class _Bounded(io.FileIO):
    """zipfile reads a zip's whole list of names at once, before they can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _MAX_READ:
            raise ValueError("its list of files is too long")
        return super().read(-1 if size is None else size)


@contextmanager
def _reading(path: Path, label: str) -> Iterator[zipfile.ZipFile]:
    try:
        with _Bounded(path) as file, zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError, OSError) as error:
        # These three come from offsets and names in the zip. Any other is this machine's trouble.
        if isinstance(error, OSError) and error.errno not in (errno.EINVAL, errno.ENAMETOOLONG, errno.EEXIST):
            raise
        cause = error.strerror if isinstance(error, OSError) else str(error)[:200]
        raise RefusedError(f"{label} is damaged, or is not a bundle: {cause or 'it ends early'}") from None


def objections(members: Sequence[zipfile.ZipInfo]) -> Iterator[str]:
    if len(members) > MAX_FILES:
        yield f"it holds {len(members):,} files, above the limit of {MAX_FILES:,}"
        return
    others = [each for each in members if not each.filename.startswith("runs/")]
    for what, group, limit in (("", members, MAX_BYTES), (" besides scores", others, MAX_OTHER_BYTES)):
        if (size := sum(each.file_size for each in group)) > limit:
            yield f"it unpacks to {size:,} bytes{what}, above the limit of {limit:,}"
    counts = Counter(each.filename for each in members)
    yield from (f"it holds {name[:200]} more than once" for name, count in counts.items() if count > 1)
    for each in members:
        name = each.orig_filename
        if name.endswith("/") and name == each.filename:  # some zip tools list folders, which are not made
            continue
        if not _LAYOUT.fullmatch(name) or name != each.filename:
            yield f"it holds {name[:200]}, which is no part of a bundle"
        elif stat.S_ISLNK(each.external_attr >> 16):
            yield f"{name} is a link"
        elif each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or each.flag_bits & 1:
            yield f"{name} is encrypted, or is packed by another method than deflate"


def _manifest(archive: zipfile.ZipFile) -> Manifest:
    if MANIFEST not in archive.namelist():
        raise ValueError(f"it has no {MANIFEST}")
    with archive.open(MANIFEST) as file:
        try:
            return Manifest.model_validate(parse_json(file.read(1_000_000)))
        except (ValueError, RecursionError):
            raise ValueError(f"its {MANIFEST} is not of a format that this dyneff reads") from None


def _admit(archive: zipfile.ZipFile, label: str) -> Manifest:
    if problems := list(objections(archive.infolist())):
        raise RefusedError(*(f"{label} is refused: {text}" for text in problems[:20]))
    return _manifest(archive)


def is_bundle(path: Path) -> bool:
    try:
        with _reading(path, path.name) as archive:
            return bool(_admit(archive, path.name))
    except RefusedError:
        return False


def unpack(path: Path, label: str, folder: Path) -> tuple[Manifest, list[str]]:
    """The manifest, and the names of the files."""
    with _reading(path, label) as archive:
        manifest = _admit(archive, label)
        names = [name for name in archive.namelist() if not name.endswith("/")]
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            # zipfile stops at the size that the list of files declares.
            with archive.open(name) as source, (folder / name).open("xb") as copy:
                shutil.copyfileobj(source, copy)
    return manifest, names


def pack(path: Path, files: Mapping[str, Path | bytes]) -> list[zipfile.ZipInfo]:
    """Each name gets bytes, or a file's. No clock time goes in, so equal contents give equal zips."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr, member.compress_type = (stat.S_IFREG | 0o644) << 16, zipfile.ZIP_DEFLATED
            archive.writestr(member, content if isinstance(content, bytes) else content.read_bytes())
        return archive.infolist()
