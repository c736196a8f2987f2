"""Keeps any number of sets of arrays in bounded memory."""

from __future__ import annotations

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from onnxc.runtime.backends.base import Feeds
from onnxc.serde.atomic import reporting_failure

_MOST_IN_MEMORY = 32


def shelved(sets: Iterable[Feeds]) -> list[Feeds]:
    """The first few as they are. The others lie in a temporary file, and each array is read whenever it is used."""
    kept: list[Feeds] = []
    shelf = None
    for arrays in sets:
        if len(kept) >= _MOST_IN_MEMORY:
            arrays = _Shelved(shelf := shelf or _Shelf(), arrays)
        kept.append(arrays)
    return kept


class _Shelf:
    """The file has no name, so what is unpickled is only what this process wrote."""

    def __init__(self) -> None:
        with reporting_failure(Path(tempfile.gettempdir())):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, data: Any) -> int:
        with reporting_failure(Path(tempfile.gettempdir())):
            place = self._file.seek(0, 2)
            pickle.dump(data, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        return place

    def get(self, place: int) -> Any:
        self._file.seek(place)
        return pickle.load(self._file)


class _Shelved(Mapping[str, Any]):
    def __init__(self, shelf: _Shelf, arrays: Feeds) -> None:
        self._shelf, self._places = shelf, {name: shelf.put(data) for name, data in arrays.items()}

    def __getitem__(self, name: str) -> Any:
        return self._shelf.get(self._places[name])

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        """A child process gets the arrays themselves."""
        return dict, (dict(self),)
