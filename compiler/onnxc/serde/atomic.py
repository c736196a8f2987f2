"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from onnxc.ir import Diagnostic, OnnxcError


@contextmanager
def staged(path: Path, chunks: Iterable[bytes]) -> Iterator[Path]:
    """A complete temporary file beside `path`. It is removed on leaving, unless it has been renamed."""
    temporary = path.with_name(f".onnxc-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, temporary)
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    with reporting_failure(path):
        if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            with path.open("wb") as stream:
                stream.writelines(chunks)
            return
        with staged(path, chunks) as temporary:
            temporary.replace(path)


@contextmanager
def reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot write the file: {error.strerror or error}"
        remedy = "check that the folder exists, is writable and has room"
        raise OnnxcError(Diagnostic("unwritable-file", message, str(path), remedy)) from None
