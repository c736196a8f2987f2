"""Several files of one folder that are replaced all together or not at all.

No call renames two files at once. So each name first becomes a link to its old content, by way of one more link that
they all share. Replacing that one switches them all, and each name then becomes a plain file again.
"""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from onnxc.serde.atomic import Chunks, write_chunks

_PREFIX = ".onnxc-"


def replace_set(folder: Path, files: Mapping[str, bytes], data: Mapping[str, Chunks]) -> None:
    """`data` comes first, so no old file may need other content under one of its names. The caller holds the lock."""
    stage = (folder if folder.exists() else folder.parent) / f"{_PREFIX}{secrets.token_hex(6)}.tmp"
    added = [folder / name for name in data if not (folder / name).exists()]
    switch = _Switch(folder, stage, files)
    try:
        switch.new.mkdir(parents=True)
        for name, chunks in {**data, **{name: [content] for name, content in files.items()}}.items():
            _write(switch.new / name, chunks, like=folder / name)
        if stage.parent != folder:
            switch.new.rename(folder)
            return
        for name in data:
            (switch.new / name).replace(folder / name)
        switch.throw()
        switch.settle()
    finally:
        is_new = switch.is_thrown() or stage.parent != folder
        switch.settle()  # after a failure, back to the old files, or on to the new ones
        for path in [] if is_new else added:
            path.unlink(missing_ok=True)
        shutil.rmtree(stage, ignore_errors=True)


class _Switch:
    """Its state is on the disk alone, so an interrupt between any two steps leaves nothing to guess."""

    def __init__(self, folder: Path, stage: Path, names: Collection[str]) -> None:
        self.folder, self.stage, self.names = folder, stage, names
        self.old, self.new, self.current = stage / "old", stage / "new", stage / "current"

    def throw(self) -> None:
        for name in self.names:
            _finish_earlier(self.folder / name)
        self.old.mkdir()
        try:
            self.current.symlink_to(self.old.name, target_is_directory=True)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
                raise
            self.old.rmdir()
            self.new.rename(self.current)  # without links, `settle` renames the files in turn
            return
        for name in self.names:
            _keep(self.folder / name, self.old / name)
            self._link(self.folder / name, Path(self.stage.name, self.current.name, name))
        self._link(self.current, Path(self.new.name))

    def is_thrown(self) -> bool:
        return self.current.exists() and self.current.resolve() != self.old.resolve()

    def settle(self) -> None:
        """Put the files of the side that is current in place of the links."""
        is_thrown = self.is_thrown()
        for name in self.names:
            path, content = self.folder / name, self.current / name
            is_link = _stage_of(path) == self.stage
            if os.path.lexists(content) and (is_link or is_thrown):
                content.replace(path)
            elif is_link:
                path.unlink()

    def _link(self, path: Path, target: Path) -> None:
        (link := self.stage / "link").symlink_to(target, target_is_directory=path == self.current)
        link.replace(path)


def _stage_of(path: Path) -> Path | None:
    """If the path is a link of a switch, that switch's folder."""
    parts = path.readlink().parts if path.is_symlink() else ()
    return path.parent / parts[0] if len(parts) == 3 and parts[0].startswith(_PREFIX) else None


def _finish_earlier(path: Path) -> None:
    """A writer that was killed may have left its switch half set up, or half taken down."""
    if stage := _stage_of(path):
        names = [other.name for other in path.parent.iterdir() if _stage_of(other) == stage]
        _Switch(path.parent, stage, names).settle()
        shutil.rmtree(stage, ignore_errors=True)


def _keep(path: Path, copy: Path) -> None:
    if path.is_symlink():
        copy.symlink_to(path.resolve())
    elif path.exists():
        try:
            copy.hardlink_to(path)
        except OSError:
            shutil.copy2(path, copy)


def _write(path: Path, chunks: Chunks, like: Path) -> None:
    with path.open("xb") as stream:
        write_chunks(stream, chunks)
        stream.flush()
        os.fsync(stream.fileno())
    if like.exists():
        shutil.copymode(like, path)
