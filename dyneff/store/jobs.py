"""Tables as one `.npz` file of plain arrays. Finished jobs are kept this way until their attempt ends."""

import io
import json
from pathlib import Path

import numpy as np

from dyneff.core.errors import RefusedError
from dyneff.core.files import write_file
from dyneff.core.record import bare, digest_bytes
from dyneff.core.table import Tables, factorise


def pack(tables: Tables) -> bytes:
    """Text is stored as codes into a list of words, so nothing is pickled."""
    arrays, index = [], []
    for name, table in tables.items():
        for column, values in table.items():
            words, values = factorise(values) if values.dtype == object else (None, values)
            index.append([name, column, words])
            arrays.append(values)
    buffer = io.BytesIO()
    np.savez(buffer, *arrays, index=np.frombuffer(json.dumps(index).encode(), dtype=np.uint8))
    return buffer.getvalue()


def unpack(content: bytes) -> Tables:
    tables: Tables = {}
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        for number, (name, column, words) in enumerate(json.loads(arrays["index"].tobytes())):
            values = arrays[f"arr_{number}"]
            tables.setdefault(name, {})[column] = values if words is None else np.array(words, dtype=object)[values]
    return tables


class JobStore:
    """Results by job key, from this attempt's folder and those of the attempts that it carries on."""

    def __init__(self, folder: Path, earlier: list[Path]) -> None:
        self.folder = folder / "jobs"
        paths = (path for each in reversed(earlier) for path in (each / "jobs").glob("[!.]*.npz"))
        self.paths = {path.name.split(".")[0]: path for path in paths}
        self._by_start: dict[str, list[str]] = {}
        for key in sorted(self.paths):
            self._by_start.setdefault(key.partition("-")[0], []).append(key)

    def __contains__(self, key: str) -> bool:
        return key in self.paths

    def starting(self, start: str) -> list[str]:
        """The keys of the form `START-…`."""
        return self._by_start.get(start, [])

    def load(self, key: str) -> Tables:
        path = self.paths[key]
        content = path.read_bytes()
        if path.name != _name(key, content):
            label = "/".join(path.parts[-5:])
            raise RefusedError(f"{label} was edited: its content does not give its name. Restore it, or delete it")
        return unpack(content)

    def save(self, key: str, tables: Tables) -> None:
        content = pack(tables)
        write_file(self.folder / _name(key, content), content)


def _name(key: str, content: bytes) -> str:
    return f"{key}.{bare(digest_bytes(key.encode() + content))[:32]}.npz"
