"""What the runners share: the command line, and the protocol that docs/targets.md describes.

    python RUNNER.py --release    prints the release of the toolchain, or fails if this Python lacks it
    python RUNNER.py FOLDER       runs the model there
    python RUNNER.py              runs the model of each folder that standard input names

Runners work in the toolchain's own environment, so they need only NumPy and Python 3.8, and import nothing of onnxc.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Callable

import numpy as np

MODEL = "model.onnx"

if TYPE_CHECKING:
    Feeds = dict[str, Any]
    Run = Callable[[Feeds], Any]
    Load = Callable[[Feeds, list[str]], Run]
    """Readies MODEL, in the current folder, for inputs like these and for the named outputs."""


class _Runner:
    """Keeps the last model loaded, since some toolchains take far longer to convert a model than to run it."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._loaded: dict[object, Run] = {}

    def run_in(self, folder: Path) -> None:
        home = Path.cwd()
        os.chdir(folder)  # converters leave their files in the current folder
        try:
            self._run()
        except BaseException:
            self._loaded.clear()
            raise
        finally:
            os.chdir(home)  # or Windows could not delete the folder

    def _run(self) -> None:
        with np.load("inputs.npz") as archive:
            feeds = dict(archive)
        outputs, file = json.loads(Path("outputs.json").read_bytes()), Path(MODEL).stat()
        types = [(name, data.dtype, data.shape) for name, data in feeds.items()]
        if (key := (Path.cwd(), file.st_mtime_ns, file.st_size, *types, *outputs)) not in self._loaded:
            self._loaded.clear()
            self._loaded[key] = self._load(feeds, outputs)
        np.savez("results.npz", *self._loaded[key](feeds))


def _private_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Standard input and output, taken out of the reach of the toolchain, which prints and may ask questions."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, answers


def _line(text: str) -> bytes:
    return " ".join(text.split()).encode(errors="replace") + b"\n"


def main(release: Callable[[], str], load: Load) -> None:
    """Both import the toolchain themselves, since some print as they are imported."""
    requests, answers = _private_streams()
    runner = _Runner(load)
    if sys.argv[1:] == ["--release"]:
        try:
            answers.write(_line(release()))
        except (ImportError, OSError) as error:
            sys.exit(str(error))
    elif sys.argv[1:]:
        runner.run_in(Path(sys.argv[1]))
    else:
        for line in requests:
            try:
                runner.run_in(Path(os.fsdecode(line.rstrip(b"\r\n"))))
            except (Exception, SystemExit) as error:  # each toolchain has its own kinds, and converters like to exit
                answers.write(_line(f"error: {error if isinstance(error, Exception) else 'the converter gave up'}"))
            else:
                answers.write(b"ok\n")
