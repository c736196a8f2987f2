"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.serde.storage import FileRange

Chunks: TypeAlias = Iterable[bytes | FileRange]


def write_chunks(stream: IO[bytes], chunks: Chunks) -> None:
    for chunk in chunks:
        if isinstance(chunk, FileRange):
            chunk.copy_to(stream)
        else:
            stream.write(chunk)


def is_stream(path: Path) -> bool:
    """A device or a pipe, which must be written to and not replaced. /dev/stdout counts wherever it leads."""
    return (path.exists() and not path.is_file()) or str(path).startswith(("/dev/fd/", "/dev/std", "/proc/"))


def write_atomically(path: Path, chunks: Chunks) -> None:
    """A symbolic link is replaced and not followed, since it may lead into a shared cache."""
    with reporting_failure(path):
        if is_stream(path):
            with path.open("wb") as stream:
                write_chunks(stream, chunks)
            return
        with _staged(path, chunks) as temporary:
            temporary.replace(path)


def write_pair(
    path: Path, data_path: Path, model: bytes, model_naming: Callable[[str], bytes], data: Collection[bytes | FileRange]
) -> None:
    """Write a model and its data so that, at every moment, the model on disk and the file it names belong together.

    `model_naming` gives the same model with another name for its data file.
    """
    with (
        reporting_failure(path),
        _staged(data_path, data, durable=path.exists()) as new_data,
        _staged(path, [model]) as new_model,
        locked(path.parent),
    ):
        if not (path.exists() and data_path.exists()):
            with _undone_unless_renamed(new_model, data_path):
                new_data.replace(data_path)
                new_model.replace(path)
            return
        # Two renames are not one step, so a model that names a second copy stands between them. A hard link
        # would be cheaper, but onnx refuses to load data that has one.
        bridge = new_data.with_suffix(".data")
        with (
            _staged(bridge, data, durable=True) as bridge_data,
            _staged(path, [model_naming(bridge.name)]) as stand_in,
        ):
            try:
                with _undone_unless_renamed(stand_in, bridge):
                    bridge_data.replace(bridge)
                    stand_in.replace(path)
                _finish(new_data, data_path, new_model, path, bridge)
            except KeyboardInterrupt:
                if not stand_in.exists():  # past the point of no return
                    _finish(new_data, data_path, new_model, path, bridge)
                raise


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other writers from renaming files in the folder. The lock leaves no file, and ends with the process."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write the file: {error.strerror or error}"
        remedy = "check that the folder exists, is writable and has room"
        raise OnnxcError(Diagnostic("unwritable-file", message, str(path), remedy)) from None


def _finish(new_data: Path, data_path: Path, new_model: Path, path: Path, bridge: Path) -> None:
    for staged, final in ((new_data, data_path), (new_model, path)):
        if staged.exists():
            staged.replace(final)
    bridge.unlink(missing_ok=True)


@contextmanager
def _undone_unless_renamed(model: Path, data: Path) -> Iterator[None]:
    """Remove a new data file if the staged model that names it never took its place."""
    is_new = not data.exists()
    try:
        yield
    finally:
        if is_new and model.exists():
            data.unlink(missing_ok=True)


@contextmanager
def _staged(path: Path, chunks: Chunks, durable: bool = False) -> Iterator[Path]:
    """A complete temporary file beside `path`. It is removed on leaving, unless it has been renamed."""
    temporary = path.with_name(f".onnxc-{secrets.token_hex(6)}.tmp")
    replaces = path.exists()
    try:
        with temporary.open("xb") as stream:
            write_chunks(stream, chunks)
            stream.flush()
            if durable or replaces:  # otherwise a power cut could lose nothing, and syncing is slow
                os.fsync(stream.fileno())
        if replaces:
            shutil.copymode(path, temporary)
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)
