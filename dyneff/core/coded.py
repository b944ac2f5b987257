"""A long column of labels in a byte or two a row, where an array of objects or numbers takes eight."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dyneff.core.world import Array


class Coded(NDArrayOperatorsMixin):
    """It reads as an array, and any rows that are taken from it are one. It cannot be written to."""

    def __init__(self, words: Array, codes: Array) -> None:
        """`words` are sorted and distinct, and each is in some row."""
        self.words, self.codes, self.dtype = words, codes, words.dtype

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        return self.words[self.codes[rows]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.words[self.codes])

    def __eq__(self, other: object) -> Any:
        return (self.words == other)[self.codes] if isinstance(other, str) else self[:] == other

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*(each[:] if isinstance(each, Coded) else each for each in inputs), **options)

    def __getattr__(self, name: str) -> Any:
        # numpy's own hooks would point into an array that is gone by the time they are used.
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[:], name)


def coded(parts: Sequence[tuple[Sequence[Any], Array]]) -> Array:
    """One column from parts, each of which has its own distinct words and its rows' places among them."""
    words = sorted({word for own, _ in parts for word in own})
    places, narrow = {word: place for place, word in enumerate(words)}, np.min_scalar_type(len(words))
    codes = np.concatenate([np.array([places[word] for word in own], dtype=narrow)[rows] for own, rows in parts])
    is_text = all(isinstance(word, str) for word in words)
    return cast(Array, Coded(np.array(words, dtype=object if is_text else None), codes))
