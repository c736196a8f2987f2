"""Bytes that stay on disk until they are read or copied."""

from __future__ import annotations

import hashlib
import os
import secrets
import struct
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.ir.attributes import LongList
from onnxc.janitor import scratch_prefix
from onnxc.schema.text_files import unreadable

CHUNK = 1 << 18
"""Small enough to stay in the processor's cache between the read and the write."""
LAZY_BYTES = 4096
"""Smaller tensors cost less to parse than to track."""


class DataFile:
    """A file that holds weights. It is opened for each read, since a model may have thousands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        status = path.stat()
        self.size = status.st_size
        self._identity = _identity(status)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            stream = self.path.open("rb", buffering=0)
        except OSError as error:
            raise unreadable(str(self.path), error) from None
        with stream:
            if _identity(os.fstat(stream.fileno())) != self._identity:
                raise self.changed()
            yield stream

    @cached_property
    def sha1(self) -> str:
        return sha1_of([FileRange(self, 0, self.size)])

    def check_unchanged(self) -> None:
        with self.opened():
            pass

    def changed(self) -> OnnxcError:
        message = "the file changed while it was being compiled"
        return OnnxcError(Diagnostic("file-changed", message, str(self.path), "run onnxc again"))


@dataclass(frozen=True, slots=True)
class FileRange:
    file: DataFile
    offset: int
    length: int

    def __len__(self) -> int:
        return self.length

    def chunks(self, size: int = CHUNK) -> Iterator[bytes]:
        with self.file.opened() as stream:
            stream.seek(self.offset)
            left = self.length
            while left:
                if not (chunk := stream.read(min(size, left))):
                    raise self.file.changed()
                left -= len(chunk)
                yield chunk

    def copy_to(self, target: IO[bytes]) -> None:
        """Uses copy_file_range where it works. After an error, a plain copy finishes the job or reports it."""
        done = 0
        if self.length >= CHUNK and hasattr(os, "copy_file_range"):
            target.flush()
            with self.file.opened() as source, suppress(OSError):
                while step := os.copy_file_range(
                    source.fileno(), target.fileno(), self.length - done, self.offset + done
                ):
                    done += step
        if done < self.length:
            target.writelines(FileRange(self.file, self.offset + done, self.length - done).chunks())

    def read(self) -> bytes:
        return b"".join(self.chunks(self.length))

    def read_pieces(self, starts: Iterable[int], size: int) -> bytes:
        pieces = []
        with self.file.opened() as stream:
            for start in starts:
                stream.seek(self.offset + start)
                pieces.append(stream.read(size))
                if len(pieces[-1]) < size:
                    raise self.file.changed()
        return b"".join(pieces)


class Placeholders:
    """Short tokens that stand in a proto's raw_data for bytes held elsewhere.

    Each begins with a random mark, so no model can forge one. None is ever written out.
    """

    _INDEX = struct.Struct("<Q")

    def __init__(self) -> None:
        self.mark = secrets.token_bytes(16)
        self._held: list[FileRange | bytes] = []
        self.lists: dict[bytes, LongList] = {}
        """The lists of attributes, by the token that stands in their `s`."""

    def __bool__(self) -> bool:
        return bool(self._held)

    def hold(self, payload: FileRange | bytes) -> bytes:
        self._held.append(payload)
        return self.mark + self._INDEX.pack(len(self._held) - 1)

    def hold_list(self, items: LongList) -> bytes:
        self.lists[token := self.mark + self._INDEX.pack(len(self.lists))] = items
        return token

    def lookup(self, token: bytes) -> FileRange | bytes | None:
        if not token.startswith(self.mark):
            return None
        index: int = self._INDEX.unpack_from(token, len(self.mark))[0]
        return self._held[index]


def temporary_file(chunks: Iterable[bytes | memoryview]) -> DataFile:
    """It is deleted once no tensor refers to it."""
    descriptor, name = tempfile.mkstemp(prefix=scratch_prefix())
    path = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.writelines(chunks)
        file = DataFile(path)
    except BaseException:
        path.unlink()
        raise
    weakref.finalize(file, path.unlink, missing_ok=True)
    return file


def sha1_of(pieces: Iterable[bytes | FileRange]) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for piece in pieces:
        for chunk in piece.chunks() if isinstance(piece, FileRange) else [piece]:
            digest.update(chunk)
    return digest.hexdigest()


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
