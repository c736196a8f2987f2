"""Sets of inputs that are read each time they are used, so that any number of them takes no memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import overload

from onnxc.runtime.backends.base import Feeds


class LazySets(Sequence[Feeds]):
    def __init__(self, readers: Iterable[Callable[[], Feeds]]) -> None:
        self.readers = list(readers)

    def __len__(self) -> int:
        return len(self.readers)

    @overload
    def __getitem__(self, index: int) -> Feeds: ...
    @overload
    def __getitem__(self, index: slice) -> LazySets: ...
    def __getitem__(self, index: int | slice) -> Feeds | LazySets:
        return LazySets(self.readers[index]) if isinstance(index, slice) else self.readers[index]()

    def map(self, convert: Callable[[Feeds], Feeds]) -> LazySets:
        return LazySets(partial(lambda read: convert(read()), read) for read in self.readers)
